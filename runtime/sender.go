package runtime

import (
	"context"
	"errors"
	"fmt"
)

// Sender hands events to a transport. Senders are safe for concurrent use.
type Sender interface {
	// Send returns nil only when every event was accepted. Otherwise its error
	// is a [*SendError]. It does not change the events.
	Send(ctx context.Context, events ...*Event) error
}

// SenderFunc lets a function be a [Sender].
type SenderFunc func(ctx context.Context, events ...*Event) error

// Send calls f.
func (f SenderFunc) Send(ctx context.Context, events ...*Event) error { return f(ctx, events...) }

// ErrNotSent is the cause for an event that was held back because another one
// in the same call failed.
var ErrNotSent = errors.New("not sent, because another event in the call failed")

// ErrTargetUnusable is among the causes when a sender cannot deliver any event
// until someone fixes its set-up: its credentials are refused, say, or its
// connection is closed. Trying again soon is pointless, so the failure is not
// Retryable. But the event is not at fault, and must not be given up.
var ErrTargetUnusable = errors.New("the target takes no events from this sender")

// SendError says which events of a Send call are not known to have been
// accepted. All the others were.
type SendError struct {
	// Failures is in the order of the call's events.
	Failures []SendFailure
}

// SendFailure is one event that a [Sender] could not hand over.
type SendFailure struct {
	// Index is the event's position among the call's events.
	Index int
	// Event is the event, or nil if it could not be encoded.
	Event *Event
	// Err is the cause.
	Err error
	// Retryable is true when sending the same event again can succeed.
	Retryable bool
	// Attempts is how many times the sender tried to deliver the event. It is
	// zero if the event was never sent, or if the sender leaves retries to a
	// broker's client and so cannot count them.
	Attempts int
	// Unsent is true if the event certainly never left the process, as when it is
	// invalid or was held back. Otherwise the receiver may have it after all.
	Unsent bool
}

// Refused reports whether the event itself was refused, so that it will never be accepted.
func (f SendFailure) Refused() bool { return !f.Retryable && !errors.Is(f.Err, ErrTargetUnusable) }

func (e *SendError) Error() string {
	for _, failure := range e.Failures {
		if errors.Is(failure.Err, ErrNotSent) {
			continue
		}
		cause := fmt.Sprint(failure.Err)
		if failure.Attempts > 1 {
			cause += fmt.Sprintf(" (%d attempts)", failure.Attempts)
		}
		if len(e.Failures) == 1 && failure.Index == 0 {
			return "send: " + cause
		}
		return fmt.Sprintf("send: %d not accepted; event %d: %s", len(e.Failures), failure.Index, cause)
	}
	return fmt.Sprintf("send: %d not accepted", len(e.Failures))
}

// Retryable reports whether sending the failed events again can succeed for all of them.
func (e *SendError) Retryable() bool {
	for _, failure := range e.Failures {
		if !failure.Retryable {
			return false
		}
	}
	return true
}

// Unwrap returns the causes, for errors.Is and errors.As.
func (e *SendError) Unwrap() []error {
	causes := make([]error, len(e.Failures))
	for i, failure := range e.Failures {
		causes[i] = failure.Err
	}
	return causes
}

// A failed send says nothing about the event that the handler was given, so that event is retried.
func (*SendError) permanent() bool { return false }
