package cekafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// fetch feeds the consumer until ctx ends, the member is outdated, or trying again
// cannot help. It takes whole fetches, so that the client makes the next one meanwhile.
func (m *member) fetch(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.current, cancel)()
	for ctx.Err() == nil {
		fetches := m.groupClient.PollFetches(ctx)
		var batches []batch
		fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
			if p := m.partition(partitionID{fetched.Topic, fetched.Partition}); p != nil && len(fetched.Records) > 0 {
				batches = append(batches, batch{p, fetched.Records})
			}
		})
		// If a partition is revoked from now on, the consumer drops what is left of its batch.
		m.groupClient.AllowRebalance()
		if ctx.Err() != nil {
			break
		}
		for _, failure := range fetches.Errors() {
			if err := m.noteFetchFailure(ctx, failure); err != nil {
				return err
			}
		}
		m.startPartitions(ctx, batches)
		m.deliver(ctx, batches)
	}
	return nil
}

// noteFetchFailure returns an error only if trying again cannot help.
func (m *member) noteFetchFailure(ctx context.Context, failure kgo.FetchError) error {
	err := failure.Err
	if failure.Topic != "" {
		err = topicError(failure.Topic, err)
	}
	if isRefusal(err) {
		return err
	}
	if _, lost := errors.AsType[*kgo.ErrDataLoss](err); lost {
		m.feed.Policy().Logger.ErrorContext(ctx, "the broker has lost records; reading goes on with those that it has", "error", err)
	} else {
		m.fetchTrouble.Store(&trouble{err, time.Now()})
	}
	return nil
}

// batch is records that were fetched from one partition.
type batch struct {
	partition *partition
	records   []*kgo.Record
}

// startPartitions commits before a partition's first record is handled, so that
// its next owner can tell whether this process crashed.
func (m *member) startPartitions(ctx context.Context, batches []batch) {
	anyStarted := false
	for _, b := range batches {
		anyStarted = b.partition.start() || anyStarted
	}
	if anyStarted {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		_ = m.commit(ctx) // The next regular commit tries again, and reports a failure.
	}
}

// deliver hands records to the consumer as it has room, from each partition in turn.
func (m *member) deliver(ctx context.Context, batches []batch) {
	const recordsPerTurn = 128
	deliveries := make([]*cedelivery.Delivery, 0, recordsPerTurn)
	for len(batches) > 0 {
		room, ok := m.feed.Room(ctx)
		if !ok {
			return
		}
		room.Events = min(room.Events, recordsPerTurn)
		turn := batches[0]
		deliveries = turn.take(room, deliveries[:0])
		turn.partition.claim.Add(deliveries...)
		if batches = batches[1:]; len(turn.records) > 0 {
			batches = append(batches, turn)
		}
	}
}

// take reads records from the front of the batch until they fill room. It appends
// those that have to be handled to deliveries.
func (b *batch) take(room cedelivery.Load, deliveries []*cedelivery.Delivery) []*cedelivery.Delivery {
	p := b.partition
	for taken := (cedelivery.Load{}); len(b.records) > 0 && !taken.Reaches(room); b.records = b.records[1:] {
		r := b.records[0]
		next := newMessage(r, p)
		p.mu.Lock()
		admitted := p.admit(next, r.Attrs.IsControl())
		p.mu.Unlock()
		if admitted {
			deliveries = append(deliveries, &next.Delivery)
			taken.Add(next.Size)
		}
	}
	return deliveries
}
