package cenats

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// position identifies a stored message. A sequence alone is used again when a
// stream is made anew.
type position struct {
	sequence uint64
	stored   int64
}

// message is a delivered message that is not settled yet.
type message struct {
	delivery.Task
	position
	source *source
	msg    *nats.Msg
	letter *storedLetter // Set if the message is a resent dead letter.
}

func bySequence(a, b *message) int { return cmp.Compare(a.sequence, b.sequence) }

// hold takes charge of msg. It returns nil if the message is held already, or
// has to be left for the server to deliver again.
func (s *source) hold(ctx context.Context, msg *nats.Msg) *message {
	m, err := s.decode(ctx, msg)
	if err != nil {
		s.policy.Logger.Warn("cannot read a message; the server will deliver it again", "subject", msg.Subject, "error", err)
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[m.position] != nil {
		return nil
	}
	s.held[m.position] = m
	return m
}

func (s *source) decode(ctx context.Context, msg *nats.Msg) (*message, error) {
	meta, err := msg.Metadata()
	if err != nil {
		return nil, err
	}
	m := &message{position: position{meta.Sequence.Stream, meta.Timestamp.UnixNano()}, source: s, msg: msg}
	m.Message, m.Size = m, msg.Size()
	if s == s.resent {
		if m.letter, err = s.letters.load(ctx, msg.Header, msg.Data); err != nil {
			return nil, err
		}
		m.Event, m.Err, m.Size = m.letter.Event, m.letter.invalid, max(m.Size, len(m.letter.Body))
	} else {
		m.Event, m.Err = protocol.Read(cebinding.Pairs(msg.Header), msg.Data)
	}
	if m.Err == nil {
		m.Key = m.Event.PartitionKey()
	}
	return m, nil
}

// Bury implements [delivery.Message].
func (m *message) Bury(ctx context.Context, letter cedelivery.DeadLetter) error {
	if m.letter != nil {
		letter.Origin, letter.Headers, letter.Body = m.letter.Origin, m.letter.Headers, m.letter.Body
	} else {
		letter.Origin, letter.Headers, letter.Body = fmt.Sprintf("%s@%d", m.msg.Subject, m.sequence), headerList(m.msg.Header), m.msg.Data
	}
	return m.source.letters.store(ctx, letter, fmt.Sprint(m.source.info.Stream, m.position))
}

// Settle implements [delivery.Message].
func (m *message) Settle() {
	s := m.source
	if m.letter != nil {
		if err := s.letters.remove(m.sequence, m.letter.parts); err != nil {
			s.policy.Logger.Warn("cannot delete a resent dead letter that is settled", "sequence", m.sequence, "error", err)
		}
	}
	_ = m.msg.Ack() // If this is lost, the server delivers the message again.
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.held, m.position)
	s.lastAcked = m.msg.Reply
}

func (s *source) heldCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.held)
}

func (s *source) heldInOrder() []*message {
	s.mu.Lock()
	held := slices.Collect(maps.Values(s.held))
	s.mu.Unlock()
	slices.SortFunc(held, bySequence)
	return held
}

// keepAlive stops the server from delivering held messages again, until done is closed.
func (s *source) keepAlive(done <-chan struct{}) {
	tick := time.NewTicker(max(slices.Min(s.ackWaits())/3, time.Millisecond))
	defer tick.Stop()
	for {
		select {
		case <-done:
			return
		case <-tick.C:
		}
		if !s.js.Conn().IsConnected() {
			continue // The reconnect buffer is better spent on acknowledgements.
		}
		for _, m := range s.heldInOrder() {
			_ = m.msg.InProgress() // A redelivery of a held message is ignored.
		}
	}
}

// handBack has the held messages delivered again at once, oldest first, and
// waits until the server has seen that and all acknowledgements. If it cannot,
// the server delivers them after their AckWait.
func (s *source) handBack() {
	s.mu.Lock()
	last := s.lastAcked
	s.mu.Unlock()
	for _, m := range s.heldInOrder() {
		_ = m.msg.Nak()
		last = m.msg.Reply
	}
	if conn := s.js.Conn(); last != "" && conn.IsConnected() {
		// A durable works through these in order, so any answer covers all before it.
		_, _ = conn.Request(last, []byte("+WPI"), replyTimeout)
	}
}

func headerList(header nats.Header) []cedelivery.Header {
	var list []cedelivery.Header
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			list = append(list, cedelivery.Header{Name: name, Value: value})
		}
	}
	return list
}
