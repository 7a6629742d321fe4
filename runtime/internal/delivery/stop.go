package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// cancelGrace is how long a cancelled handler has to return before it is left behind.
const cancelGrace = time.Second

// Scope is a set of tasks that can be withdrawn together, such as those of one
// Kafka partition. A task without one lasts as long as the loop.
type Scope struct {
	ctx     context.Context
	cancel  context.CancelFunc
	closed  bool
	running int
}

func newScope(parent context.Context) *Scope {
	ctx, cancel := context.WithCancel(parent)
	return &Scope{ctx: ctx, cancel: cancel}
}

// NewScope returns a scope that lasts until it is withdrawn or the loop stops.
func (l *Loop) NewScope() *Scope { return newScope(l.root.ctx) }

// Withdraw drops the tasks of some scopes, unsettled. Calls that are running
// have until the timeout before they are cancelled.
func (l *Loop) Withdraw(timeout time.Duration, scopes ...*Scope) error {
	return l.close(timeout, scopes, func() bool {
		return !slices.ContainsFunc(scopes, func(s *Scope) bool { return s.running > 0 })
	})
}

// Stop ends a loop whose broker takes back what is left unsettled. It does not
// wait for retries, and starts calls only in the first tenth of the drain
// timeout, so that the last of them still has time to finish.
func (l *Loop) Stop() error {
	return l.stop(l.policy.DrainTimeout/10, func() bool { return l.calls.idle() && l.burials.idle() })
}

// Finish ends a loop that has nowhere to hand tasks back to. It goes on, with
// retries too, until all are settled or the drain timeout runs out.
func (l *Loop) Finish() error {
	return l.stop(l.policy.DrainTimeout, func() bool { return l.held.Events == 0 })
}

func (l *Loop) stop(working time.Duration, drained func() bool) error {
	deadline := time.Now().Add(l.policy.DrainTimeout)
	l.await(context.Background(), working, drained)
	err := l.close(time.Until(deadline), []*Scope{l.root}, func() bool { return l.calls.running+l.burials.running == 0 })
	if err == nil {
		l.workers.Wait()
	}
	return err
}

func (l *Loop) close(timeout time.Duration, scopes []*Scope, quiet func() bool) error {
	l.mu.Lock()
	for _, s := range scopes {
		s.closed = true
	}
	for t, timer := range l.asleep {
		if t.Scope.closed || l.root.closed {
			timer.Stop()
			delete(l.asleep, t)
			l.release(t)
		}
	}
	l.calls.queued.Broadcast()
	l.burials.queued.Broadcast()
	l.notify()
	l.mu.Unlock()

	inTime := l.await(context.Background(), timeout, quiet)
	for _, s := range scopes {
		s.cancel()
	}
	if inTime {
		return nil
	}
	l.await(context.Background(), cancelGrace, quiet)
	return cedelivery.ErrDrainTimeout
}
