package cenats

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// scan yields the messages on a subject whose sequences are from first to last.
// It needs no consumer, so it works under any retention policy and leaves nothing
// behind. An error ends it.
func scan(ctx context.Context, stream jetstream.Stream, subject string, first, last uint64) iter.Seq2[*jetstream.RawStreamMsg, error] {
	return func(yield func(*jetstream.RawStreamMsg, error) bool) {
		for next, width := max(first, 1), 1; next <= last; {
			found, err := nextMessages(ctx, stream, subject, next, width)
			if err != nil {
				yield(nil, err)
			}
			if len(found) == 0 {
				return
			}
			for _, msg := range found {
				if msg.Sequence > last || !yield(msg, nil) {
					return
				}
			}
			// Where the subject is sparse, many requests would return the same message.
			next, width = found[len(found)-1].Sequence+1, min(2*len(found), parallelRequests)
		}
	}
}

// nextMessages asks for the next message on a subject from each of several
// sequences at once, and returns the different answers in order.
func nextMessages(ctx context.Context, stream jetstream.Stream, subject string, from uint64, width int) ([]*jetstream.RawStreamMsg, error) {
	answers := make([]*jetstream.RawStreamMsg, width)
	err := inParallel(ctx, width, func(ctx context.Context, i int) (err error) {
		answers[i], err = nextMessage(ctx, stream, subject, from+uint64(i))
		return err
	})
	if err != nil {
		return nil, err
	}
	var found []*jetstream.RawStreamMsg
	if end := slices.Index(answers, nil); end >= 0 {
		answers = answers[:end]
	}
	for _, msg := range answers {
		if len(found) == 0 || msg.Sequence > found[len(found)-1].Sequence {
			found = append(found, msg)
		}
	}
	return found, nil
}

// nextMessage returns the first message on a subject at or after a sequence, or nil.
func nextMessage(ctx context.Context, stream jetstream.Stream, subject string, from uint64) (*jetstream.RawStreamMsg, error) {
	return nilIfMissing(stream.GetMsg(ctx, from, jetstream.WithGetMsgSubject(subject)))
}

func nilIfMissing(msg *jetstream.RawStreamMsg, err error) (*jetstream.RawStreamMsg, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = nil
	}
	return msg, err
}
