// Package sending holds the steps that every Sender takes.
package sending

import (
	"errors"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// ErrNilEvent is the cause when a Send call is given a nil event.
var ErrNilEvent = errors.New("the event is nil")

// Prepare converts every event of a Send call before any is sent. If one
// cannot be converted it returns a [*runtime.SendError] that lists them all,
// so that a bad event never leaves a gap in the middle of an ordered run.
//
// In is a pointer type. With no constraint, one copy of the code serves all generated events.
func Prepare[In, Out any](events []In, convert func(In) (Out, error)) ([]Out, error) {
	prepared := make([]Out, len(events))
	var none In
	var failures []runtime.SendFailure
	for i, e := range events {
		err := ErrNilEvent
		if any(e) != any(none) {
			prepared[i], err = convert(e)
		}
		if err == nil {
			continue
		}
		if failures == nil {
			failures = heldBack(events)
		}
		failures[i].Err, failures[i].Retryable = err, false
	}
	if failures != nil {
		return nil, &runtime.SendError{Failures: failures}
	}
	return prepared, nil
}

func heldBack[In any](events []In) []runtime.SendFailure {
	failures := make([]runtime.SendFailure, len(events))
	for i, e := range events {
		encoded, _ := any(e).(*runtime.Event)
		failures[i] = runtime.SendFailure{Index: i, Event: encoded, Err: runtime.ErrNotSent, Retryable: true}
	}
	return failures
}
