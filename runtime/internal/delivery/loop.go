// Package delivery is the loop between a transport and a handler. It bounds
// concurrency, keeps order within a key, retries, and stores dead letters.
//
// A transport waits for [Loop.Room], fetches that much, and calls [Loop.Add].
// Only the oldest task of a key is ever active: it is queued in a pool, run by
// one of the pool's workers, or asleep on a timer, which takes no worker.
//
// One mutex guards the loop. It is not held while a handler, Bury or Settle is
// called, so a transport may hold a lock of its own around Add.
package delivery

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// Loop delivers tasks to one handler.
type Loop struct {
	handler runtime.Handler
	policy  cedelivery.Policy
	limit   Load
	root    *Scope
	workers sync.WaitGroup
	// healthy says whether the last call succeeded, those of failing lanes aside.
	healthy atomic.Bool

	mu sync.Mutex
	// Burials have workers of their own, so that a dead-letter destination that
	// hangs takes none from the handler.
	calls, burials pool
	lanes          map[string]*lane
	asleep         map[*Task]*time.Timer
	held           Load
	pace           pace
	waiters        []*waiter
}

const burialWorkers = 8

// Start returns a running loop, which has to be stopped. The policy comes from
// [Resolve]. Handlers get the values of ctx, but not its cancellation.
func Start(ctx context.Context, h runtime.Handler, policy cedelivery.Policy) *Loop {
	l := &Loop{
		handler: h,
		policy:  policy,
		limit:   Load{policy.MaxHeldEvents, policy.MaxHeldBytes},
		root:    newScope(context.WithoutCancel(ctx)),
		lanes:   map[string]*lane{},
		asleep:  map[*Task]*time.Timer{},
	}
	l.calls.queued.L, l.burials.queued.L = &l.mu, &l.mu
	for range policy.Concurrency {
		l.workers.Go(func() { l.work(&l.calls, l.call) })
	}
	for range burialWorkers {
		l.workers.Go(func() { l.work(&l.burials, l.bury) })
	}
	return l
}

// Limit is the most that the loop asks to hold.
func (l *Loop) Limit() Load { return l.limit }

// Add takes tasks in the order of their arrival. It never blocks.
func (l *Loop) Add(tasks ...*Task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range tasks {
		if t.Scope == nil {
			t.Scope = l.root
		}
		if t.hopeless = t.Event == nil; t.hopeless {
			t.detach()
		}
		l.held.Add(t.Size)
		if t.Key == "" {
			l.activate(t)
			continue
		}
		if t.lane = l.lanes[t.Key]; t.lane != nil {
			t.detach()
			t.lane.last.nextInLane = t
		} else {
			t.lane = &lane{}
			l.lanes[t.Key] = t.lane
			l.activate(t)
		}
		t.lane.last = t
		t.lane.load.Add(t.Size)
	}
	l.notify()
}

func (l *Loop) activate(t *Task) {
	if t.hopeless {
		l.burials.push(t)
	} else {
		l.calls.push(t)
	}
}

// work runs the tasks of a pool until the loop stops. A step says whether the
// task is settled, and if not, how long it sleeps.
func (l *Loop) work(p *pool, step func(*Task) (settled bool, delay time.Duration)) {
	var running *Task
	defer func() {
		if running != nil { // The handler called runtime.Goexit, as testing.T's Fatal does.
			running.Err = errors.New("the handler ended its goroutine")
			delay := l.failed(running)
			l.mu.Lock()
			l.finish(p, running, false, delay)
			l.workers.Go(func() { l.work(p, step) })
		}
		l.notify()
		l.mu.Unlock()
	}()
	l.mu.Lock()
	for !l.root.closed {
		if p.first == nil {
			l.notify()
			p.queued.Wait()
			continue
		}
		t := p.pop()
		if t.Scope.closed {
			l.release(t)
			continue
		}
		p.running++
		t.Scope.running++
		l.notify()
		l.mu.Unlock()
		running = t
		settled, delay := step(t)
		running = nil
		l.mu.Lock()
		l.finish(p, t, settled, delay)
	}
}

func (l *Loop) finish(p *pool, t *Task, settled bool, delay time.Duration) {
	p.running--
	t.Scope.running--
	if settled || t.Scope.closed || l.root.closed {
		l.release(t)
	} else {
		l.sleep(t, delay)
	}
}

// release forgets t, and lets the next task of its key go.
func (l *Loop) release(t *Task) {
	l.held.Remove(t.Size)
	l.pace.current++
	if t.lane == nil {
		return
	}
	t.lane.load.Remove(t.Size)
	if t.nextInLane == nil {
		delete(l.lanes, t.Key)
		return
	}
	l.activate(t.nextInLane)
	t.nextInLane = nil
}

func (l *Loop) sleep(t *Task, delay time.Duration) {
	if delay == 0 {
		l.activate(t)
		return
	}
	l.asleep[t] = time.AfterFunc(delay, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.asleep[t] != nil {
			delete(l.asleep, t)
			l.activate(t)
			l.notify()
		}
	})
}
