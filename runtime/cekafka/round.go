package cekafka

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// round collects the outcomes of records that are handed to the client together.
type round struct {
	// withdraw ends the records' context, so that the client sends no more of them.
	withdraw context.CancelFunc
	complete chan struct{}

	mu       sync.Mutex
	outcomes []error // The caller's, and nil once it has stopped waiting.
	due      int
}

// errUnanswered is the outcome of a record that the client still has.
var errUnanswered = errors.New("no answer from Kafka")

// runRound produces the chosen records, and waits for their outcomes or for the end of ctx.
func (p *producer) runRound(ctx context.Context, records []*kgo.Record, chosen []int, alone bool, outcomes []error) {
	weight := int64(sharedAccess)
	if alone {
		weight = soleAccess
	}
	for _, i := range chosen {
		outcomes[i] = errUnanswered
	}
	if p.access.Acquire(ctx, weight) == nil {
		ctx, finished := context.WithCancel(ctx)
		roundCtx, withdraw := context.WithCancel(ctx)
		r := &round{withdraw: withdraw, complete: make(chan struct{}), outcomes: outcomes, due: len(chosen)}
		go p.handOver(ctx, roundCtx, r, records, chosen)
		select {
		case <-r.complete:
		case <-ctx.Done():
		}
		r.mu.Lock()
		r.outcomes = nil
		r.mu.Unlock()
		finished()
		p.access.Release(weight)
	}
	for _, i := range chosen {
		if outcomes[i] == errUnanswered { //nolint:errorlint // It is never wrapped here.
			outcomes[i] = fmt.Errorf("%w: %w", errUnanswered, ctx.Err())
		}
	}
}

// handOver gives the records to the client, and ends its linger.
func (p *producer) handOver(ctx, roundCtx context.Context, r *round, records []*kgo.Record, chosen []int) {
	// ProduceSync ends the linger of one partition only, once the client knows the topic.
	if len(chosen) == 1 && p.topicKnown.Load() {
		i := chosen[0]
		r.finish(i, p.client.ProduceSync(roundCtx, records[i]).FirstErr())
		return
	}
	for _, i := range chosen {
		p.client.Produce(roundCtx, records[i], func(_ *kgo.Record, err error) {
			if err == nil && !p.topicKnown.Load() {
				p.topicKnown.Store(true)
			}
			r.finish(i, err)
		})
	}
	_ = p.client.Flush(ctx) // The promises have the outcomes.
}

func (r *round) finish(i int, err error) {
	if err != nil {
		r.withdraw()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outcomes != nil {
		r.outcomes[i] = err
	}
	if r.due--; r.due == 0 {
		close(r.complete)
	}
}
