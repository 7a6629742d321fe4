// Package invoke calls a handler on behalf of a transport.
package invoke

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// PanicError is a handler's panic. It wraps nothing, so it is always retried.
type PanicError struct {
	Message string
	Stack   []byte
}

func (e *PanicError) Error() string { return "handler panicked: " + e.Message }

// Handler calls h, and turns a panic into a [*PanicError].
func Handler(ctx context.Context, h runtime.Handler, e *runtime.Event) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Message: fmt.Sprint(value), Stack: debug.Stack()}
		}
	}()
	return h.Handle(ctx, e)
}
