package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

func TestOnlyPermanentAndTheEventsOwnInvalidityStopRetries(t *testing.T) {
	e, cause := &runtime.Event{Attributes: minimalAttributes()}, errors.New("cause")
	own := &runtime.InvalidEventError{ID: e.ID, Source: e.Source, Type: e.Type, Received: true, Err: cause}
	other := &runtime.InvalidEventError{ID: "2", Source: e.Source, Type: e.Type, Received: true, Err: cause}
	failedSend := func(err error) error { return &runtime.SendError{Failures: []runtime.SendFailure{{Err: err}}} }
	for name, test := range map[string]struct {
		err   error
		retry bool
	}{
		"success":                   {nil, false},
		"plain error":               {cause, true},
		"wrapped Permanent":         {fmt.Errorf("billing: %w", runtime.Permanent(cause)), false},
		"own invalidity":            {own, false},
		"another event's":           {other, true},
		"an event being built":      {runtime.Attributes{}.Validate(), true},
		"send refused for good":     {failedSend(runtime.Permanent(cause)), true},
		"forwarding refused":        {failedSend(own), true},
		"Permanent around a send":   {runtime.Permanent(failedSend(cause)), false},
		"RetryAfter over Permanent": {runtime.RetryAfter(runtime.Permanent(cause), time.Second), true},
	} {
		if test.err != nil && runtime.ShouldRetry(e, test.err) == runtime.IsPermanent(test.err) {
			t.Errorf("%s: IsPermanent and ShouldRetry disagree", name)
		}
		handler := runtime.HandlerFunc(func(context.Context, *runtime.Event) error { return test.err })
		mux := runtime.NewMux()
		mux.Fallback(handler)
		_, invoked := runtime.Invoke(t.Context(), handler, e)
		for _, err := range []error{invoked, mux.Handle(t.Context(), e)} {
			wantPermanent := err != nil && !test.retry
			if runtime.ShouldRetry(e, err) != test.retry || runtime.IsPermanent(err) != wantPermanent {
				t.Errorf("%s: %v is not classified as retry=%t", name, err, test.retry)
			}
			if !errors.Is(err, test.err) {
				t.Errorf("%s: %v has lost the handler's error", name, err)
			}
		}
	}
	if !runtime.IsPermanent(own) || runtime.IsPermanent(failedSend(own)) || !errors.Is(failedSend(runtime.Permanent(cause)), cause) {
		t.Error("a SendError has to keep its cause and hide its permanence")
	}
}

func TestMarkersPassNilThrough(t *testing.T) {
	if err := errors.Join(runtime.Permanent(nil), runtime.RetryAfter(nil, time.Second)); err != nil {
		t.Errorf("got %v", err)
	}
}

func TestRetryDelay(t *testing.T) {
	err := fmt.Errorf("billing: %w", runtime.RetryAfter(errors.New("busy"), time.Minute))
	if delay, ok := runtime.RetryDelay(err); !ok || delay != time.Minute {
		t.Errorf("RetryDelay = %v, %v", delay, ok)
	}
}
