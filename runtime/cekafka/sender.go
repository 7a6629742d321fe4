// Package cekafka carries events over Apache Kafka, at least once, with franz-go.
//
// A [Sender] produces to a topic of yours. [NewConsumer] returns a consumer that
// reads it as a member of a consumer group, retries failed events, and keeps
// those that it gives up on as dead letters. [Consume], [DeadLetters] and [Resend]
// are its short forms.
//
// Everything here takes a [*kgo.Client] that says how to reach the cluster, and
// that you close. One client serves any number of senders and consumers. It must
// not be set up to consume, or in a way that can lose or reorder records.
package cekafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

// Sender is a [runtime.Sender] that produces to one topic.
type Sender struct {
	producer *producer
	maxBytes int
	write    cebinding.WriteOptions
}

// SenderOption configures a [Sender].
type SenderOption func(*Sender)

// WithStructured writes each event as one JSON document, attributes included.
func WithStructured() SenderOption { return func(s *Sender) { s.write.Structured = true } }

// WithSpecVersion writes version "0.3" or "0.2" of CloudEvents in place of "1.0".
func WithSpecVersion(version string) SenderOption {
	return func(s *Sender) { s.write.SpecVersion = version }
}

// NewSender returns a sender for a topic, which has to exist. An event's
// partition key becomes its record's key.
func NewSender(client *kgo.Client, topic string, opts ...SenderOption) (*Sender, error) {
	if err := checkClient(client, topic); err != nil {
		return nil, fmt.Errorf("cekafka: %w", err)
	}
	maxBytes := client.OptValue(kgo.ProducerBatchMaxBytesFn).(func(string) int32)(topic)
	s := &Sender{producer: producerFor(client, topic), maxBytes: int(maxBytes)}
	for _, opt := range opts {
		opt(s)
	}
	if err := s.write.Check(); err != nil {
		return nil, fmt.Errorf("cekafka: %w", err)
	}
	return s, nil
}

// Send produces the events in order, without lingering, and returns once all
// in-sync replicas have each. It waits until ctx ends or, if ctx has no
// deadline, for 30 seconds.
//
// If the broker refuses an event, the later ones with its partition key are not
// sent, and the others are.
func (s *Sender) Send(ctx context.Context, events ...*runtime.Event) error {
	records, err := runtime.PrepareSend(events, s.record)
	if err != nil {
		return err
	}
	outcomes := s.producer.produce(ctx, records)
	for i, err := range outcomes {
		outcomes[i] = topicError(s.producer.topic, err)
		if err != nil && !isRetryable(err) && !isBatchRefusal(err) {
			outcomes[i] = fmt.Errorf("%w: %w", runtime.ErrTargetUnusable, outcomes[i])
		}
	}
	return runtime.SendResult(events, outcomes, isRetryable)
}

func (s *Sender) record(e *runtime.Event) (*kgo.Record, error) {
	r, err := eventRecord(s.producer.topic, e, s.write)
	if err != nil {
		return nil, err
	}
	if size := sizeOf(r); size > s.maxBytes {
		return nil, fmt.Errorf("%w: the event takes %d bytes, and kgo.ProducerBatchMaxBytes is %d", kerr.MessageTooLarge, size, s.maxBytes)
	}
	return r, nil
}

func isRetryable(err error) bool {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal.Retriable
	}
	return !errors.Is(err, kgo.ErrClientClosed)
}
