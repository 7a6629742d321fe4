package cepg

import (
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// member is one stay of a session in its group: a lease, and the partitions that
// it owns under that lease. Its statements run on the lease connection, and so
// one at a time.
type member struct {
	session *session
	id      string
	epoch   int64 // Guarded by the lease connection.

	mu     sync.Mutex
	claims [partitionCount]*claim
	// renewed is when the last successful renewal was sent. The server counts the
	// lease from when that arrived, so it ends there later than here.
	renewed time.Time
	expiry  *time.Timer
	ended   bool
	// revoking counts the calls of Revoke that have not returned.
	revoking sync.WaitGroup
}

// join adds a member to the session's group.
func (s *session) join(ctx context.Context, q querier) (*member, error) {
	m := &member{session: s, id: uuid.NewString(), renewed: time.Now()}
	_, err := q.exec(ctx, `
		INSERT INTO cloudevents.members (member, group_id, server, expires_at)
		VALUES ($1::text::uuid, $2, cloudevents.name_server(), clock_timestamp() + $3::text::interval)`, m.id, s.group, interval(s.cfg.Lease))
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expiry = time.AfterFunc(time.Until(m.deadline()), func() { m.lose("it could not be renewed in time") })
	return m, nil
}

func (m *member) deadline() time.Time { return m.renewed.Add(m.session.cfg.Lease) }

func (m *member) hasEnded() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ended
}

// lose stops all work at once, because other processes may now be doing it.
func (m *member) lose(reason string) {
	if m.end() {
		m.session.feed.Policy().Logger.Warn("the consumer has lost its lease, and will join its group again; "+
			"events that it had not committed are delivered again", slog.String("reason", reason))
	}
}

// end revokes every partition without waiting. It reports whether it is the first call.
func (m *member) end() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ended {
		return false
	}
	m.ended = true
	m.expiry.Stop()
	var owned []*claim
	for _, c := range m.claims {
		if c != nil {
			owned = append(owned, c)
		}
	}
	m.giveUp(0, owned)
	return true
}

// giveUp revokes partitions in the background. The next checkpoint after that
// releases them. It needs the member's lock.
func (m *member) giveUp(timeout time.Duration, claims []*claim) {
	partitions := make([]*cedelivery.Partition, len(claims))
	for i, c := range claims {
		c.draining, partitions[i] = true, c.partition
	}
	m.revoking.Go(func() {
		_ = m.session.feed.Revoke(timeout, partitions...) // A cancelled call's event stays unfinished.
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, c := range claims {
			c.drained = true
		}
	})
}

// balance takes or gives up partitions until the member has its share.
func (m *member) balance(ctx context.Context, q querier) error {
	var known []int
	m.mu.Lock()
	for number, c := range m.claims {
		if c != nil {
			known = append(known, number)
		}
	}
	m.mu.Unlock()

	var share sql.NullInt64
	var text string
	m.epoch++
	err := queryAlone(ctx, q, into(&share, &text),
		`SELECT share, owned::text FROM cloudevents.balance($1::text::uuid, $2, $3::text::smallint[])`, m.id, m.epoch, array(known))
	if err != nil {
		return err
	}
	if !share.Valid {
		m.lose(leaseRefused)
		return nil
	}
	var gained []progress
	if err := json.Unmarshal([]byte(text), &gained); err != nil {
		return err
	}
	m.session.feed.StandBy(share.Int64 == 0)
	m.adopt(gained, int(share.Int64))
	return nil
}

const leaseRefused = "the database has restarted, or another process has taken over"

func (m *member) adopt(gained []progress, share int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ended {
		return
	}
	for _, stored := range gained {
		c := newClaim(m, stored)
		c.partition.SetDeadline(m.deadline())
		m.claims[c.number] = c
	}
	// Each partition drains by itself, so that one slow handler holds up no other.
	kept := 0
	for _, c := range m.claims {
		if c == nil || c.draining {
			continue
		}
		if kept++; kept > share {
			m.giveUp(m.session.feed.Policy().DrainTimeout, []*claim{c})
		}
	}
}

// changes returns the progress that the database lacks, and whether the lease needs renewing.
func (m *member) changes() (changed []*progress, renew bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.claims {
		if c == nil {
			continue
		}
		if p := c.progress(); !p.equal(c.stored) {
			changed = append(changed, p)
			c.stored = nil // After an error, the database may have either.
		}
	}
	return changed, time.Since(m.renewed) > m.session.cfg.Lease/5
}

// checkpoint stores the member's progress, releases its drained partitions and renews its lease.
func (m *member) checkpoint(ctx context.Context, q querier) error {
	changed, renew := m.changes()
	if len(changed) == 0 && !renew {
		return nil
	}
	text, err := json.Marshal(changed)
	if err != nil {
		return err
	}
	var held bool
	sent := time.Now()
	m.epoch++
	err = queryAlone(ctx, q, into(&held), `SELECT cloudevents.checkpoint($1::text::uuid, $2, $3::text::interval, $4::text::jsonb)`,
		m.id, m.epoch, interval(m.session.cfg.Lease), string(text))
	if err != nil {
		return err
	}
	if !held {
		m.lose(leaseRefused)
		return nil
	}
	m.noteCheckpoint(sent, changed)
	return nil
}

func (m *member) noteCheckpoint(sent time.Time, stored []*progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range stored {
		c := m.claims[p.Partition]
		for _, number := range p.FinishedResent {
			delete(c.resent, number)
		}
		c.stored, p.FinishedResent = p, nil
		if p.Release {
			m.claims[p.Partition] = nil
		}
	}
	if m.ended {
		return
	}
	m.renewed = sent
	m.expiry.Reset(time.Until(m.deadline()))
	for _, c := range m.claims {
		if c != nil {
			c.partition.SetDeadline(m.deadline())
		}
	}
}

// leave stores what it still can, and frees the member's partitions for others.
func (m *member) leave(ctx context.Context) error {
	m.end()
	m.revoking.Wait()
	return m.session.onLeaseConnection(ctx, func(ctx context.Context, q querier) error {
		if err := m.checkpoint(ctx, q); err != nil {
			return err
		}
		// This process is alive, so it must not count as a crash, even if the checkpoint was refused.
		return queryAlone(ctx, q, nil, `
			WITH released AS (
				UPDATE cloudevents.partitions SET owner = NULL, interruptions = 0 WHERE group_id = $1 AND owner = (
					SELECT member FROM cloudevents.members WHERE member = $2::text::uuid FOR UPDATE)
				RETURNING 1)
			DELETE FROM cloudevents.members WHERE member = $2::text::uuid AND (SELECT count(*) FROM released) >= 0`, m.session.group, m.id)
	})
}
