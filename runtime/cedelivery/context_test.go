package cedelivery_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestHandlerContextEndsLikeAnyOther(t *testing.T) {
	bubble(t, tt.NewEvents(0, 3, tt.OneKey), func(t *testing.T, b *fakeBroker) {
		kept := make(chan context.Context, 2)
		l := tt.NewLedger(func(ctx context.Context, e *runtime.Event, _ int) error {
			if deadline, ok := ctx.Deadline(); !ok || time.Until(deadline).Round(time.Second) != time.Minute {
				t.Errorf("the deadline is %v", deadline)
			}
			switch tt.NumberOf(e) {
			case 0: // Nobody looks at this context until the call has returned.
				kept <- ctx
			case 1:
				child, cancel := context.WithCancel(ctx)
				t.Cleanup(cancel)
				kept <- child
			case 2: // It is first looked at after its deadline.
				time.Sleep(time.Minute + time.Second)
				if !errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
					t.Errorf("after the timeout, the context's error is %v", ctx.Err())
				}
			}
			return nil
		})
		b.run(t, l, cedelivery.Policy{HandlerTimeout: time.Minute})
		time.Sleep(2 * time.Minute)
		l.WantExactly(t, 3)
		for range 2 {
			if ctx := <-kept; !errors.Is(ctx.Err(), context.Canceled) {
				t.Errorf("after its call, a context's error is %v", ctx.Err())
			}
		}
	})
}
