package runtime

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
)

// PanicError reports that a handler panicked. It wraps nothing, so the event is always retried.
type PanicError struct {
	// Message is the value that the handler panicked with, as text.
	Message string
	// Stack is the stack trace of the handler's goroutine.
	Stack []byte
}

func (e *PanicError) Error() string { return "handler panicked: " + e.Message }

// Invoke calls h as a transport should: a panic comes back as a [*PanicError].
//
// The result ignored is true if the call succeeded without doing anything: a [Mux]
// dropped e because of [Mux.IgnoreUnknown], and no other Mux had a handler for it.
func Invoke(ctx context.Context, h Handler, e *Event) (ignored bool, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Message: fmt.Sprint(value), Stack: debug.Stack()}
		}
	}()
	call := &invocation{Context: ctx}
	err = resultFor(e, h.Handle(call, e))
	routing := call.routing.Load()
	noteRouting(ctx, routing) // Invoke may run inside another call to Invoke.
	return err == nil && routing == routedNowhere, err
}

// What the muxes did with an event during one call to Invoke. Several muxes
// may see one event, so these are bits.
const (
	routedToHandler uint32 = 1 << iota
	routedNowhere
)

// invocation is the context of one call to Invoke.
type invocation struct {
	context.Context
	routing atomic.Uint32
}

type invocationKey struct{}

func (c *invocation) Value(key any) any {
	if key == (invocationKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// noteRouting tells the innermost call to Invoke, if there is one, what a Mux did with the event.
func noteRouting(ctx context.Context, routing uint32) {
	if call, ok := ctx.Value(invocationKey{}).(*invocation); ok {
		call.routing.Or(routing)
	}
}
