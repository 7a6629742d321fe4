package runtime

import (
	"errors"
	"fmt"
	"time"
)

var (
	// ErrNoHandler is the cause when a [Mux] has no handler for an event's type.
	ErrNoHandler = errors.New("no handler for the event type")

	// ErrWrongType is the cause when a generated Decode function is given an
	// event of another type.
	ErrWrongType = errors.New("wrong event type")

	// ErrUnsupportedContentType is the cause when a payload or an envelope is
	// in a format that the receiver cannot read.
	ErrUnsupportedContentType = errors.New("unsupported content type")
)

// InvalidEventError says that an event breaks the CloudEvents specification or
// its schema. When payload rules are broken, errors.As finds a
// *protovalidate.ValidationError in it.
type InvalidEventError struct {
	// ID, Source and Type identify the event, as far as they are known.
	ID, Source, Type string
	// Received is true when the event was being decoded, not built or sent.
	Received bool
	// Err is the cause.
	Err error
}

func (e *InvalidEventError) Error() string { return "invalid event: " + e.Err.Error() }

// Unwrap returns the cause.
func (e *InvalidEventError) Unwrap() error { return e.Err }

// Concerns reports whether the error came from decoding the given event, as opposed
// to some other event that a handler built or read.
func (e *InvalidEventError) Concerns(event *Event) bool {
	return e.Received && e.ID == event.ID && e.Source == event.Source && e.Type == event.Type
}

func (e *InvalidEventError) permanent() bool { return e.Received }

// classifiedError is an error that says whether retrying can help. The outermost
// one in a chain decides, so a failed Send is retried whatever caused it.
type classifiedError interface {
	error
	permanent() bool
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }
func (permanentError) permanent() bool { return true }

// Permanent marks a handler's error as one that retrying cannot fix: HTTP
// answers 422, and a consumer dead-letters the event at once. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether err was marked by [Permanent] or says that a
// received event is invalid. It is false for a [*SendError], whatever the cause.
//
// A handler may also fail to decode some other event than the one it was given. A [Mux]
// and [Invoke] know which event that was, and wrap such an error so that it is not permanent.
func IsPermanent(err error) bool {
	classified, ok := errors.AsType[classifiedError](err)
	return ok && classified.permanent()
}

// ShouldRetry reports whether a transport should deliver an event again, given the error
// that [Invoke] returned for it. That is so for every error for which [IsPermanent] is false.
func ShouldRetry(_ *Event, err error) bool { return err != nil && !IsPermanent(err) }

// resultFor returns the result of handling e, given the handler's error. If that error says that
// another event is invalid, it becomes retryable, as it is no reason to give up on e.
func resultFor(e *Event, err error) error {
	classified, _ := errors.AsType[classifiedError](err)
	invalid, ok := classified.(*InvalidEventError)
	if ok && invalid.Received && !invalid.Concerns(e) {
		return retryableError{err}
	}
	return err
}

type retryableError struct{ error }

func (e retryableError) Unwrap() error { return e.error }
func (retryableError) permanent() bool { return false }

type retryAfterError struct {
	error
	delay time.Duration
}

func (e retryAfterError) Error() string { return fmt.Sprintf("%v (retry after %v)", e.error, e.delay) }
func (e retryAfterError) Unwrap() error { return e.error }
func (retryAfterError) permanent() bool { return false }

// RetryAfter asks for the event to be delivered again no sooner than delay from
// now: HTTP answers 429 with Retry-After. RetryAfter(nil, delay) is nil.
func RetryAfter(err error, delay time.Duration) error {
	if err == nil {
		return nil
	}
	return retryAfterError{err, max(delay, 0)}
}

// RetryDelay returns the delay that [RetryAfter] attached to err, if any.
func RetryDelay(err error) (time.Duration, bool) {
	after, ok := errors.AsType[retryAfterError](err)
	return after.delay, ok
}
