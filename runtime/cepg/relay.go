package cepg

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// Relay passes a topic's events on to target until ctx ends, at least once and
// in order per key. It is a consumer like any other, with a group of its own.
//
// It sends many events to a call, but never two with the same key. It retries
// for as long as target fails, unless the policy sets MaxAttempts. An event that
// target refuses for good, even when it is sent alone, becomes a dead letter.
func Relay(ctx context.Context, db *DB, target runtime.Sender, cfg ConsumerConfig) error {
	consumer, handler, err := NewRelay(db, target, cfg)
	if err != nil {
		return err
	}
	return consumer.Run(ctx, handler)
}

// NewRelay returns the consumer that [Relay] runs and the handler that it runs it
// with, for a program that wants the relay's readiness and status. The policy's
// Concurrency is the most events that are on their way at once, and defaults to 1,000.
func NewRelay(db *DB, target runtime.Sender, cfg ConsumerConfig) (*cedelivery.Consumer, runtime.Handler, error) {
	if target == nil {
		return nil, nil, errors.New("cepg: the relay's target is nil")
	}
	cfg.Policy.Concurrency = cmp.Or(cfg.Policy.Concurrency, 1000)
	cfg.Policy.MaxAttempts = cmp.Or(cfg.Policy.MaxAttempts, math.MaxInt)
	consumer, err := NewConsumer(db, cfg)
	if err != nil {
		return nil, nil, err
	}
	return consumer, &relay{target: target, expected: cfg.Policy.Concurrency}, nil
}

const (
	// gatherDelay is how long a batch waits to become as large as recent ones.
	gatherDelay = time.Millisecond
	// overtakeDelay is how long a batch waits for the one before it to be sent, so
	// that a call that hangs does not hold up other keys.
	overtakeDelay = 100 * time.Millisecond
)

// relay is a handler that gathers concurrent calls into one Send. The consumer
// runs one call at a time for each key, which keeps the order with any sender.
type relay struct {
	target runtime.Sender

	mu sync.Mutex
	// open takes further events, and previous is the batch that was closed last.
	open, previous *relayBatch
	// expected is about the size of the largest recent batch. It falls slowly, so
	// that one small batch does not make the next ones leave early too.
	expected int
}

type relayBatch struct {
	ctx    context.Context
	cancel context.CancelFunc
	events []*runtime.Event
	// grown gets a value whenever the batch has reached its expected size.
	grown chan struct{}
	// outcomes is set when sent is closed.
	outcomes []error
	sent     chan struct{}
}

func (r *relay) Handle(ctx context.Context, e *runtime.Event) error {
	r.mu.Lock()
	if r.open == nil {
		r.open = &relayBatch{grown: make(chan struct{}, 1), sent: make(chan struct{})}
		r.open.ctx, r.open.cancel = context.WithCancel(context.WithoutCancel(ctx))
		go r.sendWhenReady(r.open, r.previous)
	}
	batch, index := r.open, len(r.open.events)
	batch.events = append(batch.events, e)
	if len(batch.events) == r.expected {
		batch.grown <- struct{}{}
	}
	r.mu.Unlock()

	select {
	case <-batch.sent:
	case <-ctx.Done():
		// Returning while the event is on its way would let it arrive after later ones.
		batch.cancel()
		<-batch.sent
	}
	return batch.outcomes[index]
}

func (r *relay) sendWhenReady(batch, previous *relayBatch) {
	defer close(batch.sent)
	defer batch.cancel()
	if previous != nil {
		waitAtMost(overtakeDelay, previous.sent)
	}
	waitAtMost(gatherDelay, batch.grown)
	r.mu.Lock()
	r.open, r.previous, r.expected = nil, batch, max(len(batch.events), r.expected*7/8)
	r.mu.Unlock()

	batch.outcomes = make([]error, len(batch.events))
	indexes := make([]int, len(batch.events))
	for i := range indexes {
		indexes[i] = i
	}
	r.send(batch, indexes)
	batch.events = nil
}

func waitAtMost(d time.Duration, signal <-chan struct{}) {
	select {
	case <-signal:
	case <-time.After(d):
	}
}

// send sets the outcomes of some events of a batch.
//
// A target may refuse a whole call because of one event, or because the call is
// too large. So refused events are sent again in halves, until they are alone.
func (r *relay) send(batch *relayBatch, indexes []int) {
	events := make([]*runtime.Event, len(indexes))
	for i, index := range indexes {
		events[i], batch.outcomes[index] = batch.events[index], nil
	}
	var refused, heldBack []int
	for _, failure := range r.failuresOf(batch.ctx, events) {
		index := indexes[failure.Index]
		failure.Index = 0
		batch.outcomes[index] = &runtime.SendError{Failures: []runtime.SendFailure{failure}}
		switch {
		case batch.ctx.Err() != nil:
		case errors.Is(failure.Err, runtime.ErrNotSent):
			heldBack = append(heldBack, index)
		case !failure.Refused():
		case len(events) == 1:
			batch.outcomes[index] = runtime.Permanent(batch.outcomes[index])
		default:
			refused = append(refused, index)
		}
	}
	// Without a refusal, events were held back for trouble that needs a pause.
	if len(refused) == 0 {
		return
	}
	for _, again := range [][]int{heldBack, refused[:len(refused)/2], refused[len(refused)/2:]} {
		if len(again) > 0 {
			r.send(batch, again)
		}
	}
}

// failuresOf calls the target once. It copes with a sender that panics, or returns a plain error.
func (r *relay) failuresOf(ctx context.Context, events []*runtime.Event) []runtime.SendFailure {
	send := runtime.HandlerFunc(func(ctx context.Context, _ *runtime.Event) error { return r.target.Send(ctx, events...) })
	_, err := runtime.Invoke(ctx, send, nil)
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*runtime.SendError](err); ok && len(failed.Failures) > 0 {
		outside := func(f runtime.SendFailure) bool { return f.Index < 0 || f.Index >= len(events) }
		if !slices.ContainsFunc(failed.Failures, outside) {
			return failed.Failures
		}
	}
	failures := make([]runtime.SendFailure, len(events))
	for i, e := range events {
		failures[i] = runtime.SendFailure{Index: i, Event: e, Err: err, Retryable: !runtime.IsPermanent(err)}
	}
	return failures
}
