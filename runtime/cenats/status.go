package cenats

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

func (t *transport) Status(ctx context.Context) (status cedelivery.Status, err error) {
	err = outlastElection(ctx, t.js, func(ctx context.Context) error {
		source, err := openStream(ctx, t.js, t.cfg.Stream)
		if err != nil {
			return err
		}
		// A failed event moves from the durable to the dead letters. Counting in that
		// order means that it is never missing from both.
		if status, err = durableStatus(ctx, source, t.cfg.Durable); err != nil {
			return err
		}
		return newLetterStream(t.js, t.cfg, source.CachedInfo()).addStatus(ctx, &status)
	})
	return status, err
}

func durableStatus(ctx context.Context, stream jetstream.Stream, durable string) (status cedelivery.Status, err error) {
	info, err := leaderInfo(ctx, stream, durable)
	if err != nil {
		return status, err
	}
	status.Backlog = int64(info.NumPending) + int64(info.NumAckPending)
	if status.Backlog == 0 && stream.CachedInfo().Config.Replicas <= 1 {
		return status, nil
	}
	finished := info.AckFloor.Stream
	if info.NumAckPending == 0 {
		finished = info.Delivered.Stream
	}
	subjects := filterOf(info.Config)
	if len(subjects) == 0 {
		subjects = []string{">"}
	}
	for _, subject := range subjects {
		if err := noteOldest(ctx, &status, stream, subject, max(finished+1, info.Config.OptStartSeq)); err != nil {
			return status, err
		}
	}
	if info.Config.DeliverPolicy == jetstream.DeliverNewPolicy && !status.Oldest.IsZero() && status.Oldest.Before(info.Created) {
		status.Oldest = info.Created // Until its first acknowledgement, such a durable does not say where it began.
	}
	// A durable counts what its own node's replica has. After a restart that can be
	// nothing new, while the stream's leader has events that still have to be handled.
	if status.Backlog == 0 && !status.Oldest.IsZero() {
		status.Backlog = 1
	}
	return status, nil
}

// addStatus counts the dead letters, and adds the resent ones to the backlog.
// Those stay in the stream exactly until they are acknowledged.
func (s *letterStream) addStatus(ctx context.Context, status *cedelivery.Status) error {
	if err := s.find(ctx, kindDead); errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil // No consumer has run yet.
	} else if err != nil {
		return err
	}
	info, err := s.stream().Info(ctx, jetstream.WithSubjectFilter(s.subject("*")))
	if err != nil {
		return err
	}
	if err := checkLeader(info.Config, info.Cluster); err != nil {
		return err
	}
	status.DeadLetters = int64(info.State.Subjects[s.subject(kindDead)])
	resent := int64(info.State.Subjects[s.subject(kindResent)])
	if resent == 0 {
		return nil
	}
	status.Backlog += resent
	return noteOldest(ctx, status, s.stream(), s.subject(kindResent), 1)
}

// noteOldest moves status.Oldest back to the next message on a subject, if that is older.
func noteOldest(ctx context.Context, status *cedelivery.Status, stream jetstream.Stream, subject string, from uint64) error {
	msg, err := nextMessage(ctx, stream, subject, from)
	if msg != nil && (status.Oldest.IsZero() || msg.Time.Before(status.Oldest)) {
		status.Oldest = msg.Time
	}
	return err
}
