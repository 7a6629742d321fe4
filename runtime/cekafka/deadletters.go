package cekafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// DeadLetters lists the dead letters of the consumer that cfg names, oldest
// first, without changing them. An error ends the list.
func DeadLetters(ctx context.Context, client *kgo.Client, cfg ConsumerConfig) iter.Seq2[cedelivery.DeadLetter, error] {
	return func(yield func(cedelivery.DeadLetter, error) bool) {
		err := eachRun(ctx, client, cfg, func(_ *letterStore, run []*kgo.Record) (bool, error) {
			for _, r := range run {
				letter := parseLetter(r)
				letter.Event, _ = protocol.Read(delivery.Pairs(letter.Headers), letter.Body)
				if !yield(letter, nil) {
					return false, nil
				}
			}
			return true, nil
		})
		if err != nil {
			yield(cedelivery.DeadLetter{}, fmt.Errorf("cekafka: listing dead letters: %w", err))
		}
	}
}

// Resend hands the dead letters of the consumer that cfg names back to it, and
// to no other, and returns how many. The consumer need not be running. If Resend
// is interrupted no letter is lost, and another call carries on; it may then
// resend some for a second time.
func Resend(ctx context.Context, client *kgo.Client, cfg ConsumerConfig) (int, error) {
	resent := 0
	err := eachRun(ctx, client, cfg, func(s *letterStore, run []*kgo.Record) (bool, error) {
		copies := make([]*kgo.Record, len(run))
		for i, r := range run {
			copies[i] = &kgo.Record{Topic: s.resent, Key: r.Key, Value: r.Value, Headers: r.Headers}
		}
		if err := cmp.Or(produce(ctx, s.client, copies, false)...); err != nil {
			return false, fmt.Errorf("topic %q: %w", s.resent, err)
		}
		resent += len(run)
		last := run[len(run)-1]
		var upTo kadm.Offsets
		upTo.AddOffset(last.Topic, last.Partition, last.Offset+1, -1)
		deleted, err := kadm.NewClient(s.client).DeleteRecords(ctx, upTo)
		return true, cmp.Or(err, deleted.Error())
	})
	if err != nil {
		return resent, fmt.Errorf("cekafka: resending dead letters: %w", err)
	}
	return resent, nil
}

// eachRun visits the letters that exist when it starts, so that it ends even if
// resent ones fail again at once. A run is from one partition, and fits a batch.
func eachRun(ctx context.Context, client *kgo.Client, cfg ConsumerConfig, visit func(*letterStore, []*kgo.Record) (more bool, err error)) error {
	s, err := newLetterStore(client, cfg)
	if err != nil {
		return err
	}
	ends, err := s.ends(ctx)
	if err != nil || len(ends) == 0 {
		return err
	}
	if s.client, err = derive(client, kgo.ConsumeTopics(s.dead)); err != nil {
		return err
	}
	defer s.client.Close()
	for len(ends) > 0 {
		pollCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		fetches := s.client.PollFetches(pollCtx)
		cancel()
		if errors.Is(fetches.Err0(), context.DeadlineExceeded) && ctx.Err() == nil {
			// The rest may have been resent by someone else, or have expired.
			left, err := s.ends(ctx)
			if err != nil || len(left) == 0 {
				return err
			}
			continue
		}
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("topic %q: %w", s.dead, err)
		}
		for _, run := range runsBefore(ends, fetches.Records()) {
			if more, err := visit(s, run); err != nil || !more {
				return err
			}
		}
	}
	return nil
}

// runsBefore groups the letters that lie before their partition's end, and takes
// each partition whose end is reached out of ends.
func runsBefore(ends map[int32]int64, records []*kgo.Record) (runs [][]*kgo.Record) {
	const maxRunBytes = 512 << 10
	size := 0
	for _, r := range records {
		end := ends[r.Partition]
		if r.Offset+1 >= end {
			delete(ends, r.Partition)
		}
		if r.Offset >= end || r.Attrs.IsControl() {
			continue
		}
		if size += sizeOf(r); len(runs) == 0 || size > maxRunBytes || runs[len(runs)-1][0].Partition != r.Partition {
			runs, size = append(runs, nil), sizeOf(r)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], r)
	}
	return runs
}

// ends returns the end offset of each partition that has dead letters.
func (s *letterStore) ends(ctx context.Context) (map[int32]int64, error) {
	admin := kadm.NewClient(s.client)
	starts, startErr := admin.ListStartOffsets(ctx, s.dead)
	listed, endErr := admin.ListCommittedOffsets(ctx, s.dead)
	if err := cmp.Or(startErr, endErr, starts.Error(), listed.Error()); err != nil {
		return nil, fmt.Errorf("topic %q: %w", s.dead, err)
	}
	ends := map[int32]int64{}
	for number, end := range listed[s.dead] {
		if end.Offset > starts[s.dead][number].Offset {
			ends[number] = end.Offset
		}
	}
	return ends, nil
}
