package cekafka

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/binding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// message is a record that is not settled yet. It has copies of the record's
// parts, as each of those would keep its whole batch in memory.
type message struct {
	delivery.Task
	letters       *letterStore
	partition     *partition
	before, after *message
	at            kgo.EpochOffset

	origin     string // Set if the record is a resent dead letter.
	headers    []cedelivery.Header
	key, value []byte
}

func newMessage(r *kgo.Record, p *partition, letters *letterStore) *message {
	m := &message{
		letters:   letters,
		partition: p,
		at:        kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset},
		headers:   copyHeaders(r),
		key:       bytes.Clone(r.Key),
		value:     bytes.Clone(r.Value),
	}
	if r.Topic == letters.resent {
		letter := delivery.ParseLetter(m.headers)
		m.origin, m.headers = letter.Origin, letter.Headers
	}
	m.Message, m.Scope, m.Size = m, p.scope, sizeOf(r)
	if m.Event, m.Err = binding.Kafka.Read(delivery.Pairs(m.headers), m.value); m.Err == nil {
		// Other producers order their events by the record key alone.
		if m.Key = m.Event.PartitionKey(); m.Key == "" {
			m.Key = string(r.Key)
		}
	}
	return m
}

// copyHeaders puts all names and values into one string.
func copyHeaders(r *kgo.Record) []cedelivery.Header {
	size := 0
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	var text strings.Builder
	text.Grow(size)
	headers := make([]cedelivery.Header, len(r.Headers))
	for i, h := range r.Headers {
		start := text.Len()
		text.WriteString(h.Key)
		text.Write(h.Value)
		both := text.String()[start:]
		headers[i] = cedelivery.Header{Name: both[:len(h.Key)], Value: both[len(h.Key):]}
	}
	return headers
}

// Bury implements [delivery.Message].
func (m *message) Bury(ctx context.Context, letter cedelivery.DeadLetter) error {
	letter.Origin, letter.Headers, letter.Key, letter.Body = m.origin, m.headers, m.key, m.value
	if letter.Origin == "" {
		letter.Origin = fmt.Sprintf("%s/%d@%d", m.partition.topic, m.partition.number, m.at.Offset)
	}
	return m.letters.store(ctx, letter)
}

// Settle implements [delivery.Message].
func (m *message) Settle() {
	m.partition.mu.Lock()
	defer m.partition.mu.Unlock()
	m.partition.unlink(m)
}
