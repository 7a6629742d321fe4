package cehttp

import (
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const (
	problemMediaType = "application/problem+json"
	maxDetailBytes   = 2048
)

// problem is the body of an error response, as in RFC 9457.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail,omitempty"`
	// Batch is there if the events of a batch were handled, and some failed.
	Batch *batchOutcome `json:"batch,omitempty"`

	retryAfter time.Duration
}

// batchOutcome says that every event of a batch was accepted, except for those listed.
type batchOutcome struct {
	Size     int            `json:"size"`
	Failures []batchFailure `json:"failures"`
}

type batchFailure struct {
	Index  int    `json:"index"`
	Status int    `json:"status"`
	Detail string `json:"detail,omitempty"`
}

func newProblem(status int, detail string) *problem {
	return &problem{Title: http.StatusText(status), Status: status, Detail: shorten(detail)}
}

func shorten(text string) string {
	if len(text) <= maxDetailBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxDetailBytes], "") + "..."
}

// requestProblem answers a request that could not be read.
func requestProblem(err error) *problem {
	if invalid, ok := errors.AsType[*runtime.InvalidEventError](err); ok {
		return invalidProblem(invalid)
	}
	switch {
	case errors.Is(err, ErrUnauthorized):
		return newProblem(http.StatusUnauthorized, err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		return newProblem(http.StatusRequestTimeout, "the body came too slowly")
	default:
		return newProblem(http.StatusBadRequest, "the body could not be read to its end")
	}
}

func invalidProblem(invalid *runtime.InvalidEventError) *problem {
	status := http.StatusBadRequest
	switch {
	case errors.Is(invalid, ErrTooLarge):
		status = http.StatusRequestEntityTooLarge
	case errors.Is(invalid, runtime.ErrUnsupportedContentType):
		status = http.StatusUnsupportedMediaType
	case errors.Is(invalid, runtime.ErrNoHandler):
		status = http.StatusUnprocessableEntity
	}
	return newProblem(status, invalid.Error())
}

// handlerProblem answers a handler's error. Its text is private, unless it is
// about nothing but the event that was sent.
func handlerProblem(e *runtime.Event, err error) *problem {
	if !runtime.ShouldRetry(e, err) {
		if invalid, ok := errors.AsType[*runtime.InvalidEventError](err); ok && invalid.Concerns(e) {
			return invalidProblem(invalid)
		}
		return newProblem(http.StatusUnprocessableEntity, "the handler refused the event")
	}
	if delay, ok := runtime.RetryDelay(err); ok {
		p := newProblem(http.StatusTooManyRequests, "the handler asks for the event again later")
		p.retryAfter = delay
		return p
	}
	return newProblem(http.StatusInternalServerError, "the handler failed")
}

// retryable reports whether a status says that the same request can succeed later.
func retryable(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
}

func (p *problem) write(w http.ResponseWriter) {
	header := w.Header()
	header.Set("Content-Type", problemMediaType)
	header.Set("X-Content-Type-Options", "nosniff")
	switch p.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusRequestEntityTooLarge, http.StatusRequestTimeout:
		header.Set("Connection", "close") // Or net/http would wait for more of the body.
	}
	if p.Status == http.StatusTooManyRequests || p.retryAfter > 0 {
		header.Set("Retry-After", strconv.FormatFloat(math.Ceil(p.retryAfter.Seconds()), 'f', 0, 64))
	}
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // It fails only if the client has gone.
}
