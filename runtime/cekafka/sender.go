// Package cekafka carries events over Apache Kafka, at least once, with franz-go.
//
// A [Sender] produces to a topic of yours. [Consume] reads it as a member of a
// consumer group, retries failed events, and keeps those it gives up on for
// [DeadLetters] and [Resend].
//
// Everything here takes a [*kgo.Client] that says how to reach the cluster, and
// that you close. One client serves any number of senders and consumers. It must
// not be set up to consume, or in a way that can lose or reorder records.
package cekafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

// errBatchTooLarge is the cause for a record that would have fitted by itself.
var errBatchTooLarge = errors.New("the record's batch is above the topic's max.message.bytes; kgo.ProducerBatchMaxBytes should not be")

// Sender is a [runtime.Sender] that produces to one topic.
type Sender struct {
	client   *kgo.Client
	topic    string
	maxBytes int
	write    cebinding.WriteOptions
	// topicKnown is set once the client has the topic's partitions.
	topicKnown atomic.Bool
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
	s := &Sender{client: client, topic: topic, maxBytes: int(maxBytes)}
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
func (s *Sender) Send(ctx context.Context, events ...*runtime.Event) error {
	records, err := runtime.PrepareSend(events, s.record)
	if err != nil {
		return err
	}
	outcomes := produce(ctx, s.client, records, !s.topicKnown.Load())
	topicLimit := sync.OnceValue(func() int {
		config, _ := describe(ctx, s.client, s.topic) // Without it, the broker's word stands.
		limit, _ := strconv.Atoi(config[maxBytesConfig])
		return limit
	})
	for i, err := range outcomes {
		if err == nil {
			s.topicKnown.Store(true)
			continue
		}
		// A broker refuses whole batches, which can hold other callers' records.
		if errors.Is(err, kerr.MessageTooLarge) && sizeOf(records[i]) <= topicLimit() {
			err = errBatchTooLarge
		}
		outcomes[i] = fmt.Errorf("topic %q: %w", s.topic, err)
	}
	return runtime.SendResult(events, outcomes, isRetryable)
}

func (s *Sender) record(e *runtime.Event) (*kgo.Record, error) {
	r := &kgo.Record{Topic: s.topic, Headers: make([]kgo.RecordHeader, 0, 7+e.Extensions.Len())}
	values := make([]byte, 0, 256) // One array for the key and all headers, as a rule.
	toBytes := func(text string) []byte {
		values = append(values, text...)
		return values[len(values)-len(text) : len(values) : len(values)]
	}
	body, err := protocol.Write(e, s.write, func(name, value string) {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: toBytes(value)})
	})
	if err != nil {
		return nil, err
	}
	r.Value = bytes.Clone(body) // The client can outlast a cancelled Send.
	if key := e.PartitionKey(); key != "" {
		r.Key = toBytes(key)
	}
	if size := sizeOf(r); size > s.maxBytes {
		return nil, fmt.Errorf("%w: the event takes %d bytes, and kgo.ProducerBatchMaxBytes is %d", kerr.MessageTooLarge, size, s.maxBytes)
	}
	return r, nil
}

// sizeOf is a little more than r takes in a batch of its own.
func sizeOf(r *kgo.Record) int {
	const batchAndRecordFraming, headerFraming = 96, 8
	size := batchAndRecordFraming + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += headerFraming + len(h.Key) + len(h.Value)
	}
	return size
}

func isRetryable(err error) bool {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal.Retriable
	}
	return !errors.Is(err, kgo.ErrClientClosed)
}
