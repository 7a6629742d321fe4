package cedelivery

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// callContext is the context of one handler call. It behaves like one from
// [context.WithTimeout], but makes that only when it is asked whether it has
// ended. Its timer would otherwise be the largest cost of a quick call.
type callContext struct {
	job *job

	once   sync.Once
	inner  context.Context
	cancel context.CancelFunc
	// made is set once inner and cancel are, and ended when the call has returned.
	made, ended atomic.Bool
}

func (c *callContext) makeInner() context.Context {
	c.once.Do(func() {
		parent := c.job.delivery.partition.ctx
		if deadline, ok := c.Deadline(); ok && !c.ended.Load() {
			c.inner, c.cancel = context.WithDeadline(parent, deadline)
		} else {
			c.inner, c.cancel = context.WithCancel(parent)
		}
		c.made.Store(true)
		if c.ended.Load() {
			c.cancel()
		}
	})
	return c.inner
}

// end cancels the context.
func (c *callContext) end() {
	c.ended.Store(true)
	if c.made.Load() {
		c.cancel()
	}
}

func (c *callContext) Done() <-chan struct{} { return c.makeInner().Done() }
func (c *callContext) Err() error            { return c.makeInner().Err() }

func (c *callContext) Deadline() (time.Time, bool) {
	f := c.job.feed
	if f.policy.HandlerTimeout <= 0 {
		return time.Time{}, false
	}
	return f.began.Add(time.Duration(c.job.called.Load())).Add(f.policy.HandlerTimeout), true
}

type (
	attemptKey struct{}
	feedKey    struct{ *Feed }
)

func (c *callContext) Value(key any) any {
	switch {
	case key == (attemptKey{}) || key == (feedKey{c.job.feed}):
		return c.job
	case c.made.Load():
		return c.inner.Value(key) // Package context finds inner this way, to link children to it.
	default:
		return c.job.delivery.partition.ctx.Value(key)
	}
}

// Attempt returns the number of the call that ctx belongs to: 1 for an event's
// first call, 2 for its first retry, and so on. Outside a consumer's handler it
// returns 1. After a restart the count can begin again.
func Attempt(ctx context.Context) int {
	if j, ok := ctx.Value(attemptKey{}).(*job); ok {
		return j.attempt
	}
	return 1
}

// InHandler reports whether ctx comes from one of this feed's handler calls.
func (f *Feed) InHandler(ctx context.Context) bool { return ctx.Value(feedKey{f}) != nil }
