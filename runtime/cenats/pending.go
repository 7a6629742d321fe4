package cenats

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// What a client can tell a durable about a message.
var (
	bodyAck        = []byte("+ACK")
	bodyNak        = []byte("-NAK")
	bodyInProgress = []byte("+WPI")
)

// pending tracks the messages of one durable, from their delivery until the
// server has confirmed their acknowledgement.
type pending struct {
	js   jetstream.JetStream
	conn *nats.Conn
	// resentFrom is set if the messages are resent letters. What finishes one of
	// those is its deletion, so a crash cannot leave it acknowledged but still stored.
	resentFrom *letterStream

	mu sync.Mutex
	// held has the reply subjects of the messages that are not acknowledged yet.
	held map[position]string
	// finished has the positions in unconfirmed, and those of a commit under way.
	finished    map[position]struct{}
	unconfirmed []acknowledgement

	// These belong to commit. Acknowledgements can only have been lost if the
	// connection was, or if a commit has failed.
	reconnects uint64
	mustRepeat bool
}

type acknowledgement struct {
	position
	reply  string
	resent *resentLetter // Nil for the stream's own events.
}

// resentLetter is how far the deletion of a finished letter has got.
type resentLetter struct {
	// toDelete has the sequences of the letter and its parts.
	toDelete []uint64
	// checked is true once it is known that those still belong to the letter.
	checked bool
}

func newPending(js jetstream.JetStream) *pending {
	return &pending{
		js: js, conn: js.Conn(), reconnects: js.Conn().Stats().Reconnects,
		held: map[position]string{}, finished: map[position]struct{}{},
	}
}

// hold takes charge of a message. It returns false if this process has it already.
func (p *pending) hold(at position, reply string) bool {
	p.mu.Lock()
	_, isHeld := p.held[at]
	_, isFinished := p.finished[at]
	if !isFinished {
		p.held[at] = reply
	}
	p.mu.Unlock()
	if isFinished && p.resentFrom == nil {
		p.send(reply, bodyAck)
	}
	return !isHeld && !isFinished
}

// heldAbove counts the held messages after a sequence.
func (p *pending) heldAbove(sequence uint64) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for at := range p.held {
		if at.sequence > sequence {
			count++
		}
	}
	return count
}

// send ignores errors. The server delivers a message again if it hears nothing,
// and commit finds out whether acknowledgements have arrived.
func (p *pending) send(reply string, body []byte) { _ = p.conn.Publish(reply, body) }

func (p *pending) acknowledge(ack acknowledgement) {
	if p.resentFrom == nil {
		p.send(ack.reply, bodyAck)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.held, ack.position)
	p.finished[ack.position] = struct{}{}
	p.unconfirmed = append(p.unconfirmed, ack)
}

// commit returns nil once the server has stored the acknowledgements so far.
func (p *pending) commit(ctx context.Context) error {
	p.mu.Lock()
	acks := p.unconfirmed // Until this returns, others only append.
	p.mu.Unlock()
	if len(acks) == 0 {
		return nil
	}
	err := p.confirm(ctx, acks)
	if p.mustRepeat = err != nil; p.mustRepeat {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, ack := range acks {
		delete(p.finished, ack.position)
	}
	p.unconfirmed = slices.Delete(p.unconfirmed, 0, len(acks))
	return nil
}

func (p *pending) confirm(ctx context.Context, acks []acknowledgement) error {
	if !p.conn.IsConnected() {
		return errDisconnected
	}
	if p.resentFrom != nil {
		return p.deleteResent(ctx, acks)
	}
	if now := p.conn.Stats().Reconnects; p.mustRepeat || now != p.reconnects {
		p.reconnects = now
		for _, ack := range acks {
			p.send(ack.reply, bodyAck)
		}
	}
	if err := p.request(ctx, acks[len(acks)-1].reply, bodyAck); err != nil {
		return err
	}
	if p.conn.Stats().Reconnects != p.reconnects {
		return errDisconnected
	}
	return nil
}

// deleteResent carries on where an earlier commit was interrupted.
func (p *pending) deleteResent(ctx context.Context, acks []acknowledgement) error {
	return inParallel(ctx, len(acks), func(ctx context.Context, i int) error {
		letter := acks[i].resent
		if !letter.checked {
			stillStored, err := p.resentFrom.has(ctx, acks[i].position)
			if err != nil {
				return err
			}
			if letter.checked = true; !stillStored {
				letter.toDelete = nil
			}
		}
		if len(letter.toDelete) == 0 {
			return nil
		}
		if err := p.resentFrom.delete(ctx, letter.toDelete...); err != nil {
			return err
		}
		letter.toDelete = nil
		p.send(acks[i].reply, bodyAck)
		return nil
	})
}

// request waits for the durable's answer. A durable works through what it is told
// in order, so the answer covers everything that was sent before.
func (p *pending) request(ctx context.Context, reply string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	if _, err := p.conn.RequestWithContext(ctx, reply, body); err != nil {
		return fmt.Errorf("the durable does not confirm: %w", explainSilence(p.js, err))
	}
	return nil
}

// heldInOrder returns the reply subjects of the held messages, oldest first.
func (p *pending) heldInOrder() []string {
	p.mu.Lock()
	held := maps.Clone(p.held)
	p.mu.Unlock()
	replies := make([]string, 0, len(held))
	for _, at := range slices.SortedFunc(maps.Keys(held), bySequence) {
		replies = append(replies, held[at])
	}
	return replies
}

func bySequence(a, b position) int { return cmp.Compare(a.sequence, b.sequence) }

// keepAlive stops the server from delivering the held messages again for another AckWait.
func (p *pending) keepAlive() {
	if !p.conn.IsConnected() {
		return // The reconnect buffer is better spent on acknowledgements.
	}
	for _, reply := range p.heldInOrder() {
		p.send(reply, bodyInProgress)
	}
}

// handBack has the held messages delivered again at once, oldest first. If it
// fails, the server delivers them after their AckWait.
func (p *pending) handBack(ctx context.Context) error {
	replies := p.heldInOrder()
	if len(replies) == 0 {
		return nil
	}
	if !p.conn.IsConnected() {
		return errDisconnected
	}
	last := len(replies) - 1
	for _, reply := range replies[:last] {
		p.send(reply, bodyNak)
	}
	return p.request(ctx, replies[last], bodyNak)
}

// forgetHeld leaves the held messages to the durable's next reader.
func (p *pending) forgetHeld() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.held)
}
