package cemem

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// maxDeadBytes bounds the dead letters of a queue. Past it, hopeless events
// stay in the queue, so that senders are held up and nothing is dropped.
const maxDeadBytes = 256 << 20

// Bury implements [delivery.Message].
func (en *entry) Bury(_ context.Context, letter cedelivery.DeadLetter) error {
	q := en.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.deadSize >= maxDeadBytes {
		return errors.New("cemem: the queue has 256 MiB of dead letters; resend them, or remove them with TakeDeadLetters")
	}
	q.bury(en, letter)
	return nil
}

func (q *Queue) bury(en *entry, letter cedelivery.DeadLetter) {
	if en.place != nil {
		letter.Event = en.Event
		q.dead = append(q.dead, letter)
		q.deadSize += en.Size + len(letter.Cause)
		q.remove(en)
	}
}

// DeadLetters lists the queue's dead letters, oldest first. It has the form of
// its namesakes in cenats and cekafka, and yields no error.
func DeadLetters(_ context.Context, q *Queue, _ ConsumerConfig) iter.Seq2[cedelivery.DeadLetter, error] {
	return func(yield func(cedelivery.DeadLetter, error) bool) {
		q.mu.Lock()
		letters := slices.Clone(q.dead)
		q.mu.Unlock()
		for _, letter := range letters {
			letter.Event = delivery.Copy(letter.Event)
			if !yield(letter, nil) {
				return
			}
		}
	}
}

// Resend moves the queue's dead letters back into it, oldest first, and returns
// how many. They take no more memory there, so it does not wait for room.
func Resend(ctx context.Context, q *Queue, _ ConsumerConfig) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	letters := q.takeDead()
	for _, letter := range letters {
		q.append(letter.Event)
	}
	return len(letters), nil
}

// TakeDeadLetters removes the queue's dead letters and returns them, oldest
// first: to save them before the process ends, or to be rid of them.
func TakeDeadLetters(q *Queue) []cedelivery.DeadLetter {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.takeDead()
}

func (q *Queue) takeDead() []cedelivery.DeadLetter {
	letters := q.dead
	q.dead, q.deadSize = nil, 0
	return letters
}
