package cekafka

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

type partitionID struct {
	topic  string
	number int32
}

// partition tracks which records of an assigned partition are settled. Only
// records that were read can be unsettled, so gaps in the offsets do no harm.
type partition struct {
	partitionID
	scope *delivery.Scope

	mu          sync.Mutex
	next        kgo.EpochOffset // Just past the last record that was read.
	first, last *message        // The unsettled records, in order.
	inherited   progress        // From the previous owner, less what has been passed.
	changed     bool            // Since the last commit.
}

// inherit starts the partition at a commit, unless reading has begun.
func (p *partition) inherit(commit progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.first == nil && !p.changed {
		p.inherited, p.next.Offset = commit, commit.offset
	}
}

// admit notes that r was read, and reports whether it has to be handled. If so,
// m stands for it until it is unlinked.
func (p *partition) admit(r *kgo.Record, m *message) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Offset < p.next.Offset {
		// The log was cut or made anew, so nothing that is known of it still holds.
		for p.first != nil {
			p.unlink(p.first)
		}
		p.inherited.settled = nil
	}
	p.next, p.changed = kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset + 1}, true
	if r.LeaderEpoch > p.inherited.epoch {
		p.inherited.settled = nil
	}
	spans := p.inherited.settled
	for len(spans) > 0 && spans[0].end <= r.Offset {
		spans = spans[1:]
	}
	p.inherited.settled = spans
	if r.Attrs.IsControl() || len(spans) > 0 && r.Offset >= spans[0].start {
		return false
	}
	if m.before = p.last; p.last == nil {
		p.first = m
	} else {
		p.last.after = m
	}
	p.last = m
	return true
}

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

// checkpoint returns what to commit, if anything has changed since the last one.
func (p *partition) checkpoint() (at kgo.EpochOffset, metadata string, changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.changed {
		return at, "", false
	}
	p.changed = false
	if at = p.next; p.first != nil {
		at = p.first.at
	}
	state := progress{offset: at.Offset, epoch: max(p.next.Epoch, p.inherited.epoch)}
	add := func(start, end int64) {
		if start < end {
			state.settled = append(state.settled, span{start, end})
		}
	}
	for m := p.first; m != nil; m = m.after {
		if m.after != nil {
			add(m.at.Offset+1, m.after.at.Offset)
		} else {
			add(m.at.Offset+1, p.next.Offset)
		}
	}
	for _, s := range p.inherited.settled {
		add(max(s.start, p.next.Offset), s.end)
	}
	return at, state.metadata(), true
}

// commitFailed has the next checkpoint tried again.
func (p *partition) commitFailed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changed = true
}
