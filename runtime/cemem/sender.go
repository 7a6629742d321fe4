package cemem

import (
	"cmp"
	"context"
	"errors"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Sender is a [runtime.Sender] that puts events into a [Queue].
type Sender struct{ queue *Queue }

// NewSender returns a sender for q.
func NewSender(q *Queue) (*Sender, error) {
	if q == nil {
		return nil, errors.New("cemem: NewSender needs a queue")
	}
	return &Sender{q}, nil
}

// Send puts copies of the events into the queue, in order. While the queue is
// full it waits, until ctx ends. A handler of the same queue that passes on its
// context never waits: its events go in over the capacity.
func (s *Sender) Send(ctx context.Context, events ...*runtime.Event) error {
	copies, err := runtime.PrepareSend(events, prepare)
	if err != nil {
		return err
	}
	accepted, err := s.queue.put(ctx, copies)
	if err == nil {
		return nil
	}
	outcomes := make([]error, len(events))
	for i := accepted; i < len(events); i++ {
		outcomes[i] = err
	}
	return runtime.SendResult(events, outcomes, func(error) bool { return true })
}

// prepare checks e, and returns the copy that the queue keeps.
func prepare(e *runtime.Event) (*runtime.Event, error) {
	e, err := runtime.Sendable(e)
	if err != nil {
		return nil, err
	}
	e = copyEvent(e)
	e.SpecVersion = cmp.Or(e.SpecVersion, "1.0")
	return e, nil
}
