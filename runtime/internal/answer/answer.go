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

// Refusal says that an event was not accepted. It holds only what the sender may see.
type Refusal struct {
	Status     int
	Detail     string
	RetryAfter time.Duration
}

// Retryable reports whether a status says that the same request can succeed later.
// 404 and 409 do, by Knative's data-plane contract: the route may not exist yet,
// or the event may still be in progress.
func Retryable(status int) bool {
	switch status {
	case http.StatusNotFound, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	default:
		return status >= 500
	}
}

// RefusesSender reports whether a status is about the sender's set-up, and not
// about the event: a redirect, 401, 403, 405 or 407.
func RefusesSender(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired:
		return true
	default:
		return status/100 == 3
	}
}

// Invalid returns the refusal for an invalid event. The sender sees the text of err.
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

// Handle calls h, and returns nil if it accepts e. Otherwise it logs the error
// and returns the refusal.
func Handle(ctx context.Context, logger *slog.Logger, h runtime.Handler, e *runtime.Event) *Refusal {
	_, err := runtime.Invoke(ctx, h, e)
	if err == nil {
		return nil
	}
	refusal := refuse(e, err)
	level := slog.LevelWarn
	details := []any{"type", e.Type, "source", e.Source, "id", e.ID, "status", refusal.Status, "error", err}
	if refusal.Status == http.StatusInternalServerError {
		level = slog.LevelError
	}
	if panicked, ok := errors.AsType[*runtime.PanicError](err); ok {
		details = append(details, "stack", string(panicked.Stack))
	}
	logger.Log(ctx, level, "event not accepted", details...)
	return refusal
}

// refuse returns the refusal for a handler's error. The text of the error stays
// private, unless it only says what is wrong with the event that was sent.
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
