package cehttp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/answer"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// StatusError is a response that did not accept an event. Find it in the error
// from Send with errors.As.
type StatusError struct {
	StatusCode int
	// Reason is the detail of a problem+json body, or else the start of the body.
	Reason string
	// RetryAfter is the delay that the receiver asked for, or zero.
	RetryAfter time.Duration

	// perEvent is not nil if the receiver said which events of a batch it did not accept.
	perEvent map[int]*StatusError
	// notStarted is true for an event of a batch that the receiver had no time for.
	notStarted bool
}

func (e *StatusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.StatusCode, http.StatusText(e.StatusCode)))
	if e.Reason != "" {
		text += ": " + e.Reason
	}
	return text
}

// Is matches [runtime.ErrTargetUnusable] for the statuses that refuse the sender
// and not the event: a redirect, 401, 403, 405 and 407.
func (e *StatusError) Is(target error) bool {
	return target == runtime.ErrTargetUnusable && answer.RefusesSender(e.StatusCode)
}

// statusError reads the response that refused a request of count events.
func (t *target) statusError(response *http.Response, count int) *StatusError {
	e := &StatusError{StatusCode: response.StatusCode, RetryAfter: parseRetryAfter(response.Header.Get("Retry-After"))}
	if response.StatusCode/100 == 3 {
		e.Reason = "redirects are not followed" // The body and Location are left out, as they may repeat a secret URL.
		return e
	}
	// The limit has room for an escaped detail for each event, and for the rest of a problem.
	limit := int64(count+8) * 2 * maxDetailBytes
	body, _ := io.ReadAll(io.LimitReader(response.Body, limit)) // Part of a reason is better than none.
	var p problem
	if mediatype.Essence(response.Header.Get("Content-Type")) != problemMediaType || json.Unmarshal(body, &p) != nil {
		p = problem{Detail: string(body)}
	}
	e.Reason = t.reason(cmp.Or(p.Detail, p.Title))
	if p.Batch == nil || p.Batch.Size != count || len(p.Batch.Failures) == 0 {
		return e
	}
	perEvent := map[int]*StatusError{}
	for _, failure := range p.Batch.Failures {
		if failure.Index < 0 || failure.Index >= count || failure.Status < 400 || perEvent[failure.Index] != nil {
			return e // The list makes no sense, so no event counts as accepted.
		}
		perEvent[failure.Index] = &StatusError{
			StatusCode: failure.Status,
			Reason:     t.reason(failure.Detail),
			RetryAfter: e.RetryAfter,
			notStarted: failure.NotStarted,
		}
	}
	e.perEvent = perEvent
	return e
}

// reason prepares a receiver's text for an error: it removes secrets and line breaks, and shortens it.
func (t *target) reason(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(t.secrets.Replace(text), "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	})
	return shorten(strings.Join(words, " "))
}

// parseRetryAfter reads seconds or an HTTP date. It returns zero for anything else.
func parseRetryAfter(text string) time.Duration {
	// On overflow ParseUint gives the largest value, which serves just as well.
	if seconds, err := strconv.ParseUint(text, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}
