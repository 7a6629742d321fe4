package cenats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

const (
	// pullWait is shorter than any lease, so that the pull of a process that has
	// frozen is over before another takes its place.
	pullWait = time.Second
	// A cluster that is starting can deny a durable for a moment.
	denialsUntilDeleted = 20
	// unorderedPullPerWorker keeps one process from taking all the work.
	unorderedPullPerWorker = 4
)

// reader adds the messages of one durable to the feed. A session has two: one
// for the stream's events, and one for dead letters that were resent.
type reader struct {
	*session
	readsResent bool
	// activity names the reader in [cedelivery.Feed.Report].
	activity string
	durable  *jetstream.ConsumerInfo // As it was at the start.

	pending *pending
	retries *retryStore

	// The rest belongs to the goroutine that runs read.
	partition *cedelivery.Partition
	// waiting has the messages that are held and not yet added to the partition.
	waiting []*message
	order
}

func (s *session) newReader(durable *jetstream.ConsumerInfo, readsResent bool) *reader {
	r := &reader{session: s, readsResent: readsResent, durable: durable, pending: newPending(s.js)}
	if readsResent {
		r.activity, r.retries = "fetching resent dead letters", newRetryStore(s.state, kindResent)
		r.pending.resentFrom = s.letters
	} else {
		r.activity, r.retries = "fetching", newRetryStore(s.state, "event")
	}
	return r
}

func (r *reader) stream() jetstream.Stream {
	if r.readsResent {
		return r.letters.stream()
	}
	return r.source
}

// read runs until ctx ends, or until the stream's durable is gone for good.
func (r *reader) read(ctx context.Context, partition *cedelivery.Partition) error {
	r.partition, r.waiting = partition, nil
	defer r.feed.Report(r.activity, nil)
	for denials := 0; ; pause(ctx, errorPause) {
		err := r.readUntilError(ctx)
		if errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, jetstream.ErrStreamNotFound) {
			denials++
		} else {
			denials = 0
		}
		switch {
		case ctx.Err() != nil:
			return nil // Being told to stop is no failure.
		case r.readsResent && denials > 0:
			_, prepareErr := r.letters.prepare(ctx)
			err = errors.Join(err, prepareErr)
		case !r.readsResent && (errors.Is(err, jetstream.ErrConsumerDeleted) || denials == denialsUntilDeleted):
			return fmt.Errorf("the durable is gone: %w", err)
		}
		r.feed.Report(r.activity, explainSilence(r.js, err))
	}
}

func (r *reader) readUntilError(ctx context.Context) error {
	if !r.js.Conn().IsConnected() {
		return errDisconnected
	}
	info, err := leaderInfo(ctx, r.stream(), r.durable.Name)
	if err != nil {
		return err
	}
	p, err := newPuller(r.js, info)
	if err != nil {
		return err
	}
	defer func() { r.hold(p.close()) }()

	r.inOrder = r.cfg.Unordered
	for {
		if !r.inOrder {
			if err := r.catchUp(ctx, p); err != nil {
				return err
			}
		}
		if err := r.addWaiting(ctx); err != nil {
			return err
		}
		room, ok := r.awaitRoom(ctx)
		if !ok {
			return ctx.Err()
		}
		err := p.pull(ctx, room, pullWait, func(msgs []*nats.Msg) error {
			r.hold(msgs)
			return r.addWaiting(ctx)
		})
		if err != nil {
			return err
		}
		r.feed.Report(r.activity, nil)
	}
}

func (r *reader) awaitRoom(ctx context.Context) (room cedelivery.Load, ok bool) {
	for {
		waitCtx, cancel := context.WithTimeout(ctx, pullWait)
		room, ok = r.feed.Room(waitCtx)
		cancel()
		if ok || ctx.Err() != nil {
			break
		}
		// A full consumer does not pull, so it would otherwise go on reporting its last error.
		r.feed.Report(r.activity, nil)
	}
	if r.cfg.Unordered {
		room.Events = min(room.Events, unorderedPullPerWorker*r.feed.Policy().Concurrency)
	}
	return room, ok
}

// hold puts the messages that are new to this process into r.waiting.
func (r *reader) hold(msgs []*nats.Msg) {
	for _, msg := range msgs {
		meta, err := msg.Metadata()
		if err != nil {
			continue // Only a stream's messages have metadata, so someone else wrote to the inbox.
		}
		if !r.cfg.Unordered {
			r.noteDelivery(meta)
		}
		at := position{meta.Sequence.Stream, meta.Timestamp.UnixNano()}
		if !r.pending.hold(at, msg.Reply) {
			continue
		}
		m := &message{position: at, reader: r, msg: msg}
		m.Interruptions = int(meta.NumDelivered) - 1
		if isDeleteMarker(msg.Header, msg.Data) {
			m.Acknowledge()
		} else {
			r.waiting = append(r.waiting, m)
		}
	}
}

// addWaiting passes the waiting messages to the consumer, unless older ones may be missing.
func (r *reader) addWaiting(ctx context.Context) error {
	if !r.inOrder || len(r.waiting) == 0 {
		return nil
	}
	slices.SortFunc(r.waiting, func(a, b *message) int { return bySequence(a.position, b.position) })
	deliveries := make([]*cedelivery.Delivery, len(r.waiting))
	var redelivered []*message
	for i, m := range r.waiting {
		if err := m.decode(ctx); err != nil {
			return err
		}
		if m.Interruptions > 0 {
			redelivered = append(redelivered, m)
		}
		deliveries[i] = &m.Delivery
	}
	if err := r.retries.restore(ctx, redelivered); err != nil {
		return err
	}
	r.partition.Add(deliveries...)
	r.waiting = nil
	return nil
}

// ackWaits returns the times for which the server may wait for an acknowledgement.
func (r *reader) ackWaits() []time.Duration {
	return append([]time.Duration{r.durable.Config.AckWait}, r.durable.Config.BackOff...)
}

// keepAlive renews the held messages until ctx ends.
func (r *reader) keepAlive(ctx context.Context) {
	interval := max(slices.Min(r.ackWaits())/3, time.Millisecond)
	for pause(ctx, interval); ctx.Err() == nil; pause(ctx, interval) {
		r.pending.keepAlive()
	}
}

func (r *reader) commit(ctx context.Context) error {
	return errors.Join(r.pending.commit(ctx), r.retries.commit(ctx))
}
