package cenats

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// message is the [cedelivery.Message] for a message that a durable delivered.
type message struct {
	cedelivery.Delivery
	position
	reader *reader
	msg    *nats.Msg
	// letter is set if the message is a resent dead letter.
	letter *storedLetter
	// hasRecord is true once the retry store may have a record for the message.
	hasRecord bool
}

// decode fills in the delivery. It fails only if it cannot get the parts of a resent letter.
func (m *message) decode(ctx context.Context) (err error) {
	m.Message, m.Size = m, m.msg.Size()
	if m.reader.readsResent {
		if m.letter, err = m.reader.letters.load(ctx, m.msg.Header, m.msg.Data); err != nil {
			return err
		}
		m.Event, m.Err, m.Size = m.letter.Event, m.letter.invalid, max(m.Size, len(m.letter.Body))
	} else {
		m.Event, m.Err = protocol.Read(cebinding.Pairs(m.msg.Header), m.msg.Data)
	}
	// A consumer reads past the events that wait behind their key. So if an unordered
	// one kept keys, its first process would take thousands and leave the others idle.
	if m.Err == nil && !m.reader.cfg.Unordered {
		m.Key = m.Event.PartitionKey()
	}
	return nil
}

func (m *message) Acknowledge() {
	ack := acknowledgement{position: m.position, reply: m.msg.Reply}
	if m.reader.readsResent {
		ack.resent = &resentLetter{toDelete: []uint64{m.sequence}}
		if m.letter != nil {
			ack.resent.toDelete = append(ack.resent.toDelete, m.letter.parts...)
		}
	}
	m.reader.pending.acknowledge(ack)
	if m.hasRecord {
		m.reader.retries.set(m.position, retryRecord{})
	}
}

func (m *message) SaveRetry(state cedelivery.RetryState) {
	record := recordOf(state)
	if m.hasRecord = m.hasRecord || record != (retryRecord{}); m.hasRecord {
		m.reader.retries.set(m.position, record)
	}
}

func (m *message) StoreDeadLetter(ctx context.Context, letter cedelivery.DeadLetter) error {
	if m.letter != nil {
		letter.Origin, letter.Headers, letter.Body = m.letter.Origin, m.letter.Headers, m.letter.Body
	} else {
		letter.Origin, letter.Headers, letter.Body = origin(m.msg.Subject, m.sequence), headerList(m.msg.Header), m.msg.Data
	}
	return m.reader.letters.store(ctx, kindDead, fmt.Sprintln(m.reader.durable.Stream, m.position), letter)
}
