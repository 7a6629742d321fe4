package cekafka

import (
	"bytes"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// message is a record that is not acknowledged yet. It implements [cedelivery.Message].
type message struct {
	cedelivery.Delivery
	partition *partition
	at        kgo.EpochOffset

	// record is part of a fetched batch, until original takes its place.
	record   *kgo.Record
	original *cedelivery.DeadLetter

	// These are guarded by the partition's lock.
	before, after *message
	saved         *retryState
}

func newMessage(r *kgo.Record, p *partition) *message {
	m := &message{partition: p, at: kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset}}
	m.Message, m.Size = m, sizeOf(r)
	if r.Topic == p.member.topics.resent {
		m.original = new(parseLetter(r))
		m.Event, m.Err = protocol.Read(cedelivery.HeaderPairs(m.original.Headers), m.original.Body)
	} else {
		m.record = r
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

// Detach implements [cedelivery.Detacher].
func (m *message) Detach() {
	if m.record == nil {
		return
	}
	m.record, m.original = nil, new(copyRecord(m.record))
	if m.Event != nil && m.Event.Data != nil && bytes.Equal(m.Event.Data, m.original.Body) {
		m.Event.Data = m.original.Body
	}
}

func (m *message) Acknowledge() {
	m.partition.mu.Lock()
	defer m.partition.mu.Unlock()
	m.partition.unlink(m)
}

func (m *message) SaveRetry(state cedelivery.RetryState) {
	m.partition.mu.Lock()
	defer m.partition.mu.Unlock()
	m.saved, m.partition.changed = new(storedRetryState(state)), true
}

func (m *message) StoreDeadLetter(ctx context.Context, letter cedelivery.DeadLetter) error {
	letter.Origin, letter.Headers, letter.Key, letter.Body = m.original.Origin, m.original.Headers, m.original.Key, m.original.Body
	if letter.Origin == "" {
		letter.Origin = origin(m.partition.partitionID, m.at.Offset)
	}
	owner := m.partition.member
	return produceOne(ctx, owner.groupClient, letterRecord(owner.topics.dead, letter))
}

func origin(id partitionID, offset int64) string {
	return fmt.Sprintf("%s/%d@%d", id.topic, id.number, offset)
}
