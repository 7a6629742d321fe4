package runtime_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

func TestForwardTurnsTheResultOfSendIntoThatOfAHandler(t *testing.T) {
	cause := errors.New("the cause")
	failed := func(err error, retryable bool) error {
		return &runtime.SendError{Failures: []runtime.SendFailure{{Err: err, Retryable: retryable}}}
	}
	for _, c := range []struct {
		name   string
		result error
		retry  bool
		delay  time.Duration
	}{
		{"accepted", nil, false, 0},
		{"refused for good", failed(cause, false), false, 0},
		{"the sender is refused", failed(runtime.ErrTargetUnusable, false), true, 0},
		{"target is down", failed(cause, true), true, 0},
		{"target asks for a delay", failed(runtime.RetryAfter(cause, time.Minute), true), true, time.Minute},
		{"an error of the sender's own", cause, true, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := &runtime.Event{Attributes: runtime.Attributes{ID: "1", Source: "/depot", Type: "parcel.scanned"}}
			var sent []*runtime.Event
			sender := runtime.SenderFunc(func(_ context.Context, events ...*runtime.Event) error {
				sent = append(sent, events...)
				return c.result
			})

			err := runtime.Forward(sender).Handle(t.Context(), e)

			if len(sent) != 1 || sent[0] != e {
				t.Errorf("sent %v, want the event once", sent)
			}
			if !errors.Is(err, c.result) {
				t.Errorf("got %v, want it to wrap %v", err, c.result)
			}
			if delay, _ := runtime.RetryDelay(err); runtime.ShouldRetry(e, err) != c.retry || delay != c.delay {
				t.Errorf("got retry %t after %v, want %t after %v", runtime.ShouldRetry(e, err), delay, c.retry, c.delay)
			}
		})
	}
}
