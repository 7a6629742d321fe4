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
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/answer"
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
	// Batch is set if the events of a batch were handled, and some failed.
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
	// NotStarted is true if the receiver ran out of time before it reached the event.
	NotStarted bool `json:"notStarted,omitempty"`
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

// problemFor returns the problem for a refused event, or nil for a nil refusal.
func problemFor(refusal *answer.Refusal) *problem {
	if refusal == nil {
		return nil
	}
	p := newProblem(refusal.Status, refusal.Detail)
	p.retryAfter = refusal.RetryAfter
	return p
}

// requestProblem returns the problem for a request that could not be read.
func requestProblem(err error) *problem {
	switch {
	case errors.Is(err, ErrTooLarge):
		return newProblem(http.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, ErrUnauthorized):
		return newProblem(http.StatusUnauthorized, err.Error())
	case runtime.IsPermanent(err):
		return problemFor(answer.Invalid(err))
	case errors.Is(err, errBusy):
		p := newProblem(http.StatusServiceUnavailable, err.Error())
		p.retryAfter = time.Second
		return p
	case errors.Is(err, os.ErrDeadlineExceeded):
		return newProblem(http.StatusRequestTimeout, "the body came too slowly")
	default:
		// The connection broke, perhaps at a proxy. A 400 would make the sender drop a good event.
		return newProblem(http.StatusRequestTimeout, "the body did not arrive in full")
	}
}

func (p *problem) write(w http.ResponseWriter) {
	header := w.Header()
	header.Set("Content-Type", problemMediaType)
	header.Set("X-Content-Type-Options", "nosniff")
	if p.Status == http.StatusTooManyRequests || p.retryAfter > 0 {
		header.Set("Retry-After", strconv.FormatFloat(math.Ceil(p.retryAfter.Seconds()), 'f', 0, 64))
	}
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // It fails only if the client has gone.
}
