package cekafka

import (
	"maps"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

type partitionID struct {
	topic  string
	number int32
}

// partition tracks which records of an assigned partition are acknowledged. Only
// records that were read can be pending, so gaps in the offsets do no harm.
type partition struct {
	partitionID
	member *member
	claim  *cedelivery.Partition
	stored storedProgress // Guarded by the member's commit lock.

	mu          sync.Mutex
	next        kgo.EpochOffset // Just past the last record that was read.
	first, last *message        // The unacknowledged records, in order.
	inherited   progress        // From the previous owner, less what has been read since.
	changed     bool            // Since the last checkpoint.
	// rewinds counts the times that the broker turned out to have lost records.
	rewinds int
	// started is set before the first record goes to the consumer, and released
	// when the partition is given up in good order.
	started, released bool
}

// admit notes that the record of m was read, and reports whether it has to be
// handled. If so, m is pending until it is acknowledged. It needs the lock.
func (p *partition) admit(m *message, isControl bool) bool {
	offset := m.at.Offset
	if offset < p.next.Offset {
		// The log was cut or made anew, so nothing that is known of it still holds.
		for p.first != nil {
			p.unlink(p.first)
		}
		p.forgetInherited()
	} else if m.at.Epoch > p.inherited.Epoch && len(p.inherited.Acknowledged)+len(p.inherited.Retries) > 0 {
		p.forgetInherited()
	}
	p.next, p.changed = kgo.EpochOffset{Epoch: m.at.Epoch, Offset: offset + 1}, true
	p.inherited.Acknowledged = p.inherited.Acknowledged.from(offset)
	if isControl || p.inherited.Acknowledged.contains(offset) {
		return false
	}
	if state, ok := p.inherited.Retries[offset]; ok {
		delete(p.inherited.Retries, offset)
		m.saved, m.Retry = new(state), state.restore()
	}
	if m.before = p.last; p.last == nil {
		p.first = m
	} else {
		p.last.after = m
	}
	p.last = m
	return true
}

func (p *partition) forgetInherited() {
	p.inherited.Acknowledged, p.inherited.Retries = nil, nil
	p.rewinds++
}

// unlink takes m out of the pending records, if it is among them. It needs the lock.
func (p *partition) unlink(m *message) {
	if m.before == nil && p.first != m {
		return
	}
	if m.before == nil {
		p.first = m.after
	} else {
		m.before.after = m.after
	}
	if m.after == nil {
		p.last = m.before
	} else {
		m.after.before = m.before
	}
	m.before, m.after, p.changed = nil, nil, true
}

// start reports whether this is the first call.
func (p *partition) start() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := !p.started
	p.started = true
	return first
}

func (p *partition) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.released = true
}

// interruptions returns the number of crashes in a row that the next owner should see.
func (p *partition) interruptions() int {
	ifThisOwnerCrashes := p.claim.Interruptions()
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.started:
		return ifThisOwnerCrashes - 1 // A crash now would not be this partition's doing.
	case p.released:
		return 0
	default:
		return ifThisOwnerCrashes
	}
}

// checkpoint is a partition's state at one moment.
type checkpoint struct {
	progress
	at      kgo.EpochOffset
	rewinds int
}

// checkpoint returns what to commit. Unless force is true, it returns false if
// nothing has changed since the last call.
func (p *partition) checkpoint(force bool) (checkpoint, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.changed && !force {
		return checkpoint{}, false
	}
	p.changed = false
	c := checkpoint{at: p.next, rewinds: p.rewinds}
	if p.first != nil {
		c.at = p.first.at
	}
	c.progress = progress{Offset: c.at.Offset, Epoch: max(p.next.Epoch, p.inherited.Epoch), Retries: retryStates{}}
	maps.DeleteFunc(p.inherited.Retries, func(offset int64, _ retryState) bool { return offset < p.next.Offset })
	maps.Copy(c.Retries, p.inherited.Retries)
	for m := p.first; m != nil; m = m.after {
		nextPending := p.next.Offset
		if m.after != nil {
			nextPending = m.after.at.Offset
		}
		c.Acknowledged = c.Acknowledged.add(m.at.Offset+1, nextPending)
		if m.saved != nil {
			c.Retries[m.at.Offset] = *m.saved
		}
	}
	for _, s := range p.inherited.Acknowledged {
		c.Acknowledged = c.Acknowledged.add(max(s.start, p.next.Offset), s.end)
	}
	return c, true
}
