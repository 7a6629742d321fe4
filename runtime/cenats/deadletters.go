package cenats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// deadLetters is the [cedelivery.DeadLetterStore] of one durable.
type deadLetters struct {
	*letterStream
	// last is the stream's last sequence when the store was opened, or 0 if there was no letter.
	last uint64
	// inParts has the listed letters that are stored in parts, by their IDs.
	inParts map[string]splitLetter
}

type splitLetter struct {
	headers []cedelivery.Header // As they are stored.
	parts   []uint64
}

func (t *transport) OpenDeadLetters(ctx context.Context) (cedelivery.DeadLetterStore, error) {
	store := &deadLetters{inParts: map[string]splitLetter{}}
	err := outlastElection(ctx, t.js, func(ctx context.Context) error {
		source, err := openStream(ctx, t.js, t.cfg.Stream)
		if err != nil {
			return err
		}
		store.letterStream = newLetterStream(t.js, t.cfg, source.CachedInfo())
		var first *jetstream.RawStreamMsg
		if err = store.find(ctx, kindDead); err == nil {
			first, err = nextMessage(ctx, store.stream(), store.subject(kindDead), 1)
		}
		if first != nil {
			// Asking for the subject's last message would not do: once its newest has been
			// deleted, version 2.10 of the server finds none.
			info := store.stream().CachedInfo()
			store.last, err = max(info.State.LastSeq, first.Sequence), checkLeader(info.Config, info.Cluster)
		} else if err == nil || errors.Is(err, jetstream.ErrStreamNotFound) {
			// A mistyped name must not pass for a consumer that has never failed.
			_, err = leaderInfo(ctx, source, t.cfg.Durable)
		}
		return err
	})
	return store, err
}

func (s *deadLetters) List(ctx context.Context) iter.Seq2[cedelivery.DeadLetter, error] {
	return func(yield func(cedelivery.DeadLetter, error) bool) {
		if s.last == 0 {
			return
		}
		for msg, err := range scan(ctx, s.stream(), s.subject(kindDead), 1, s.last) {
			var letter cedelivery.DeadLetter
			if err == nil && isDeleteMarker(msg.Header, msg.Data) {
				continue
			} else if err == nil {
				letter, err = s.read(ctx, msg)
			}
			if !yield(letter, explainSilence(s.js, err)) || err != nil {
				return
			}
		}
	}
}

func (s *deadLetters) read(ctx context.Context, msg *jetstream.RawStreamMsg) (cedelivery.DeadLetter, error) {
	letter, err := s.load(timePerRequest{ctx}, msg.Header, msg.Data)
	if err != nil {
		return cedelivery.DeadLetter{}, err
	}
	letter.ID = positionOf(msg).String()
	if msg.Header.Get(partsHeader) != "" {
		s.inParts[letter.ID] = splitLetter{headerList(msg.Header), letter.parts}
	}
	return letter.DeadLetter, nil
}

func (s *deadLetters) Resend(ctx context.Context, letters []cedelivery.DeadLetter) error {
	batch := make([]outgoing, len(letters))
	for i, letter := range letters {
		batch[i] = s.resentCopy(letter)
	}
	outcomes := publish(ctx, s.js, batch)
	// After a failure too, the letters that were copied are removed, so that they are not resent twice.
	removeErr := inParallel(ctx, len(letters), func(ctx context.Context, i int) error {
		if copied := outcomes[i] == nil; copied {
			return s.delete(ctx, sequenceIn(letters[i].ID))
		}
		return nil
	})
	return cmp.Or(s.explainRefusal(cmp.Or(outcomes...)), removeErr)
}

// resentCopy returns the message that resends a letter. It takes over the letter's parts.
func (s *deadLetters) resentCopy(letter cedelivery.DeadLetter) outgoing {
	key := letter.ID
	if letter.Event != nil {
		key = cmp.Or(letter.Event.PartitionKey(), key)
	}
	if split, ok := s.inParts[letter.ID]; ok {
		return outgoing{s.message(kindResent, letter.ID, split.headers, nil), key}
	}
	return outgoing{s.message(kindResent, letter.ID, letterFormat.Headers(letter), letter.Body), key}
}

func (s *deadLetters) Discard(ctx context.Context, letters []cedelivery.DeadLetter) error {
	return inParallel(ctx, len(letters), func(ctx context.Context, i int) error { return s.remove(ctx, letters[i].ID) })
}

// remove deletes a letter before its parts, so that one that is listed is whole.
func (s *deadLetters) remove(ctx context.Context, id string) error {
	return s.delete(ctx, slices.Concat([]uint64{sequenceIn(id)}, s.inParts[id].parts)...)
}

func (s *deadLetters) Replace(ctx context.Context, letter cedelivery.DeadLetter, fixed *runtime.Event) error {
	ctx = timePerRequest{ctx}
	header := nats.Header{}
	body, err := protocol.Write(fixed, cebinding.WriteOptions{}, header.Set)
	if err != nil {
		return err
	}
	if letter, err = s.get(ctx, letter.ID); err != nil {
		return err
	}
	letter.Headers, letter.Body = headerList(header), body
	// A different fix, or a Resend that was interrupted, must not make this one a duplicate.
	id := messageID(body, letter.ID, fmt.Sprint(letter.Headers))
	if err := s.store(ctx, kindResent, id, letter); err != nil {
		return err
	}
	return s.remove(context.WithoutCancel(ctx), letter.ID)
}

func (s *deadLetters) get(ctx context.Context, id string) (cedelivery.DeadLetter, error) {
	if sequence := sequenceIn(id); sequence > 0 && sequence <= s.last {
		msg, err := nilIfMissing(s.stream().GetMsg(ctx, sequence))
		if err != nil {
			return cedelivery.DeadLetter{}, explainSilence(s.js, err)
		}
		if msg != nil && msg.Subject == s.subject(kindDead) && positionOf(msg).String() == id {
			return s.read(ctx, msg)
		}
	}
	return cedelivery.DeadLetter{}, cedelivery.ErrNoSuchLetter
}

func (s *deadLetters) Close() {}
