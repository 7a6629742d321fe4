package sending

import "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"

// Report turns the outcome of each event into the result of a Send call.
func Report(events []*runtime.Event, outcomes []error, retryable func(error) bool) error {
	var failures []runtime.SendFailure
	for i, err := range outcomes {
		if err != nil {
			failures = append(failures, runtime.SendFailure{Index: i, Event: events[i], Err: err, Retryable: retryable(err)})
		}
	}
	if failures == nil {
		return nil
	}
	return &runtime.SendError{Failures: failures}
}
