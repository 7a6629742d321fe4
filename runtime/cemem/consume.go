package cemem

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// ConsumerConfig configures a consumer. Its zero value is ready for use.
type ConsumerConfig struct {
	// StartAtEnd has a queue's first consumer drop the events sent before it ran.
	StartAtEnd bool

	// Policy sets concurrency, retries and timeouts.
	Policy cedelivery.Policy
}

// NewConsumer returns a consumer of q. Only one consumer of a queue can run at a time.
//
// When the context of its Run ends, the queue refuses new events, and Run returns
// nil once all that the queue had accepted are handled or dead-lettered. What is
// left at the drain timeout becomes dead letters, and the error, which wraps
// [cedelivery.ErrDrainTimeout], says how many.
func NewConsumer(q *Queue, cfg ConsumerConfig) (*cedelivery.Consumer, error) {
	if q == nil {
		return nil, errors.New("cemem: the queue is nil")
	}
	cfg.Policy.MaxHeldEvents, cfg.Policy.MaxHeldBytes = q.capacity.Events, q.capacity.Bytes
	return cedelivery.NewConsumer(transport{q, cfg.StartAtEnd}, cfg.Policy)
}

// Consume is short for [NewConsumer] and [cedelivery.Consumer.Run].
func Consume(ctx context.Context, q *Queue, h runtime.Handler, cfg ConsumerConfig) error {
	consumer, err := NewConsumer(q, cfg)
	if err != nil {
		return err
	}
	return consumer.Run(ctx, h)
}

// transport implements [cedelivery.Transport].
type transport struct {
	queue      *Queue
	startAtEnd bool
}

func (transport) Describe() cedelivery.Description {
	return cedelivery.Description{System: "memory", Topic: "queue", Consumer: "default", Volatile: true}
}

func (t transport) Open(_ context.Context, feed *cedelivery.Feed) (cedelivery.Session, error) {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.session != nil {
		return nil, errors.New("the queue already has a consumer; for more calls at once, raise Policy.Concurrency")
	}
	for t.startAtEnd && !q.hadConsumer && q.entries.Len() > 0 {
		q.remove(q.oldest())
	}
	q.session = &session{queue: q, feed: feed, partition: feed.Claim(0)}
	q.hadConsumer, q.stopped = true, false
	for place := q.entries.Front(); place != nil; place = place.Next() {
		q.session.partition.Add(&place.Value.(*entry).Delivery)
	}
	return q.session, nil
}

func (t transport) Status(context.Context) (cedelivery.Status, error) {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	status := cedelivery.Status{Backlog: int64(q.entries.Len()), DeadLetters: int64(len(q.dead))}
	if status.Backlog > 0 {
		status.Oldest = q.oldest().sent
	}
	return status, nil
}

func (t transport) OpenDeadLetters(context.Context) (cedelivery.DeadLetterStore, error) {
	return letterStore{t.queue}, nil
}

func (q *Queue) oldest() *entry { return q.entries.Front().Value.(*entry) }

// session implements [cedelivery.Session]. Senders add their events to its
// partition themselves, so it has nothing to fetch or commit.
type session struct {
	queue     *Queue
	feed      *cedelivery.Feed
	partition *cedelivery.Partition
}

func (*session) Commit(context.Context) error { return nil }

// Ping has waiting senders look again, since the feed's capacity may have grown.
func (s *session) Ping(context.Context) error {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	s.queue.wake()
	return nil
}

func (s *session) Fetch(ctx context.Context) error {
	<-ctx.Done()
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	s.queue.stopped = true
	s.queue.wake()
	return nil
}

// Close turns what is left in the queue into dead letters.
func (s *session) Close(context.Context) error {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	q.session = nil
	left := q.entries.Len()
	if left == 0 {
		return nil
	}
	for range left {
		en, cause := q.oldest(), "the consumer stopped before the event was handled"
		if en.Err != nil {
			cause += fmt.Sprintf("; it last failed with: %.200s", fmt.Sprint(en.Err))
		}
		q.deadLetter(en, cedelivery.DeadLetter{Cause: cause, Attempts: en.Retry.Attempts, Time: time.Now()})
	}
	return fmt.Errorf("%w: %d events were left, and are dead letters now", cedelivery.ErrDrainTimeout, left)
}
