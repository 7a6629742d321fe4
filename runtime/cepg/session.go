package cepg

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

const (
	// coordinateInterval is how often a session looks at the rest of its group.
	coordinateInterval = 200 * time.Millisecond
	trimInterval       = time.Second
	retryInterval      = 200 * time.Millisecond
)

// session is one run of a consumer.
//
// It is a member of its group only while the group has work, and for one lease
// after that. The rest of the time it has no lease to renew, and only reads.
type session struct {
	*transport
	feed   *cedelivery.Feed
	group  int64
	member atomic.Pointer[member]

	// These belong to Fetch.
	log                  *topicLog
	coordinated, trimmed time.Time
	// busy is when the group last had work.
	busy      time.Time
	hasResent bool
}

func (s *session) Fetch(ctx context.Context) error {
	s.busy = time.Now()
	for ctx.Err() == nil {
		delay, err := s.step(ctx)
		if errors.Is(err, ErrNoSuchConsumer) || errors.Is(err, ErrSchemaTooNew) {
			return err
		}
		s.report(ctx, "fetching", err)
		if err != nil {
			delay, s.coordinated = retryInterval, time.Time{}
		}
		if delay > 0 {
			sleep(ctx, delay)
		}
	}
	return nil
}

// report leaves out the errors that stopping the consumer causes.
func (s *session) report(ctx context.Context, activity string, err error) {
	if ctx.Err() == nil {
		s.feed.Report(activity, err)
	}
}

// step does what is due, and returns how long to wait before the next step.
func (s *session) step(ctx context.Context) (delay time.Duration, err error) {
	if time.Since(s.coordinated) >= coordinateInterval {
		if err := s.coordinate(ctx); err != nil {
			return 0, err
		}
		s.coordinated = time.Now()
	}
	if time.Since(s.trimmed) >= trimInterval {
		// A failure to trim is no reason to stop handling events.
		more, err := s.log.trim(ctx)
		s.report(ctx, "trimming", err)
		if !more {
			s.trimmed = time.Now()
		}
	}

	if m := s.member.Load(); m != nil {
		return s.fetch(ctx, m)
	}
	head := s.log.head
	if err := s.log.advance(ctx); err != nil || s.log.head == head {
		return s.log.pollDelay(), err
	}
	s.coordinated = time.Time{}
	return 0, nil
}

// coordinate joins or leaves the group, and keeps the member's share of the partitions.
func (s *session) coordinate(ctx context.Context) error {
	hasWork, err := s.survey(ctx)
	if err != nil {
		return err
	}
	if hasWork || s.log.grew.After(s.busy) {
		s.busy = time.Now()
	}
	idle := time.Since(s.busy) > s.cfg.Lease

	if m := s.member.Load(); m != nil && (idle || m.hasEnded()) {
		if err := m.leave(ctx); err != nil {
			return err
		}
		s.member.Store(nil)
		s.feed.StandBy(false)
	}
	if idle {
		return nil
	}
	return s.onLeaseConnection(ctx, func(ctx context.Context, q querier) error {
		m := s.member.Load()
		if m == nil {
			if m, err = s.join(ctx, q); err != nil {
				return err
			}
			s.member.Store(m)
			s.log.head = 0 // It may be from before a restart, in which the log lost its end.
		}
		return m.balance(ctx, q)
	})
}

// survey reports whether the group has any event left to finish.
func (s *session) survey(ctx context.Context) (hasWork bool, err error) {
	var exists, behind bool
	err = s.onLeaseConnection(ctx, func(ctx context.Context, q querier) error {
		if err := s.db.recheckSchema(ctx, q); err != nil {
			return err
		}
		return queryAlone(ctx, q, into(&exists, &behind, &s.hasResent), `
			SELECT count(*) > 0, coalesce(bool_or(pending <> '{}') OR min(position) < cloudevents.head($2), false),
				EXISTS (SELECT FROM cloudevents.resent WHERE group_id = $1)
			FROM cloudevents.partitions WHERE group_id = $1`, s.group, s.cfg.Topic)
	})
	if err == nil && !exists {
		err = fmt.Errorf("%w: it was deleted while this consumer ran", ErrNoSuchConsumer)
	}
	return behind || s.hasResent, err
}

// onLeaseConnection runs statements that have begun to their end, even if ctx is
// cancelled: that would close the connection, which other consumers share. They
// get half a lease, so that there is time to renew it on a new connection.
func (s *session) onLeaseConnection(ctx context.Context, do func(context.Context, querier) error) error {
	waitCtx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	return s.db.explain(s.db.leases.use(waitCtx, func(q querier) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(max(s.cfg.Lease/2, 2*time.Second), cleanupTimeout))
		defer cancel()
		return do(ctx, q)
	}))
}

// Commit also renews the lease, because it goes on while the consumer drains.
func (s *session) Commit(ctx context.Context) error {
	m := s.member.Load()
	if m == nil || m.hasEnded() {
		return nil
	}
	return s.onLeaseConnection(ctx, m.checkpoint)
}

func (s *session) Ping(ctx context.Context) error {
	return s.onLeaseConnection(ctx, func(ctx context.Context, q querier) error {
		_, err := q.exec(ctx, `SELECT 1`)
		return err
	})
}

func (s *session) Close(ctx context.Context) error {
	defer s.db.leases.close()
	if m := s.member.Load(); m != nil {
		return m.leave(ctx)
	}
	return nil
}
