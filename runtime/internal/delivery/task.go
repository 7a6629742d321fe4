package delivery

import (
	"context"
	"sync"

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
