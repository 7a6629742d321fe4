package cekafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// round is records that are handed to the client together.
type round struct {
	records []*kgo.Record
	// ctx is the records' context. The first failure ends it, so that the client sends no more of them.
	ctx      context.Context
	withdraw context.CancelFunc
	// waiting ends when every record has its outcome, or the caller gives up.
	waiting     context.Context
	stopWaiting context.CancelFunc

	mu       sync.Mutex
	answered sync.Cond
	outcomes []error // By record. It is nil once nobody waits for them.
	due      int
}

// errUnanswered is the outcome of a record that the client still has.
var errUnanswered = errors.New("no answer from Kafka")

// runRound produces records, and waits for their outcomes or for the end of ctx.
// With alone, no other round runs meanwhile.
func (p *producer) runRound(ctx context.Context, records []*kgo.Record, alone bool) []error {
	outcomes := slices.Repeat([]error{errUnanswered}, len(records))
	weight := int64(sharedAccess)
	if alone {
		weight = soleAccess
	}
	if p.access.Acquire(ctx, weight) == nil {
		r := &round{records: records, outcomes: outcomes, due: len(records)}
		r.answered.L = &r.mu
		r.waiting, r.stopWaiting = context.WithCancel(ctx)
		r.ctx, r.withdraw = context.WithCancel(r.waiting)
		go p.handOver(r)
		<-r.waiting.Done()
		r.end()
		p.access.Release(weight)
	}
	for i, outcome := range outcomes {
		if errors.Is(outcome, errUnanswered) {
			outcomes[i] = fmt.Errorf("%w: %w", errUnanswered, ctx.Err())
		}
	}
	return outcomes
}

// handOver gives the records to the client, and ends its linger.
func (p *producer) handOver(r *round) {
	if len(r.records) > 1 {
		p.sendsMany.Store(true)
	}
	// ProduceSync is the cheaper way, but it ends the linger only once the client
	// knows the topic, and it would hold handOverMu until the broker answers.
	if p.topicKnown.Load() && !p.sendsMany.Load() {
		r.records[0].Context = r.ctx
		r.finish(0, p.client.ProduceSync(r.ctx, r.records[0]).FirstErr())
		return
	}
	contexts := make([]recordContext, len(r.records))
	p.handOverMu.Lock()
	for i, record := range r.records {
		contexts[i] = recordContext{r.ctx, r, i}
		record.Context = &contexts[i]
		p.client.Produce(r.ctx, record, func(_ *kgo.Record, err error) {
			if err == nil && !p.topicKnown.Load() {
				p.topicKnown.Store(true)
			}
			r.finish(i, err)
		})
	}
	p.handOverMu.Unlock()
	_ = p.client.Flush(r.waiting) // The promises have the outcomes.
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
	r.answered.Broadcast()
	if r.due--; r.due == 0 {
		r.stopWaiting()
	}
}

func (r *round) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcomes = nil
	r.answered.Broadcast()
}

// recordContext keeps a record from being sent after an earlier one of its round has failed.
//
// When a batch fails, the client drops all that waits for the partition at once,
// but reports it a moment later. A record that is handed over in that moment
// begins a new batch, and would overtake the failed ones. Before the client writes
// a partition's oldest batch, it checks the context of the batch's first record. By
// then the outcomes of all earlier records are decided, so Done waits to hear them.
type recordContext struct {
	context.Context
	round *round
	index int
}

func (c *recordContext) Done() <-chan struct{} {
	r := c.round
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := c.index - 1; i >= 0 && r.outcomes != nil; i-- {
		if r.records[i].Partition == r.records[c.index].Partition {
			for r.outcomes != nil && errors.Is(r.outcomes[i], errUnanswered) {
				r.answered.Wait()
			}
			break
		}
	}
	return c.Context.Done()
}
