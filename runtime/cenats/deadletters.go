package cenats

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// DeadLetters lists the dead letters of the consumer that cfg names, oldest
// first, without changing them. An error ends the list.
func DeadLetters(ctx context.Context, js jetstream.JetStream, cfg ConsumerConfig) iter.Seq2[cedelivery.DeadLetter, error] {
	ctx = timePerRequest{ctx}
	return func(yield func(cedelivery.DeadLetter, error) bool) {
		err := eachLetter(ctx, js, cfg, func(s *letterStore, msg *jetstream.RawStreamMsg) (bool, error) {
			letter, err := s.load(ctx, msg.Header, msg.Data)
			return err == nil && yield(letter.DeadLetter, nil), err
		})
		if err != nil {
			yield(cedelivery.DeadLetter{}, fmt.Errorf("cenats: listing dead letters: %w", err))
		}
	}
}

// Resend hands the dead letters of the consumer that cfg names back to it, and
// to no other, and returns how many. The consumer need not be running. If Resend
// is interrupted no letter is lost, and another call carries on.
func Resend(ctx context.Context, js jetstream.JetStream, cfg ConsumerConfig) (int, error) {
	ctx = timePerRequest{ctx}
	resent := 0
	err := eachLetter(ctx, js, cfg, func(s *letterStore, msg *jetstream.RawStreamMsg) (bool, error) {
		id := fmt.Sprint(position{msg.Sequence, msg.Time.UnixNano()})
		if _, err := s.publish(ctx, kindResent, id, headerMap(headerList(msg.Header)), msg.Data); err != nil {
			return false, err
		}
		resent++
		return true, s.remove(msg.Sequence, nil)
	})
	if err != nil {
		return resent, fmt.Errorf("cenats: resending dead letters: %w", err)
	}
	return resent, nil
}

// eachLetter visits the letters that exist when it starts, so that it ends even
// if resent ones fail again at once.
func eachLetter(ctx context.Context, js jetstream.JetStream, cfg ConsumerConfig, visit func(*letterStore, *jetstream.RawStreamMsg) (more bool, err error)) error {
	s, err := newLetterStore(js, cfg)
	if err != nil {
		return err
	}
	stream, err := s.open(ctx)
	if err != nil {
		return err
	}
	// Only the leader answers this, whereas the stream's state may be a stale replica's.
	last, err := stream.GetLastMsgForSubject(ctx, s.subject(kindDead))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		// A mistyped name must not pass for a consumer that has never failed.
		if _, err := js.Consumer(ctx, cfg.Stream, cfg.Durable); err != nil {
			return fmt.Errorf("durable %q of stream %q: %w", cfg.Durable, cfg.Stream, err)
		}
		return nil
	} else if err != nil {
		return err
	}
	for next := uint64(1); next <= last.Sequence; {
		msg, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(s.subject(kindDead)))
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && msg.Sequence > last.Sequence {
			return nil
		} else if err != nil {
			return err
		}
		if more, err := visit(s, msg); err != nil || !more {
			return err
		}
		next = msg.Sequence + 1
	}
	return nil
}
