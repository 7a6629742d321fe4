package cekafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// topicLog is what a topic held when it was described.
type topicLog struct {
	client *kgo.Client
	name   string
	// id changes when the topic is deleted and made again. It is zero before Kafka 2.8.
	id         kadm.TopicID
	partitions []partitionLog // By number.
}

type partitionLog struct {
	span
	leader   int32
	replicas int
}

// describeTopics asks the cluster, and not the client's cache. Each topic has its own error code.
func describeTopics(ctx context.Context, client *kgo.Client, names ...string) (map[string]kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	topics := map[string]kmsg.MetadataResponseTopic{}
	for _, name := range names {
		topics[name] = kmsg.MetadataResponseTopic{ErrorCode: kerr.UnknownTopicOrPartition.Code}
	}
	for _, topic := range response.Topics {
		if topic.Topic != nil {
			topics[*topic.Topic] = topic
		}
	}
	return topics, nil
}

// errNoTopic is the cause when the cluster's metadata lacks a topic. A broker
// gives the same code for a partition that it has not yet taken over.
var errNoTopic = fmt.Errorf("%w", kerr.UnknownTopicOrPartition)

// describeLog waits for partitions that are between leaders. If the topic does
// not exist, it returns an empty log and an error that wraps errNoTopic.
func describeLog(ctx context.Context, client *kgo.Client, name string) (topicLog, error) {
	log := topicLog{client: client, name: name}
	err := retryBriefly(ctx, isTransient, func() error { return log.refresh(ctx) })
	return log, topicError(name, err)
}

// describeLogIfExists takes a missing topic for an empty one.
func describeLogIfExists(ctx context.Context, client *kgo.Client, name string) (topicLog, error) {
	log, err := describeLog(ctx, client, name)
	if errors.Is(err, errNoTopic) {
		return log, nil
	}
	return log, err
}

func (l *topicLog) refresh(ctx context.Context) error {
	topics, err := describeTopics(ctx, l.client, l.name)
	topic := topics[l.name]
	if topic.ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return errNoTopic
	}
	if err := cmp.Or(err, kerr.ErrorForCode(topic.ErrorCode)); err != nil {
		return err
	}
	admin := kadm.NewClient(l.client)
	starts, err := admin.ListStartOffsets(ctx, l.name)
	if err := cmp.Or(err, starts.Error()); err != nil {
		return err
	}
	ends, err := admin.ListEndOffsets(ctx, l.name)
	if err := cmp.Or(err, ends.Error()); err != nil {
		return err
	}
	partitions := make([]partitionLog, len(topic.Partitions))
	for _, p := range topic.Partitions {
		start, hasStart := starts.Lookup(l.name, p.Partition)
		end, hasEnd := ends.Lookup(l.name, p.Partition)
		if !hasStart || !hasEnd || int(p.Partition) >= len(partitions) {
			return kerr.LeaderNotAvailable // The partition is new.
		}
		partitions[p.Partition] = partitionLog{span{start.Offset, end.Offset}, p.Leader, len(p.Replicas)}
	}
	l.id, l.partitions = topic.TopicID, partitions
	return nil
}

// read yields the records of one partition that lie within offsets, control
// records included. It asks the leader for fetchBytes at a time, and so needs no
// client of its own and no group.
func (l topicLog) read(ctx context.Context, number int32, offsets span, fetchBytes int32) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		for at := offsets.start; at < offsets.end; {
			records, next, err := l.fetch(ctx, number, at, fetchBytes)
			if err != nil {
				yield(nil, topicError(l.name, err))
				return
			}
			if next <= at {
				return // The log has become shorter.
			}
			for _, r := range records {
				if r.Offset >= offsets.end || !yield(r, nil) {
					return
				}
			}
			at = next
		}
	}
}

// The amounts that [topicLog.read] fetches. A broker returns at least one batch.
const (
	oneBatch    = 1
	manyBatches = 4 << 20
)

// fetch returns records from an offset on, and the offset that follows them. It
// follows the partition to a new leader, and skips what was deleted meanwhile.
func (l *topicLog) fetch(ctx context.Context, number int32, at int64, maxBytes int32) (records []*kgo.Record, next int64, err error) {
	retryable := func(err error) bool {
		_, isAnswer := errors.AsType[*kerr.Error](err)
		return !isAnswer || isTransient(err) || errors.Is(err, kerr.OffsetOutOfRange)
	}
	id, stale := l.id, false
	err = retryBriefly(ctx, retryable, func() error {
		if stale {
			if err := l.refresh(ctx); err != nil {
				return err
			}
			if l.id != id || int(number) >= len(l.partitions) {
				return errNoTopic
			}
		}
		stale = true
		if next = max(at, l.partitions[number].start); next < l.partitions[number].end {
			records, next, err = l.fetchFromLeader(ctx, number, next, maxBytes)
			return err
		}
		return nil
	})
	return records, next, err
}

func (l *topicLog) fetchFromLeader(ctx context.Context, number int32, at int64, maxBytes int32) ([]*kgo.Record, int64, error) {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = number, at, maxBytes
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes = maxBytes
	request.Topics = []kmsg.FetchRequestTopic{{Topic: l.name, TopicID: l.id, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(ctx, l.client.Broker(int(l.partitions[number].leader)))
	if err != nil {
		return nil, 0, err
	}
	if response.ErrorCode != 0 || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return nil, 0, cmp.Or(kerr.ErrorForCode(response.ErrorCode), errors.New("the broker's answer lacks the partition"))
	}
	answer := &response.Topics[0].Partitions[0]
	options := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: at, Topic: l.name, Partition: number}
	fetched, next := kgo.ProcessFetchPartition(options, answer, l.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor), nil)
	if fetched.Err == nil && next <= at {
		return nil, 0, kerr.OffsetNotAvailable // The broker is throttling, or has just become the leader.
	}
	return fetched.Records, next, fetched.Err
}

// isTransient reports whether err is an answer from a cluster that is in the middle of a change.
func isTransient(err error) bool { return kerr.IsRetriable(err) && !errors.Is(err, errNoTopic) }

// retryBriefly calls try until it succeeds or fails for good, for up to requestTimeout.
func retryBriefly(ctx context.Context, retryable func(error) bool, try func() error) error {
	delays := &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, MaxInterval: 500 * time.Millisecond, Multiplier: 2}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		if err != nil && !retryable(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(requestTimeout))
	return err
}

// topicError adds the topic's name to an error. It leaves nil as it is.
func topicError(topic string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("topic %q: %w", topic, err)
}
