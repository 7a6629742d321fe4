package delivery

import (
	"context"
	"slices"
	"time"
)

const (
	// A consumer reads as far ahead as it gets through in one pacePeriod, so that
	// a slow one leaves the backlog to its peers and a fast one never runs dry.
	pacePeriod = 100 * time.Millisecond
	// MaxRoom is the most events that [Loop.Room] asks for.
	MaxRoom = 2048

	// When all that is held waits behind failing or slow keys, the consumer reads
	// on in steps of searchStep. A key counts as slow after searchDelay.
	searchStep  = 256
	searchDelay = 200 * time.Millisecond
)

// pace counts the tasks that are finished in a pacePeriod.
type pace struct {
	since             time.Time
	current, previous int
}

func (p *pace) update() {
	if elapsed := time.Since(p.since); elapsed >= pacePeriod {
		*p = pace{since: time.Now(), previous: p.current / int(elapsed/pacePeriod)}
	}
}

// Room waits until the loop wants more tasks, and returns how much at most. It
// returns false when ctx ends first.
func (l *Loop) Room(ctx context.Context) (room Load, ok bool) {
	for slow := false; ctx.Err() == nil; slow = true {
		l.mu.Lock()
		l.pace.update()
		l.mu.Unlock()
		if l.await(ctx, searchDelay, func() bool { room = l.room(slow); return room.Events > 0 }) {
			return room, true
		}
	}
	return Load{}, false
}

func (l *Loop) room(slow bool) Load {
	if l.held.Reaches(l.limit) {
		return Load{}
	}
	var wanted int
	ahead := max(3*l.policy.Concurrency, min(max(l.pace.current, l.pace.previous), MaxRoom))
	starved := l.calls.first == nil && l.calls.running < l.policy.Concurrency
	if l.held.Events <= ahead/2 {
		wanted = min(ahead-l.held.Events, MaxRoom)
	} else if starved && (slow || len(l.asleep) > 0) {
		wanted = searchStep
	}
	return Load{min(wanted, l.limit.Events-l.held.Events), l.limit.Bytes - l.held.Bytes}
}

// waiter is a goroutine in await. Whoever changes the loop tests its condition,
// which is far cheaper than waking it for every event.
type waiter struct {
	condition func() bool
	met       chan struct{}
}

// await reports whether condition, which runs under the lock, came true in time.
func (l *Loop) await(ctx context.Context, timeout time.Duration, condition func() bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if condition() {
		return true
	}
	w := &waiter{condition, make(chan struct{})}
	l.waiters = append(l.waiters, w)
	l.mu.Unlock()
	select {
	case <-w.met:
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	l.mu.Lock()
	i := slices.Index(l.waiters, w)
	if i >= 0 {
		l.waiters = slices.Delete(l.waiters, i, i+1)
	}
	return i < 0
}

// notify follows every change. It wakes one worker, who in turn wakes the next.
func (l *Loop) notify() {
	if l.calls.first != nil {
		l.calls.queued.Signal()
	}
	if l.burials.first != nil {
		l.burials.queued.Signal()
	}
	l.waiters = slices.DeleteFunc(l.waiters, func(w *waiter) bool {
		met := w.condition()
		if met {
			close(w.met)
		}
		return met
	})
}
