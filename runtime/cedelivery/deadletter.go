package cedelivery

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// ErrNoSuchLetter is the cause when [Consumer.Replace] is given a dead letter
// that has been resent, replaced or discarded since it was listed.
var ErrNoSuchLetter = errors.New("there is no such dead letter")

// DeadLetter is a message that a consumer gave up on.
type DeadLetter struct {
	// ID names the letter among those of its consumer. A resent letter that fails
	// again gets a new one.
	ID string

	// Event is the message as an event, or nil if it is no CloudEvent.
	Event *runtime.Event

	// Cause is the text of the last error, cut to 1,024 bytes.
	Cause string
	// Attempts is how often the handler was called.
	Attempts int
	// Time is when the consumer gave up.
	Time time.Time

	// Origin is where the broker first had the message: "subject@sequence" on
	// JetStream, and "topic/partition@offset" on Kafka and PostgreSQL.
	Origin string
	// Headers and Body are the message as it was received, and Key is its Kafka
	// record key. Like Origin, they are empty in cemem.
	Headers   []Header
	Key, Body []byte
}

// Header is one header of a broker's message. Names can repeat.
type Header struct{ Name, Value string }

// DeadLetters lists the consumer's dead letters, oldest first, without changing
// them. An error ends the list. It works without Run.
func (c *Consumer) DeadLetters(ctx context.Context) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		err := c.withLetters(ctx, "listing dead letters", func(store DeadLetterStore) error {
			for letter, err := range store.List(ctx) {
				if err != nil || !yield(letter, nil) {
					return err
				}
			}
			return nil
		})
		if err != nil {
			yield(DeadLetter{}, err)
		}
	}
}

// Resend hands the dead letters that match back to this consumer, and to no
// other, and returns how many. A nil match chooses all. It works without Run.
// If it is interrupted no letter is lost, and another call carries on.
func (c *Consumer) Resend(ctx context.Context, match func(DeadLetter) bool) (int, error) {
	return c.applyToLetters(ctx, "resending dead letters", match, DeadLetterStore.Resend)
}

// Discard deletes the dead letters that match, for good, and returns how many.
// A nil match chooses all. It works without Run.
func (c *Consumer) Discard(ctx context.Context, match func(DeadLetter) bool) (int, error) {
	return c.applyToLetters(ctx, "discarding dead letters", match, DeadLetterStore.Discard)
}

// Replace resends fixed in place of a dead letter, which it removes. It works without Run.
func (c *Consumer) Replace(ctx context.Context, letter DeadLetter, fixed *runtime.Event) error {
	activity := fmt.Sprintf("replacing dead letter %q", letter.ID)
	return c.withLetters(ctx, activity, func(store DeadLetterStore) error {
		if fixed == nil {
			return runtime.ErrNilEvent
		}
		return store.Replace(ctx, letter, fixed)
	})
}

// letterBatch is the most that is resent or discarded in one step.
var letterBatch = Load{Events: 1000, Bytes: 4 << 20}

type letterAction func(DeadLetterStore, context.Context, []DeadLetter) error

// applyToLetters passes the letters that match to action, in batches, and counts them.
func (c *Consumer) applyToLetters(ctx context.Context, activity string, match func(DeadLetter) bool, action letterAction) (int, error) {
	done := 0
	err := c.withLetters(ctx, activity, func(store DeadLetterStore) error {
		var batch []DeadLetter
		var load Load
		flush := func() error {
			if err := ctx.Err(); err != nil || len(batch) == 0 {
				return err
			}
			// A batch that has begun is finished, so that an interruption does not leave
			// letters both resent and stored, and the count is exact.
			batchCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*requestTimeout)
			defer cancel()
			if err := action(store, batchCtx, batch); err != nil {
				return err
			}
			done += len(batch)
			batch, load = nil, Load{}
			return nil
		}
		for letter, err := range store.List(ctx) {
			if err != nil {
				return err
			}
			if match != nil && !match(letter) {
				continue
			}
			batch = append(batch, letter)
			load.Add(len(letter.Body))
			if load.Reaches(letterBatch) {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		return flush()
	})
	return done, err
}

func (c *Consumer) withLetters(ctx context.Context, activity string, use func(DeadLetterStore) error) error {
	store, err := c.transport.OpenDeadLetters(ctx)
	if err == nil {
		defer store.Close()
		err = use(store)
	}
	if err != nil {
		return c.explain(fmt.Errorf("%s: %w", activity, err))
	}
	return nil
}

// ListingError returns a list of dead letters that yields only err. It is for a
// transport's short form of [Consumer.DeadLetters], when NewConsumer fails.
func ListingError(err error) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) { yield(DeadLetter{}, err) }
}
