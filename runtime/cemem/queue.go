// Package cemem carries events within one process, through a bounded queue. It
// needs no server, and delivers as the broker transports do.
//
// The queue and its dead letters are in memory: they do not survive a crash.
package cemem

import (
	"bytes"
	"container/list"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// ErrStopped is the cause when an event is sent to a queue whose consumer has
// been told to stop. The queue accepts events again with the next [Consume].
var ErrStopped = errors.New("cemem: the queue's consumer has stopped")

// Queue holds events from when they are sent until they are handled or
// dead-lettered. It has any number of senders, and one consumer at a time.
type Queue struct {
	capacity cedelivery.Load

	mu      sync.Mutex
	entries list.List // Of *entry, oldest first.
	load    cedelivery.Load
	// session is nil without a consumer, and hadConsumer is true from the first one on.
	session     *session
	hadConsumer bool
	stopped     bool
	changed     chan struct{} // Closed when a waiting sender should look again.

	dead        []cedelivery.DeadLetter
	deadSize    int
	lettersMade int
}

// QueueOption configures a [Queue].
type QueueOption func(*Queue)

// WithCapacity sets the number of events, and of bytes, at which the queue is
// full. The defaults, which a value below 1 keeps, are 10,000 and 64 MiB.
func WithCapacity(events, bytes int) QueueOption {
	return func(q *Queue) {
		if events > 0 {
			q.capacity.Events = events
		}
		if bytes > 0 {
			q.capacity.Bytes = bytes
		}
	}
}

// NewQueue returns an empty queue, which accepts events before it has a consumer.
func NewQueue(opts ...QueueOption) *Queue {
	q := &Queue{capacity: cedelivery.Load{Events: cedelivery.DefaultMaxHeldEvents, Bytes: cedelivery.DefaultMaxHeldBytes}}
	for _, opt := range opts {
		opt(q)
	}
	return q
}

// entry is an event in the queue.
type entry struct {
	cedelivery.Delivery
	queue *Queue
	sent  time.Time
	place *list.Element // Nil once the event has left.
}

// put appends events, waiting for room, and returns how many it appended.
func (q *Queue) put(ctx context.Context, events []*runtime.Event) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for n := 0; n < len(events); {
		// A handler that waited for room would wait for itself, and one that is
		// draining has to be able to finish.
		fromHandler := q.session != nil && q.session.feed.InHandler(ctx)
		switch {
		case ctx.Err() != nil:
			return n, ctx.Err()
		case q.stopped && !fromHandler:
			return n, ErrStopped
		case q.isFull() && !fromHandler:
			q.wait(ctx)
		default:
			q.append(events[n])
			n++
		}
	}
	return len(events), nil
}

// isFull reports whether senders have to wait. The consumer can ask for a little
// more than the capacity, to find out whether other keys work when one keeps failing.
func (q *Queue) isFull() bool {
	return q.load.Reaches(q.capacity) && (q.session == nil || q.load.Reaches(q.session.feed.Capacity()))
}

func (q *Queue) append(e *runtime.Event) {
	en := &entry{queue: q, sent: time.Now()}
	en.Delivery = cedelivery.Delivery{Message: en, Event: e, Key: e.PartitionKey(), Size: sizeOf(e)}
	en.place = q.entries.PushBack(en)
	q.load.Add(en.Size)
	if q.session != nil {
		q.session.partition.Add(&en.Delivery)
	}
}

func (q *Queue) remove(en *entry) {
	if en.place != nil {
		q.entries.Remove(en.place)
		en.place = nil
		q.load.Remove(en.Size)
		q.wake()
	}
}

func (q *Queue) wait(ctx context.Context) {
	if q.changed == nil {
		q.changed = make(chan struct{})
	}
	changed := q.changed
	q.mu.Unlock()
	defer q.mu.Lock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
}

func (q *Queue) wake() {
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}

// Acknowledge implements [cedelivery.Message].
func (en *entry) Acknowledge() {
	en.queue.mu.Lock()
	defer en.queue.mu.Unlock()
	en.queue.remove(en)
}

// SaveRetry implements [cedelivery.Message]. There is nothing to save, because
// no event stays in the queue from one consumer to the next.
func (*entry) SaveRetry(cedelivery.RetryState) {}

// copyEvent returns an event that shares nothing changeable with e.
func copyEvent(e *runtime.Event) *runtime.Event {
	copied := *e
	copied.Data = bytes.Clone(e.Data)
	return &copied
}

func sizeOf(e *runtime.Event) int {
	const bookkeeping = 256
	size := bookkeeping + len(e.Data) + len(e.ID) + len(e.Source) + len(e.Type) + len(e.Subject) + len(e.DataSchema)
	for name, value := range e.Extensions.All() {
		size += len(name) + len(value.String())
	}
	return size
}
