// Package answer turns the outcome of handling an event into what a receiver
// may tell its sender over HTTP.
package answer

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Refusal says that an event was not accepted. It holds nothing private.
type Refusal struct {
	Status     int
	Detail     string
	RetryAfter time.Duration
}

// Retryable reports whether a status says that the same request can succeed later.
func Retryable(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
}

// Invalid refuses an event for what is wrong with it.
func Invalid(err error) *Refusal {
	status := http.StatusBadRequest
	switch {
	case errors.Is(err, runtime.ErrUnsupportedContentType):
		status = http.StatusUnsupportedMediaType
	case errors.Is(err, runtime.ErrNoHandler):
		status = http.StatusUnprocessableEntity
	}
	return &Refusal{Status: status, Detail: err.Error()}
}

// Handle calls h, and returns nil if it accepts e. Otherwise it logs the error.
func Handle(ctx context.Context, logger *slog.Logger, h runtime.Handler, e *runtime.Event) *Refusal {
	_, err := runtime.Invoke(ctx, h, e)
	if err == nil {
		return nil
	}
	refusal := refuse(e, err)
	level, details := slog.LevelWarn, []any{"type", e.Type, "source", e.Source, "id", e.ID, "status", refusal.Status, "error", err}
	if refusal.Status == http.StatusInternalServerError {
		level = slog.LevelError
	}
	if panicked, ok := errors.AsType[*runtime.PanicError](err); ok {
		details = append(details, "stack", string(panicked.Stack))
	}
	logger.Log(ctx, level, "event not accepted", details...)
	return refusal
}

// refuse keeps the text of a handler's error private, unless it is about nothing
// but the event that was sent.
func refuse(e *runtime.Event, err error) *Refusal {
	if !runtime.ShouldRetry(e, err) {
		if invalid, ok := errors.AsType[*runtime.InvalidEventError](err); ok && invalid.Concerns(e) {
			return Invalid(invalid)
		}
		return &Refusal{Status: http.StatusUnprocessableEntity, Detail: "the handler refused the event"}
	}
	if delay, ok := runtime.RetryDelay(err); ok {
		return &Refusal{Status: http.StatusTooManyRequests, Detail: "the handler asks for the event again later", RetryAfter: delay}
	}
	return &Refusal{Status: http.StatusInternalServerError, Detail: "the handler failed"}
}
