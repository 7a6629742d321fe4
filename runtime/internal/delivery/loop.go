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
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// Message is a transport's side of a [Task].
type Message interface {
	// Bury stores the message as a dead letter. It is called until it succeeds.
	// The letter comes with Cause, Attempts and Time.
	Bury(ctx context.Context, letter cedelivery.DeadLetter) error
	// Settle acknowledges the message, once it is handled or buried.
	Settle()
}

// Borrower is a [Message] that points into a far larger buffer, which it must
// not keep alive while it waits.
type Borrower interface {
	// Detach makes copies. It is called before the task waits for anything but a
	// worker, and before Bury. It may run under the loop's lock, and repeatedly.
	Detach()
}

// Task is one message on its way through the loop.
type Task struct {
	Message Message
	Scope   *Scope
	// Event is never changed: each attempt gets a copy. If the message is no
	// event, Event is nil and Err says why.
	Event *runtime.Event
	Err   error
	// Key orders the task behind others with that key, unless it is empty.
	Key string
	// Size is roughly the memory that the message takes.
	Size int

	lane       *lane
	nextInLane *Task
	nextInPool *Task
	attempts   int
	hopeless   bool // Only burial is left.
	backOff    *backoff.ExponentialBackOff
}

func (t *Task) detach() {
	if borrower, ok := t.Message.(Borrower); ok {
		borrower.Detach()
	}
}

// lane is the tasks of one key, linked from the oldest on.
type lane struct {
	last *Task
	load Load
	// failing is set from when a task uses up its attempts until one succeeds.
	failing bool
}

// pool is a queue of tasks that can run now, and the workers that run them.
type pool struct {
	first, last *Task
	running     int
	queued      sync.Cond
}

func (p *pool) push(t *Task) {
	if p.first == nil {
		p.first = t
	} else {
		p.last.nextInPool = t
	}
	p.last = t
}

func (p *pool) pop() *Task {
	t := p.first
	if p.first, t.nextInPool = t.nextInPool, nil; p.first == nil {
		p.last = nil
	}
	return t
}

func (p *pool) idle() bool { return p.first == nil && p.running == 0 }

// Loop delivers tasks to one handler.
type Loop struct {
	handler runtime.Handler
	policy  cedelivery.Policy
	limit   Load
	root    *Scope
	workers sync.WaitGroup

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
	l.mu.Lock()
	defer l.mu.Unlock()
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
		settled, delay := step(t)
		l.mu.Lock()
		p.running--
		t.Scope.running--
		if settled || t.Scope.closed || l.root.closed {
			l.release(t)
		} else {
			l.sleep(t, delay)
		}
	}
	l.notify()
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
