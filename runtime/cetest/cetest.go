// Package cetest helps unit-test code that sends or handles events, without a transport.
package cetest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Recorder is a [runtime.Sender] that keeps what it is sent. Like a real one,
// it refuses invalid events. The zero Recorder is ready, and safe for concurrent use.
type Recorder struct {
	mu      sync.Mutex
	events  []*runtime.Event
	failure error
}

// Send records a copy of each event.
func (r *Recorder) Send(ctx context.Context, events ...*runtime.Event) error {
	copies, err := runtime.PrepareSend(events, func(e *runtime.Event) (*runtime.Event, error) {
		e, err := runtime.Sendable(e)
		if err != nil {
			return nil, err
		}
		return &runtime.Event{Attributes: e.Attributes, Data: bytes.Clone(e.Data)}, nil
	})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if cause := errors.Join(r.failure, ctx.Err()); cause != nil && len(events) > 0 {
		failures := make([]runtime.SendFailure, len(events))
		for i, e := range events {
			failures[i] = runtime.SendFailure{Index: i, Event: e, Err: cause, Retryable: true}
		}
		return &runtime.SendError{Failures: failures}
	}
	r.events = append(r.events, copies...)
	return nil
}

// FailWith makes Send fail with cause, as during an outage, until it is called with nil.
func (r *Recorder) FailWith(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = cause
}

// Events returns the recorded events, oldest first.
func (r *Recorder) Events() []*runtime.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

// Sent returns the recorded events of one type, given that type's generated
// Decode function. One that does not decode fails the test.
func Sent[E any](t testing.TB, r *Recorder, decode func(*runtime.Event, ...runtime.DecodeOption) (*E, error)) []*E {
	t.Helper()
	var sent []*E
	for _, e := range r.Events() {
		typed, err := decode(e)
		switch {
		case err == nil:
			sent = append(sent, typed)
		case !errors.Is(err, runtime.ErrWrongType):
			t.Fatalf("recorded event %s: %v", e.ID, err)
		}
	}
	return sent
}

// Event is any generated event.
type Event interface {
	Encode() (*runtime.Event, error)
}

// Deliver encodes a generated event, passes it to h and returns h's result. An
// invalid event fails the test.
func Deliver(t testing.TB, h runtime.Handler, event Event) error {
	t.Helper()
	e, err := event.Encode()
	if err != nil {
		t.Fatalf("cannot deliver: %v", err)
	}
	return h.Handle(t.Context(), e)
}
