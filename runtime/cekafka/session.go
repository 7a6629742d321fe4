package cekafka

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// session implements [cedelivery.Session]. It usually has one member throughout.
//
// A franz-go client never accepts a topic that was deleted and made again. So
// when that happens to any of the consumer's topics, its member leaves the group
// and a new one joins.
type session struct {
	*transport
	feed *cedelivery.Feed
	// member is nil while one has left and the next has not joined.
	member atomic.Pointer[member]
}

func (s *session) Fetch(ctx context.Context) error {
	for {
		m := s.member.Load()
		if err := m.fetch(ctx); err != nil || ctx.Err() != nil {
			return err
		}
		s.feed.Policy().Logger.WarnContext(ctx, "one of the consumer's topics was deleted, so it starts afresh",
			"error", context.Cause(m.current))
		m.stopHandling(s.feed.Policy().DrainTimeout, m.owned())
		s.member.Store(nil)
		leaveCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		_ = m.leave(leaveCtx) // The commit for a deleted topic is bound to fail.
		cancel()
		if err := s.rejoin(ctx); err != nil {
			return err
		}
	}
}

// rejoin tries until it succeeds, is refused for good, or ctx ends.
func (s *session) rejoin(ctx context.Context) error {
	m, err := backoff.Retry(ctx, func() (*member, error) {
		m, err := s.join(ctx, s.feed)
		s.feed.Report("starting afresh", err)
		if isRefusal(err) {
			err = backoff.Permanent(err)
		}
		return m, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(0))
	s.member.Store(m)
	return err
}

func (s *session) Commit(ctx context.Context) error {
	m := s.member.Load()
	if m == nil {
		return nil
	}
	// A commit that crosses a rebalance is refused, which is no trouble worth reporting.
	return retryBriefly(ctx, crossedRebalance, func() error { return m.commit(ctx) })
}

func (s *session) Ping(ctx context.Context) error {
	if m := s.member.Load(); m != nil {
		return m.ping(ctx)
	}
	return nil // Meanwhile rejoin reports its own trouble.
}

func (s *session) Close(ctx context.Context) error {
	if m := s.member.Load(); m != nil {
		return m.leave(ctx)
	}
	return nil
}

func crossedRebalance(err error) bool {
	return isAny(err, kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.StaleMemberEpoch)
}

// isRefusal reports whether the cluster has turned the consumer away for good.
func isRefusal(err error) bool {
	return isAny(err, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.SaslAuthenticationFailed,
		kerr.FencedInstanceID, kerr.InvalidGroupID, kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol)
}

func isAny(err error, targets ...error) bool {
	return err != nil && slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func isRebalancing(err error) bool { return errors.Is(err, kerr.RebalanceInProgress) }
