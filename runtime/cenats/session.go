package cenats

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// session is the [cedelivery.Session] for one call of Run.
type session struct {
	*transport
	feed    *cedelivery.Feed
	source  jetstream.Stream
	letters *letterStream
	state   stateStream
	readers []*reader
	lease   *lease // Nil if the consumer is unordered.

	// upkeep renews the lease and the held messages. It goes on through the drain,
	// after Fetch has returned, until stopUpkeep is called.
	upkeep     sync.WaitGroup
	stopUpkeep context.CancelFunc
}

func (t *transport) Open(ctx context.Context, feed *cedelivery.Feed) (cedelivery.Session, error) {
	s := &session{transport: t, feed: feed, stopUpkeep: func() {}}
	conn := t.js.Conn()
	for {
		awaitConnection(ctx, conn, feed.Policy().Logger)
		reconnects := conn.Stats().Reconnects
		err := outlastElection(ctx, t.js, s.open)
		serverWasAway := conn.IsReconnecting() || conn.Stats().Reconnects != reconnects
		if err == nil || ctx.Err() != nil || !serverWasAway {
			return s, err
		}
	}
}

// awaitConnection waits for as long as the client tries to reconnect, as a running consumer does.
func awaitConnection(ctx context.Context, conn *nats.Conn, logger *slog.Logger) {
	const logInterval = 20 * time.Second
	var logged time.Time
	for ; conn.IsReconnecting() && ctx.Err() == nil; pause(ctx, errorPause) {
		if time.Since(logged) >= logInterval {
			logged = time.Now()
			logger.ErrorContext(ctx, "the consumer cannot start until the server is back, and keeps trying")
		}
	}
}

func (s *session) open(ctx context.Context) (err error) {
	if s.source, err = openStream(ctx, s.js, s.cfg.Stream); err != nil {
		return err
	}
	err = s.prepare(ctx)
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrConsumerNotFound) {
		// Another process has just created it, and not all nodes of the cluster know yet.
		return errors.Join(err, errNoLeader)
	}
	return err
}

// prepare checks or creates what the consumer needs beside the source stream.
func (s *session) prepare(ctx context.Context) error {
	// The durable comes first, so that it starts to keep events even if the rest fails.
	events, err := openDurable(ctx, s.js, s.source, s.cfg)
	if err != nil {
		return err
	}
	s.letters, s.state = newLetterStream(s.js, s.cfg, s.source.CachedInfo()), newStateStream(s.js, s.cfg, s.source.CachedInfo())
	// The small stream is created first, since the other may take what room the account has left.
	if err := s.state.findOrCreate(ctx, leaseRecordName); err != nil {
		return err
	}
	resent, err := s.letters.prepare(ctx)
	if err != nil {
		return err
	}
	s.readers = []*reader{s.newReader(events, false), s.newReader(resent, true)}
	for _, r := range s.readers {
		if err := r.retries.sweep(ctx, r.durable.AckFloor.Stream); err != nil {
			return err
		}
	}
	if limit := events.Config.MaxAckPending; limit > 0 {
		s.feed.LimitHeld(limit)
	}
	if !s.cfg.Unordered {
		s.lease = newLease(s.state, s.feed, events.Config.AckWait)
	}
	return nil
}

func (s *session) Fetch(ctx context.Context) error {
	group, ctx := errgroup.WithContext(timePerRequest{ctx})
	group.Go(func() error { return awaitClose(ctx, s.js.Conn()) })
	if s.source.CachedInfo().Domain != "" {
		group.Go(func() error { s.reportSharedAcks(ctx); return nil })
	}
	group.Go(func() error {
		for s.lease == nil || s.lease.acquire(ctx) {
			if err := s.readWhileOwner(ctx); err != nil || ctx.Err() != nil {
				return err
			}
			s.upkeep.Wait()
			for _, r := range s.readers {
				r.pending.forgetHeld()
			}
		}
		return nil
	})
	return group.Wait()
}

// readWhileOwner returns when ctx ends or the lease is lost.
func (s *session) readWhileOwner(ctx context.Context) error {
	// The durable counts deliveries, so the partition need not count interruptions.
	partition := s.feed.Claim(0)
	readCtx, stopReading := context.WithCancel(ctx)
	defer stopReading()
	upkeepCtx, stopUpkeep := context.WithCancel(context.WithoutCancel(ctx))
	s.stopUpkeep = stopUpkeep

	if s.lease != nil {
		partition.SetDeadline(s.lease.validUntil)
		lost := sync.OnceFunc(func() {
			s.feed.Policy().Logger.WarnContext(ctx, "this process could not renew the durable's lease in time, "+
				"so it cancels its handlers and stands by")
			stopReading()
			stopUpkeep()
			_ = s.feed.Revoke(0, partition) // Its error only says that handlers were cancelled.
		})
		s.upkeep.Go(func() { s.lease.keep(upkeepCtx, partition, lost) })
	}
	readers, readCtx := errgroup.WithContext(readCtx)
	for _, r := range s.readers {
		s.upkeep.Go(func() { r.keepAlive(upkeepCtx) })
		readers.Go(func() error { return r.read(readCtx, partition) })
	}
	return readers.Wait()
}

// awaitClose returns an error if conn is closed before ctx ends.
func awaitClose(ctx context.Context, conn *nats.Conn) error {
	closed := conn.StatusChanged(nats.CLOSED)
	defer conn.RemoveStatusListener(closed)
	if !conn.IsClosed() {
		select {
		case <-closed:
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return nats.ErrConnectionClosed
}

func (s *session) Commit(ctx context.Context) (err error) {
	for _, r := range s.readers {
		err = errors.Join(err, r.commit(ctx))
	}
	return err
}

func (s *session) Ping(ctx context.Context) error {
	if !s.js.Conn().IsConnected() {
		return errDisconnected
	}
	return s.js.Conn().FlushWithContext(ctx)
}

// Close releases the lease last, so that the next reader finds everything stored.
func (s *session) Close(ctx context.Context) error {
	err := s.Commit(ctx)
	s.stopUpkeep()
	s.upkeep.Wait()
	if s.lease != nil && !s.lease.isValid() {
		return err // The held messages may have another reader by now.
	}
	for _, r := range s.readers {
		err = errors.Join(err, r.pending.handBack(ctx))
	}
	if s.lease != nil && s.js.Conn().IsConnected() {
		err = errors.Join(err, s.lease.release(ctx))
	}
	return err
}
