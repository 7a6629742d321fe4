package cemem

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// maxDeadBytes limits the dead letters of a queue. Past it, failed events stay
// in the queue, so that senders are held up and nothing is dropped.
const maxDeadBytes = 256 << 20

// DeadLetters is short for [NewConsumer] and [cedelivery.Consumer.DeadLetters].
func DeadLetters(ctx context.Context, q *Queue, cfg ConsumerConfig) iter.Seq2[cedelivery.DeadLetter, error] {
	consumer, err := NewConsumer(q, cfg)
	if err != nil {
		return cedelivery.ListingError(err)
	}
	return consumer.DeadLetters(ctx)
}

// Resend is short for [NewConsumer] and [cedelivery.Consumer.Resend] of every letter.
func Resend(ctx context.Context, q *Queue, cfg ConsumerConfig) (int, error) {
	consumer, err := NewConsumer(q, cfg)
	if err != nil {
		return 0, err
	}
	return consumer.Resend(ctx, nil)
}

// TakeDeadLetters removes the queue's dead letters and returns them, oldest
// first, so that you can save them before the process ends.
func TakeDeadLetters(q *Queue) []cedelivery.DeadLetter {
	q.mu.Lock()
	defer q.mu.Unlock()
	letters := q.dead
	q.dead, q.deadSize = nil, 0
	return letters
}

// StoreDeadLetter implements [cedelivery.Message].
func (en *entry) StoreDeadLetter(_ context.Context, letter cedelivery.DeadLetter) error {
	q := en.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.deadSize >= maxDeadBytes {
		return errors.New("the queue has 256 MiB of dead letters; resend or discard them")
	}
	q.deadLetter(en, letter)
	return nil
}

func (q *Queue) deadLetter(en *entry, letter cedelivery.DeadLetter) {
	q.lettersMade++
	letter.ID, letter.Event = strconv.Itoa(q.lettersMade), en.Event
	q.dead = append(q.dead, letter)
	q.deadSize += letterSize(letter)
	q.remove(en)
}

func letterSize(letter cedelivery.DeadLetter) int { return sizeOf(letter.Event) + len(letter.Cause) }

// letterStore implements [cedelivery.DeadLetterStore].
type letterStore struct{ queue *Queue }

func (letterStore) Close() {}

func (s letterStore) List(context.Context) iter.Seq2[cedelivery.DeadLetter, error] {
	return func(yield func(cedelivery.DeadLetter, error) bool) {
		s.queue.mu.Lock()
		letters := slices.Clone(s.queue.dead)
		s.queue.mu.Unlock()
		for _, letter := range letters {
			letter.Event = copyEvent(letter.Event)
			if !yield(letter, nil) {
				return
			}
		}
	}
}

// Resend does not wait for room, because the events take no more memory in the queue.
func (s letterStore) Resend(_ context.Context, letters []cedelivery.DeadLetter) error {
	s.take(letters, s.queue.append)
	return nil
}

func (s letterStore) Discard(_ context.Context, letters []cedelivery.DeadLetter) error {
	s.take(letters, func(*runtime.Event) {})
	return nil
}

func (s letterStore) Replace(_ context.Context, letter cedelivery.DeadLetter, fixed *runtime.Event) error {
	fixed, err := prepare(fixed)
	if err != nil {
		return err
	}
	if s.take([]cedelivery.DeadLetter{letter}, func(*runtime.Event) { s.queue.append(fixed) }) == 0 {
		return cedelivery.ErrNoSuchLetter
	}
	return nil
}

// take removes those of the letters that are still there, passes their events
// to use under the queue's lock, and counts them.
func (s letterStore) take(letters []cedelivery.DeadLetter, use func(*runtime.Event)) int {
	chosen := map[string]bool{}
	for _, letter := range letters {
		chosen[letter.ID] = true
	}
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	before := len(q.dead)
	q.dead = slices.DeleteFunc(q.dead, func(letter cedelivery.DeadLetter) bool {
		if chosen[letter.ID] {
			q.deadSize -= letterSize(letter)
			use(letter.Event)
		}
		return chosen[letter.ID]
	})
	return before - len(q.dead)
}
