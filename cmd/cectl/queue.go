package main

import (
	"context"
	"sync"
)

// A queue is full at so many items or bytes, which keeps memory constant.
const (
	queueItems = 1000
	queueBytes = 4 << 20
)

// queue passes items from one goroutine to another in batches. A batch is whatever
// has arrived, so a busy stream moves in large steps and a quiet one without delay.
type queue[T any] struct {
	mu      sync.Mutex
	changed *sync.Cond
	items   []T
	taken   []T
	bytes   int
	closed  bool
}

func newQueue[T any]() *queue[T] {
	q := new(queue[T])
	q.changed = sync.NewCond(&q.mu)
	return q
}

// put waits for room, and adds an item of the given size. A closed queue drops it.
func (q *queue[T]) put(item T, size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.closed && (len(q.items) >= queueItems || q.bytes >= queueBytes) {
		q.changed.Wait()
	}
	if !q.closed {
		q.items, q.bytes = append(q.items, item), q.bytes+size
		q.changed.Broadcast()
	}
}

// take waits for items, and returns all that there are, in a slice that is valid until the next call.
// It returns false once the queue is closed and empty. If ctx ends while it waits, that closes the queue.
func (q *queue[T]) take(ctx context.Context) ([]T, bool) {
	defer context.AfterFunc(ctx, q.close)()
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.closed && len(q.items) == 0 {
		q.changed.Wait()
	}
	clear(q.taken)
	q.taken, q.items, q.bytes = q.items, q.taken[:0], 0
	q.changed.Broadcast()
	return q.taken, len(q.taken) > 0
}

func (q *queue[T]) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.changed.Broadcast()
}
