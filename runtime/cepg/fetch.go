package cepg

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// wanted is what a member has still to fetch, at one moment.
type wanted struct {
	claims     [partitionCount]*claim
	partitions []int
	cursors    cursors
	inherited  []int64
	heldResent []int64
}

func (m *member) wanted() *wanted {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := &wanted{}
	for number, c := range m.claims {
		if w.cursors[number] = notRead; c == nil || c.draining {
			continue
		}
		w.claims[number], w.cursors[number] = c, c.read
		w.partitions = append(w.partitions, number)
		w.inherited = append(w.inherited, c.inherited...)
		w.heldResent = slices.AppendSeq(w.heldResent, maps.Keys(c.resent))
	}
	return w
}

// fetch adds one batch to the feed. It returns how long to wait before the next call.
func (s *session) fetch(ctx context.Context, m *member) (delay time.Duration, err error) {
	w := m.wanted()
	if len(w.partitions) == 0 {
		return coordinateInterval, nil
	}
	// This comes before the wait for room, so that the server works while the handlers do.
	if s.log.head <= w.cursors.lowest() {
		if err := s.log.advance(ctx); err != nil {
			return 0, err
		}
	}
	if s.log.head <= w.cursors.lowest() && len(w.inherited) == 0 && !s.hasResent {
		return s.log.pollDelay(), nil
	}

	roomCtx, cancel := context.WithTimeout(ctx, coordinateInterval)
	defer cancel()
	room, ok := s.feed.Room(roomCtx)
	limit := cedelivery.Load{Events: min(room.Events, batchLimit.Events), Bytes: min(room.Bytes, batchLimit.Bytes)}
	switch {
	case !ok:
		return 0, nil
	case len(w.inherited) > 0:
		return 0, s.fetchInherited(ctx, m, w, limit)
	case s.hasResent:
		return 0, s.fetchResent(ctx, m, w, limit)
	}
	entries, through, err := s.log.read(ctx, &w.cursors, limit)
	if err != nil {
		return 0, err
	}
	m.deliver(w, entries, func(c *claim) { c.read = max(c.read, through) })
	if through == s.log.head && s.log.complete {
		return minPollDelay, nil // Waiting lets the next batch grow, which costs the server less.
	}
	return 0, nil
}

var selectInherited = withinBytes(entryColumns,
	`SELECT *, position AS place FROM cloudevents.events WHERE topic = $2 AND position = ANY ($3::text::bigint[])`)

// fetchInherited fetches the events that earlier owners left unfinished, which come before all others.
func (s *session) fetchInherited(ctx context.Context, m *member, w *wanted, limit cedelivery.Load) error {
	slices.Sort(w.inherited)
	positions := w.inherited[:min(len(w.inherited), limit.Events)]
	entries, err := s.db.readEntries(ctx, len(positions), selectInherited, limit.Bytes, s.cfg.Topic, array(positions))
	if err != nil {
		return err
	}
	through := positions[len(positions)-1]
	if len(entries) > 0 {
		through = entries[len(entries)-1].position
	}
	m.deliver(w, entries, func(c *claim) {
		for ; len(c.inherited) > 0 && c.inherited[0] <= through; c.inherited = c.inherited[1:] {
			byPosition := func(e entry, position int64) int { return cmp.Compare(e.position, position) }
			if _, found := slices.BinarySearchFunc(entries, c.inherited[0], byPosition); !found {
				c.finish(c.inherited[0]) // Someone has deleted the row by hand.
			}
		}
	})
	return nil
}

var selectResent = withinBytes(entryColumns, `
	SELECT *, -number AS position, number AS place FROM cloudevents.resent
	WHERE group_id = $2 AND partition = ANY ($3::text::smallint[]) AND number NOT IN (SELECT unnest($4::text::bigint[]))
	ORDER BY number LIMIT $5`)

func (s *session) fetchResent(ctx context.Context, m *member, w *wanted, limit cedelivery.Load) error {
	entries, err := s.db.readEntries(ctx, 0, selectResent, limit.Bytes, s.group, array(w.partitions), array(w.heldResent), limit.Events)
	if err != nil {
		return err
	}
	s.hasResent = len(entries) > 0
	m.deliver(w, entries, func(*claim) {})
	return nil
}

// heldOverhead is roughly the memory that a fetched event takes beyond its row.
const heldOverhead = 500

// deliver passes entries to the consumer. It calls advance for each claim of w, at
// the moment when the entries count as unfinished, so that no checkpoint skips them.
func (m *member) deliver(w *wanted, entries []entry, advance func(*claim)) {
	messages := make([]*message, len(entries))
	for i := range entries {
		e := &entries[i]
		msg := &message{claim: w.claims[e.partition], position: e.position}
		d := &msg.delivery
		d.Message, d.Size = msg, e.size()+heldOverhead
		if d.Event, d.Err = e.event(); d.Event != nil {
			d.Key = d.Event.PartitionKey()
		}
		messages[i] = msg
	}

	m.mu.Lock()
	for _, msg := range messages {
		msg.delivery.Retry = cedelivery.RetryState(msg.claim.retries[msg.position])
		if msg.position < 0 {
			msg.claim.resent[-msg.position] = false
		} else {
			msg.claim.unfinished[msg.position] = struct{}{}
		}
	}
	for _, number := range w.partitions {
		advance(w.claims[number])
	}
	m.mu.Unlock()

	for _, msg := range messages {
		msg.claim.partition.Add(&msg.delivery)
	}
}
