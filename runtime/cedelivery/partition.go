package cedelivery

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
)

// cancelGrace is how long a cancelled handler has to return before it is left behind.
const cancelGrace = time.Second

// Partition is a set of messages that a process owns, and can lose, together:
// a Kafka partition, say, or a JetStream durable.
type Partition struct {
	feed *Feed
	// ctx is the parent of the handlers' contexts.
	ctx    context.Context
	cancel context.CancelFunc
	// revoking is closed when Revoke begins, while running calls may still finish.
	revoking chan struct{}
	claimed  time.Duration // On the feed's clock.
	deadline atomic.Pointer[time.Time]

	// These are guarded by the feed's lock.
	revoked       bool
	interruptions int
}

// Claim returns a partition that lasts until it is revoked or the consumer stops.
// The argument is what its last owner stored of [Partition.Interruptions], or 0.
func (f *Feed) Claim(interruptions int) *Partition {
	p := &Partition{feed: f, revoking: make(chan struct{}), claimed: f.clock(), interruptions: interruptions}
	p.ctx, p.cancel = context.WithCancel(f.base)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopped {
		p.beginRevoking()
		p.cancel()
	} else {
		f.partitions[p] = struct{}{}
	}
	return p
}

// Interruptions is a crash counter that a transport stores for the partition's
// next owner. It already includes this process, because a process that crashes
// cannot count itself afterwards. It is how the consumer notices a crash loop on
// a broker that does not count deliveries.
//
// Such a transport stores the number durably before it adds the first message,
// and again at the next commit when it has changed. It stores 0 when it gives the
// partition up cleanly.
func (p *Partition) Interruptions() int {
	p.feed.mu.Lock()
	defer p.feed.mu.Unlock()
	return p.interruptions + 1
}

// SetDeadline is for a partition that is held by a lease. No handler call starts
// after the deadline, unless it is moved again. A process that was frozen would
// otherwise go on calling its handler until the transport noticed, and revoked it.
func (p *Partition) SetDeadline(deadline time.Time) { p.deadline.Store(&deadline) }

// awaitDeadline waits while the deadline has passed. If the partition is revoked
// meanwhile, it cancels the partition's context.
func (p *Partition) awaitDeadline() {
	for deadline := p.deadline.Load(); deadline != nil && time.Until(*deadline) <= 0; deadline = p.deadline.Load() {
		select {
		case <-p.revoking:
			p.cancel()
			return
		case <-time.After(watchInterval):
		}
	}
}

// Add takes messages in the broker's order. It never waits. A revoked partition
// drops them, unacknowledged.
func (p *Partition) Add(deliveries ...*Delivery) {
	f := p.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if p.revoked {
		return
	}
	for _, d := range deliveries {
		d.partition = p
		f.admit(d)
	}
	f.dispatch()
}

func (p *Partition) beginRevoking() {
	if !p.revoked {
		p.revoked = true
		close(p.revoking)
	}
}

// Revoke drops the messages of some partitions, unacknowledged. Running calls
// may finish, and be acknowledged, until the timeout. Then they are cancelled,
// and Revoke returns [ErrDrainTimeout] about a second later at most. A timeout
// of 0 is for partitions that already have another owner.
//
// Afterwards the transport commits, and hands the partitions over.
func (f *Feed) Revoke(timeout time.Duration, partitions ...*Partition) error {
	f.mu.Lock()
	for _, p := range partitions {
		p.beginRevoking()
	}
	f.dropRevoked()
	f.dispatch()
	f.mu.Unlock()

	concerned := func(j *job) bool { return slices.Contains(partitions, j.delivery.partition) }
	quiet := func() bool { return !slices.ContainsFunc(f.running, concerned) }
	inTime := f.awaitFor(f.base, timeout, quiet)
	for _, p := range partitions {
		p.cancel()
	}
	for !f.awaitFor(f.base, cancelGrace, quiet) {
		f.abandonCalls(concerned)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range partitions {
		delete(f.partitions, p)
	}
	if !inTime {
		return ErrDrainTimeout
	}
	return nil
}
