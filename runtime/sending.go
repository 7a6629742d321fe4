package runtime

import "errors"

// ErrNilEvent is the cause when a Send call is given a nil event.
var ErrNilEvent = errors.New("the event is nil")

// PrepareSend is the first step of a [Sender]: it converts every event of the
// call before any is sent. If one cannot be converted, it returns a
// [*SendError] that lists every event as not sent. Sending the others would
// let them overtake the bad event, even if they share its partition key.
//
// In has to be a pointer type. It is not constrained to be one, because the compiler
// would then make a copy of this function for each generated event type.
func PrepareSend[In, Out any](events []In, convert func(In) (Out, error)) ([]Out, error) {
	prepared := make([]Out, len(events))
	var nilEvent In
	var failures []SendFailure
	for i, e := range events {
		err := ErrNilEvent
		if any(e) != any(nilEvent) {
			prepared[i], err = convert(e)
		}
		if err == nil {
			continue
		}
		if failures == nil {
			failures = allNotSent(events)
		}
		failures[i].Err, failures[i].Retryable = err, false
	}
	if failures != nil {
		return nil, &SendError{Failures: failures}
	}
	return prepared, nil
}

func allNotSent[In any](events []In) []SendFailure {
	failures := make([]SendFailure, len(events))
	for i, e := range events {
		encoded, _ := any(e).(*Event)
		failures[i] = SendFailure{Index: i, Event: encoded, Err: ErrNotSent, Retryable: true, Unsent: true}
	}
	return failures
}

// SendResult is the last step of a [Sender]: it turns the outcome of each
// event into the call's result, which is nil or a [*SendError].
func SendResult(events []*Event, outcomes []error, retryable func(error) bool) error {
	var failures []SendFailure
	for i, err := range outcomes {
		if err != nil {
			failures = append(failures, SendFailure{
				Index: i, Event: events[i], Err: err, Retryable: retryable(err), Unsent: errors.Is(err, ErrNotSent),
			})
		}
	}
	if failures == nil {
		return nil
	}
	return &SendError{Failures: failures}
}
