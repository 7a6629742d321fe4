package cepg

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// progress is a row of the table partitions, as the SQL functions balance and checkpoint pass it.
type progress struct {
	Partition     int                   `json:"partition"`
	Position      int64                 `json:"position"`
	Pending       []int64               `json:"pending"`
	Retries       map[int64]storedRetry `json:"retries"`
	Interruptions int                   `json:"interruptions"`

	FinishedResent []int64 `json:"finished_resent"`
	Release        bool    `json:"release"`
}

// storedRetry is a [cedelivery.RetryState] under names that never change.
type storedRetry struct {
	Attempts  int       `json:"attempts,omitzero"`
	Failures  int       `json:"failures,omitzero"`
	NotBefore time.Time `json:"not_before,omitzero"`
	Requested bool      `json:"requested,omitzero"`
	Outage    bool      `json:"outage,omitzero"`
	Crashes   int       `json:"crashes,omitzero"`
}

func (p *progress) equal(q *progress) bool {
	return q != nil && p.Position == q.Position && p.Interruptions == q.Interruptions && p.Release == q.Release &&
		slices.Equal(p.Pending, q.Pending) && maps.Equal(p.Retries, q.Retries) && slices.Equal(p.FinishedResent, q.FinishedResent)
}

// claim is a partition that a member owns. The member's lock guards it.
type claim struct {
	member    *member
	number    int
	partition *cedelivery.Partition

	// read is how far the log has been read for this partition.
	read int64
	// reached is the highest position that is acknowledged or has a retry state.
	reached int64
	// unfinished has the positions up to read that are not acknowledged.
	unfinished map[int64]struct{}
	// inherited is those of them that an earlier owner left, and that are not fetched yet.
	inherited []int64
	retries   map[int64]storedRetry
	// resent has the numbers of the fetched resent letters that are still in their table.
	// A value is true once the letter is acknowledged.
	resent map[int64]bool

	// stored is the progress that the database is known to have, or nil.
	stored *progress
	// draining is set when the partition is to be given up, and drained when no handler runs for it.
	draining, drained bool
}

func newClaim(m *member, stored progress) *claim {
	c := &claim{
		member: m, number: stored.Partition, partition: m.session.feed.Claim(stored.Interruptions - 1),
		read: stored.Position, reached: stored.Position, inherited: slices.Clone(stored.Pending),
		unfinished: map[int64]struct{}{}, retries: map[int64]storedRetry{}, resent: map[int64]bool{},
		stored: &stored,
	}
	maps.Copy(c.retries, stored.Retries)
	for _, position := range stored.Pending {
		c.unfinished[position] = struct{}{}
	}
	return c
}

// progress returns what the next owner has to know. Only events that later ones have
// overtaken are listed as pending, so the row stays small however much is fetched.
func (c *claim) progress() *progress {
	p := &progress{Partition: c.number, Retries: maps.Clone(c.retries), Release: c.drained}
	untouched := int64(math.MaxInt64)
	for position := range c.unfinished {
		if position <= c.reached {
			p.Pending = append(p.Pending, position)
		} else {
			untouched = min(untouched, position)
		}
	}
	p.Position = min(c.read, untouched-1)
	slices.Sort(p.Pending)
	for number, finished := range c.resent {
		if finished {
			p.FinishedResent = append(p.FinishedResent, number)
		}
	}
	if !c.drained {
		p.Interruptions = c.partition.Interruptions()
	}
	return p
}

// message is one fetched event.
type message struct {
	claim    *claim
	position int64
	delivery cedelivery.Delivery
}

func (m *message) Acknowledge() {
	m.claim.member.mu.Lock()
	defer m.claim.member.mu.Unlock()
	m.claim.finish(m.position)
}

func (c *claim) finish(position int64) {
	delete(c.retries, position)
	if position < 0 {
		c.resent[-position] = true
		return
	}
	delete(c.unfinished, position)
	c.reached = max(c.reached, position)
}

func (m *message) SaveRetry(state cedelivery.RetryState) {
	c := m.claim
	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	state.NotBefore = state.NotBefore.UTC()
	c.retries[m.position] = storedRetry(state)
	c.reached = max(c.reached, m.position)
}

// storeLetter copies an event to the dead letters, unless its partition has another owner.
// A second copy of one delivery, after a crash or a lost reply, updates the first.
const storeLetter = `
	INSERT INTO cloudevents.dead_letters (group_id, position, failed_at, attempts, cause, origin, ` + eventColumns + `)
	SELECT $1::bigint, $2::bigint, $3::timestamptz, $4::integer, $5::text, failed.* FROM (
		SELECT $6::text, ` + eventColumns + ` FROM cloudevents.events WHERE topic = $7 AND position = $2::bigint
		UNION ALL
		SELECT origin, ` + eventColumns + ` FROM cloudevents.resent WHERE group_id = $1::bigint AND number = -$2::bigint
	) failed
	WHERE EXISTS (
		SELECT FROM cloudevents.partitions p JOIN cloudevents.members m ON m.member = p.owner
		WHERE p.group_id = $1::bigint AND p.partition = failed.partition AND m.member = $8::text::uuid AND m.server = cloudevents.server())
	ON CONFLICT (group_id, position) DO UPDATE SET failed_at = excluded.failed_at, attempts = excluded.attempts, cause = excluded.cause
	RETURNING true`

func (m *message) StoreDeadLetter(ctx context.Context, letter cedelivery.DeadLetter) error {
	s := m.claim.member.session
	var stored bool
	err := s.db.query(ctx, into(&stored), storeLetter, s.group, m.position, letter.Time, letter.Attempts, quote(letter.Cause),
		origin(s.cfg.Topic, m.claim.number, m.position), s.cfg.Topic, m.claim.member.id)
	if err == nil && !stored {
		return errors.New("this process has lost its lease, or the event's row was deleted")
	}
	return err
}
