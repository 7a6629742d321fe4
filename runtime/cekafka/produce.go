package cekafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

var errUnanswered = errors.New("no answer yet")

// produce stores records and returns each one's outcome. Unlike ProduceSync it
// returns when ctx ends, even with a request in flight.
func produce(ctx context.Context, client *kgo.Client, records []*kgo.Record) []error {
	if len(records) == 0 {
		return nil
	}
	var cancel context.CancelFunc
	if _, hasDeadline := ctx.Deadline(); hasDeadline {
		ctx, cancel = context.WithCancel(ctx)
	} else {
		ctx, cancel = context.WithTimeout(ctx, defaultSendTimeout)
	}
	defer cancel()

	var mu sync.Mutex
	outcomes, due, answered := slices.Repeat([]error{errUnanswered}, len(records)), len(records), make(chan struct{})
	answer := func(i int, err error) {
		mu.Lock()
		defer mu.Unlock()
		outcomes[i] = err
		if due--; due == 0 {
			close(answered)
		}
	}
	go func() {
		if len(records) == 1 {
			answer(0, client.ProduceSync(ctx, records...).FirstErr()) // It ends the linger on one partition.
			return
		}
		for i, r := range records {
			client.Produce(ctx, r, func(_ *kgo.Record, err error) { answer(i, err) })
		}
		_ = client.Flush(ctx) // It ends the linger on all of them. The promises have the outcomes.
	}()
	select {
	case <-answered:
		return outcomes
	case <-ctx.Done():
	}
	mu.Lock()
	defer mu.Unlock()
	known := slices.Clone(outcomes)
	for i, outcome := range known {
		if errors.Is(outcome, errUnanswered) {
			known[i] = fmt.Errorf("no answer from Kafka: %w", ctx.Err())
		}
	}
	return known
}
