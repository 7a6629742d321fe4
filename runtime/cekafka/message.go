package cekafka

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// message is a record that is not settled yet.
type message struct {
	delivery.Task
	letters       *letterStore
	partition     *partition
	before, after *message
	at            kgo.EpochOffset

	// record is part of a fetched batch, until original takes its place.
	record   *kgo.Record
	original *cedelivery.DeadLetter
}

func newMessage(r *kgo.Record, p *partition, letters *letterStore) *message {
	m := &message{letters: letters, partition: p, at: kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset}, record: r}
	m.Message, m.Scope, m.Size = m, p.scope, sizeOf(r)
	if r.Topic == letters.resent {
		m.record, m.original = nil, new(parseLetter(r))
		m.Event, m.Err = protocol.Read(delivery.Pairs(m.original.Headers), m.original.Body)
	} else {
		m.Event, m.Err = protocol.Read(headerPairs(r), r.Value)
	}
	if m.Err == nil {
		// Other producers order their events by the record key alone.
		if m.Key = m.Event.PartitionKey(); m.Key == "" {
			m.Key = string(r.Key)
		}
	}
	return m
}

// Detach implements [delivery.Borrower].
func (m *message) Detach() {
	if m.record == nil {
		return
	}
	m.record, m.original = nil, new(copyRecord(m.record))
	if m.Event != nil && m.Event.Data != nil && bytes.Equal(m.Event.Data, m.original.Body) {
		m.Event.Data = m.original.Body
	}
}

// Bury implements [delivery.Message].
func (m *message) Bury(ctx context.Context, letter cedelivery.DeadLetter) error {
	letter.Origin, letter.Headers, letter.Key, letter.Body = m.original.Origin, m.original.Headers, m.original.Key, m.original.Body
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

// headerPairs yields copies of a record's headers, which share one allocation.
func headerPairs(r *kgo.Record) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		var text strings.Builder
		size := 0
		for _, h := range r.Headers {
			size += len(h.Key) + len(h.Value)
		}
		text.Grow(size)
		for _, h := range r.Headers {
			start := text.Len()
			text.WriteString(h.Key)
			text.Write(h.Value)
			if both := text.String()[start:]; !yield(both[:len(h.Key)], both[len(h.Key):]) {
				return
			}
		}
	}
}

func copyRecord(r *kgo.Record) cedelivery.DeadLetter {
	copied := cedelivery.DeadLetter{Headers: make([]cedelivery.Header, 0, len(r.Headers)), Key: bytes.Clone(r.Key), Body: bytes.Clone(r.Value)}
	for name, value := range headerPairs(r) {
		copied.Headers = append(copied.Headers, cedelivery.Header{Name: name, Value: value})
	}
	return copied
}

// parseLetter reads a stored dead letter, but for its Event.
func parseLetter(r *kgo.Record) cedelivery.DeadLetter {
	stored := copyRecord(r)
	letter := delivery.ParseLetter(stored.Headers)
	letter.Key, letter.Body = stored.Key, stored.Body
	return letter
}
