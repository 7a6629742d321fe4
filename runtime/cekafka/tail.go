package cekafka

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// TailConfig says what [Tail] follows.
type TailConfig struct {
	// Topic has to exist.
	Topic string
	// StartAtEnd skips the records that the topic has when the loop begins.
	StartAtEnd bool
	// Started is called, if it is set, once the starting point is fixed. Whatever
	// is sent after that is yielded.
	Started func()
}

// tailCheckInterval is how often Tail looks for changes to the topic.
const tailCheckInterval = time.Second

// Tail yields a topic's records, in order within each partition, and waits for
// more. It joins no group and stores nothing in the cluster. It rides out broker
// restarts, and skips the records of aborted transactions.
//
// The sequence ends without an error when ctx ends. An error also ends it, for
// example because the topic was deleted. A record that is no event is not an error.
func Tail(ctx context.Context, client *kgo.Client, cfg TailConfig) iter.Seq2[cedelivery.Record, error] {
	return func(yield func(cedelivery.Record, error) bool) {
		if err := tail(ctx, client, cfg, yield); err != nil && ctx.Err() == nil {
			yield(cedelivery.Record{}, fmt.Errorf("cekafka: %w", err))
		}
	}
}

func tail(ctx context.Context, client *kgo.Client, cfg TailConfig, yield func(cedelivery.Record, error) bool) error {
	if err := checkClient(client, cfg.Topic); err != nil {
		return err
	}
	log, err := describeLog(ctx, client, cfg.Topic)
	if err != nil {
		return err
	}
	starts := map[int32]kgo.Offset{}
	for number, p := range log.partitions {
		starts[int32(number)] = kgo.NewOffset().At(p.start)
		if cfg.StartAtEnd {
			starts[int32(number)] = kgo.NewOffset().At(p.end)
		}
	}
	reader, err := deriveClient(client, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{cfg.Topic: starts}))
	if err != nil {
		return err
	}
	defer reader.Close()
	if cfg.Started != nil {
		cfg.Started()
	}

	watch := tailWatch{reader: reader, topic: cfg.Topic, partitions: len(starts)}
	watch.deletions.logs = map[string]topicLog{cfg.Topic: log}
	for ctx.Err() == nil {
		if more, err := yieldUntilNextCheck(ctx, reader, yield); !more {
			return topicError(cfg.Topic, err)
		}
		if err := watch.check(ctx); err != nil {
			return err
		}
	}
	return nil
}

func yieldUntilNextCheck(ctx context.Context, reader *kgo.Client, yield func(cedelivery.Record, error) bool) (more bool, err error) {
	pollCtx, cancel := context.WithTimeout(ctx, tailCheckInterval)
	defer cancel()
	for pollCtx.Err() == nil {
		fetches := reader.PollFetches(pollCtx)
		for r := range fetches.RecordsAll() {
			if ctx.Err() != nil || !r.Attrs.IsControl() && !yield(tailRecord(r), nil) {
				return false, nil
			}
		}
		for _, failure := range fetches.Errors() {
			_, lostRecords := errors.AsType[*kgo.ErrDataLoss](failure.Err)
			if !lostRecords && !errors.Is(failure.Err, pollCtx.Err()) && !kerr.IsRetriable(failure.Err) {
				return false, failure.Err
			}
		}
	}
	return true, nil
}

// tailWatch keeps a reader in step with changes to its topic.
type tailWatch struct {
	reader     *kgo.Client
	topic      string
	partitions int
	deletions  deletionWatch
}

// check reads new partitions from their beginning. It returns an error if the topic was deleted.
func (w *tailWatch) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	topics, _ := describeTopics(ctx, w.reader, w.topic) // If the broker is away, the next check tries again.
	if certain, err := w.deletions.check(topics); certain {
		return err
	}
	for ; w.partitions < len(topics[w.topic].Partitions); w.partitions++ {
		w.reader.AddConsumePartitions(map[string]map[int32]kgo.Offset{w.topic: {int32(w.partitions): kgo.NewOffset().AtStart()}})
	}
	return nil
}

func tailRecord(r *kgo.Record) cedelivery.Record {
	copied := copyRecord(r)
	record := cedelivery.Record{
		Origin: origin(partitionID{r.Topic, r.Partition}, r.Offset), Time: r.Timestamp,
		Headers: copied.Headers, Key: copied.Key, Body: copied.Body,
	}
	record.Event, record.Err = protocol.Read(cedelivery.HeaderPairs(record.Headers), record.Body)
	return record
}
