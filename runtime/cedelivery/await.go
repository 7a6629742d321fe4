package cedelivery

import (
	"context"
	"slices"
	"time"
)

// waiter is a goroutine in await. Whoever changes the feed tests the waiter's
// condition, which is far cheaper than waking it for every event.
type waiter struct {
	condition func() bool
	met       chan struct{}
}

// await reports whether condition, which runs under the lock, came true before ctx ended.
func (f *Feed) await(ctx context.Context, condition func() bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if condition() {
		return true
	}
	w := &waiter{condition, make(chan struct{})}
	f.waiters = append(f.waiters, w)
	f.mu.Unlock()
	select {
	case <-w.met:
	case <-ctx.Done():
	}
	f.mu.Lock()
	i := slices.Index(f.waiters, w)
	if i >= 0 {
		f.waiters = slices.Delete(f.waiters, i, i+1)
	}
	return i < 0
}

// awaitFor is await with a timeout.
func (f *Feed) awaitFor(ctx context.Context, timeout time.Duration, condition func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return f.await(ctx, condition)
}

func (f *Feed) wakeWaiters() {
	f.waiters = slices.DeleteFunc(f.waiters, func(w *waiter) bool {
		met := w.condition()
		if met {
			close(w.met)
		}
		return met
	})
}
