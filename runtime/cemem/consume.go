package cemem

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// ConsumerConfig configures [Consume]. Its zero value is ready for use.
type ConsumerConfig struct {
	// Policy sets concurrency, retries and the drain timeout.
	Policy cedelivery.Policy
}

// consumer is one call of Consume.
type consumer struct{ loop *delivery.Loop }

// Consume passes the queue's events to h until ctx ends. The queue then refuses
// new events, and Consume returns nil once all that it had accepted are handled
// or dead-lettered. What is left at the drain timeout becomes dead letters, and
// the error, which wraps [cedelivery.ErrDrainTimeout], says how many.
func Consume(ctx context.Context, q *Queue, h runtime.Handler, cfg ConsumerConfig) error {
	if q == nil || h == nil {
		return errors.New("cemem: Consume needs a queue and a handler")
	}
	cfg.Policy.MaxHeldEvents, cfg.Policy.MaxHeldBytes = q.capacity.Events, q.capacity.Bytes
	policy, err := delivery.Resolve(cfg.Policy)
	if err != nil {
		return fmt.Errorf("cemem: %w", err)
	}
	c := &consumer{}
	if err := q.attach(context.WithValue(ctx, handlerOf{q}, c), c, h, policy); err != nil {
		return err
	}
	<-ctx.Done()
	q.refuseEvents()
	_ = c.loop.Finish() // What counts is whether any event is left.
	if left := q.detach(); left > 0 {
		policy.Logger.Error("the consumer stopped with events left; they are dead letters now", "events", left)
		return fmt.Errorf("cemem: %w: %d events were left, and are dead letters now", cedelivery.ErrDrainTimeout, left)
	}
	return nil
}

func (q *Queue) attach(ctx context.Context, c *consumer, h runtime.Handler, policy cedelivery.Policy) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.loop != nil {
		return errors.New("cemem: the queue already has a consumer; for more calls at once, raise Policy.Concurrency")
	}
	c.loop = delivery.Start(ctx, h, policy)
	q.loop, q.stopped = c.loop, false
	for place := q.entries.Front(); place != nil; place = place.Next() {
		q.loop.Add(&place.Value.(*entry).Task)
	}
	return nil
}

func (q *Queue) refuseEvents() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stopped = true
	q.wake()
}

// detach turns what is left in the queue into dead letters, and counts them.
func (q *Queue) detach() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.loop = nil
	left := q.entries.Len()
	for range left {
		q.bury(q.entries.Front().Value.(*entry), cedelivery.DeadLetter{
			Cause: "the consumer stopped before the event was handled",
			Time:  time.Now(),
		})
	}
	return left
}
