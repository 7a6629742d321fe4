package cenats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

const (
	pullWait     = 5 * time.Second
	pollInterval = 100 * time.Millisecond
	errorPause   = 500 * time.Millisecond
	// A cluster that is starting can deny a durable for a moment.
	deniedTimesWhenDeleted = 10
)

var errNoLeader = errors.New("the durable's leader has not answered")

// source feeds the messages of one durable to the loop.
type source struct {
	*consumer
	durable jetstream.Consumer
	info    *jetstream.ConsumerInfo // As it was at the start.

	// delayed are keyed messages that wait for older ones. See catchUp.
	delayed     []*message
	delayedLoad delivery.Load

	mu        sync.Mutex
	held      map[position]*message
	lastAcked string // The reply subject of the last acknowledged message.
}

func newSource(c *consumer, durable jetstream.Consumer) *source {
	return &source{consumer: c, durable: durable, info: durable.CachedInfo(), held: map[position]*message{}}
}

// read runs until ctx ends, or the durable is gone for good.
func (s *source) read(ctx context.Context) error {
	for denied := 0; ; {
		err := s.readUntilError(ctx)
		if errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, jetstream.ErrStreamNotFound) {
			denied++
		} else {
			denied = 0
		}
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Being told to stop is no failure.
		case s == s.resent && denied > 0:
			_, createErr := s.letters.create(ctx)
			err = errors.Join(err, createErr)
		case s == s.events && (errors.Is(err, jetstream.ErrConsumerDeleted) || denied == deniedTimesWhenDeleted):
			return fmt.Errorf("durable %q of stream %q: %w", s.info.Name, s.info.Stream, err)
		}
		s.policy.Logger.Warn("cannot read from JetStream; trying again", "from", s.info.Stream, "error", err)
		pause(ctx, errorPause)
		for ctx.Err() == nil && s.js.Conn().IsReconnecting() {
			pause(ctx, pollInterval)
		}
	}
}

func (s *source) readUntilError(ctx context.Context) error {
	p, err := newPuller(s.js, s.info)
	if err != nil {
		return err
	}
	defer p.close(func(msg *nats.Msg) { s.delay(s.hold(ctx, msg)) })
	err = s.catchUp(ctx, p)
	for err == nil {
		room, ok := s.loop.Room(ctx)
		if !ok {
			return ctx.Err()
		}
		err = p.pull(ctx, room, pullWait, func(msg *nats.Msg) { s.deliver(s.hold(ctx, msg)) })
	}
	return err
}

// catchUp keeps order across a restart or a lost connection. The server may
// count messages as delivered that nobody has, and it sends newer ones while it
// waits out their AckWait. So keyed messages are delayed until those are back,
// unless another process reads the durable too, which rules order out anyway.
func (s *source) catchUp(ctx context.Context, p *puller) error {
	start, err := s.leaderInfo(ctx)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(slices.Max(s.ackWaits()) + replyTimeout)
	received, redelivering := start.Delivered.Consumer, true
	for info := start; info.NumAckPending > s.heldCount(); {
		shared := info.NumWaiting > 0 || info.Delivered.Consumer > received
		if shared || !redelivering && time.Now().After(deadline) || s.delayedLoad.Reaches(s.loop.Limit()) {
			break
		}
		room := delivery.Load{Events: 1}
		if redelivering || len(s.delayed) == 0 {
			room, _ = s.loop.Room(ctx)
		} else {
			pause(ctx, pollInterval)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		redelivering = false
		err := p.pull(ctx, room, pollInterval, func(msg *nats.Msg) {
			received++
			m := s.hold(ctx, msg)
			redelivering = m == nil || m.sequence <= start.Delivered.Stream
			if m != nil && m.Key == "" {
				s.deliver(m)
			} else {
				s.delay(m)
			}
		})
		if err != nil {
			return err
		}
		if info, err = s.leaderInfo(ctx); err != nil {
			return err
		}
	}
	slices.SortFunc(s.delayed, bySequence)
	for _, m := range s.delayed {
		s.deliver(m)
	}
	s.delayed, s.delayedLoad = nil, delivery.Load{}
	return nil
}

// leaderInfo returns the durable's state. A replica that is starting can answer
// before the leader does, with counts that are zero or out of date.
func (s *source) leaderInfo(ctx context.Context) (*jetstream.ConsumerInfo, error) {
	info, err := s.durable.Info(ctx)
	if err == nil && s.replicated && (info.Cluster == nil || info.Cluster.Leader == "") {
		return nil, errNoLeader
	}
	return info, err
}

func (s *source) deliver(m *message) {
	if m != nil {
		s.loop.Add(&m.Task)
	}
}

func (s *source) delay(m *message) {
	if m != nil {
		s.delayed = append(s.delayed, m)
		s.delayedLoad.Add(m.Size)
	}
}

// ackWaits returns the times for which the server may wait for an acknowledgement.
func (s *source) ackWaits() []time.Duration {
	return append([]time.Duration{s.info.Config.AckWait}, s.info.Config.BackOff...)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
