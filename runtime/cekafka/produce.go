package cekafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const defaultSendTimeout = 30 * time.Second

var errUnanswered = errors.New("no answer yet")

// produce stores records and returns each one's outcome. Unlike ProduceSync it
// returns when ctx ends, even with a request in flight. After a failure it hands
// the client no more.
//
// With flush it ends the client's linger on all partitions. That is not needed
// for a single record, once the client knows the topic.
func produce(ctx context.Context, client *kgo.Client, records []*kgo.Record, flush bool) []error {
	if len(records) == 0 {
		return nil
	}
	timeout := defaultSendTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = time.Until(deadline)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	a := &answers{outcomes: slices.Repeat([]error{errUnanswered}, len(records)), due: len(records), complete: make(chan struct{})}
	go func() {
		if len(records) == 1 && !flush {
			a.set(0, client.ProduceSync(ctx, records...).FirstErr())
			return
		}
		for i, r := range records {
			if a.failed.Load() {
				a.set(i, runtime.ErrNotSent)
			} else {
				client.Produce(ctx, r, func(_ *kgo.Record, err error) { a.set(i, err) })
			}
		}
		_ = client.Flush(ctx) // The promises have the outcomes.
	}()
	select {
	case <-a.complete:
	case <-ctx.Done():
	}
	return a.soFar(ctx)
}

// answers collects the outcomes of one call of produce.
type answers struct {
	failed   atomic.Bool
	complete chan struct{}

	mu       sync.Mutex
	outcomes []error
	due      int
}

func (a *answers) set(i int, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.outcomes[i] = err; err != nil {
		a.failed.Store(true)
	}
	if a.due--; a.due == 0 {
		close(a.complete)
	}
}

func (a *answers) soFar(ctx context.Context) []error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.due == 0 {
		return a.outcomes
	}
	outcomes := slices.Clone(a.outcomes)
	for i, outcome := range outcomes {
		if errors.Is(outcome, errUnanswered) {
			outcomes[i] = fmt.Errorf("no answer from Kafka: %w", ctx.Err())
		}
	}
	return outcomes
}
