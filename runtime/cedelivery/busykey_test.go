package cedelivery_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func busyKey(every int) tt.KeyFunc {
	return func(n int) string {
		if n%every == every/2 {
			return fmt.Sprint("healthy", n)
		}
		return "busy"
	}
}

func TestBusyFailingKey(t *testing.T) {
	const total, healthyEvery = 30_000, 100
	for _, asksForDelay := range []bool{false, true} {
		bubble(t, tt.NewEvents(0, total, busyKey(healthyEvery)), func(t *testing.T, b *fakeBroker) {
			l := tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
				switch time.Sleep(time.Millisecond); {
				case e.PartitionKey() != "busy":
					return nil
				case asksForDelay:
					return runtime.RetryAfter(tt.ErrDown, time.Second)
				}
				return tt.ErrDown
			})
			b.run(t, l, defaults)
			time.Sleep(3 * time.Minute)
			for i, letter := range b.deadLetters() {
				early := letter.Attempts < 15
				if early && (asksForDelay || i == 0) || early != strings.Contains(letter.Cause, "given up early") {
					t.Fatalf("letter %d has %d attempts and the cause %q", i, letter.Attempts, letter.Cause)
				}
			}
			if !asksForDelay {
				l.WantExactly(t, total/healthyEvery)
			}
		})
	}
}

func TestBusyKeyStarvesNoOthers(t *testing.T) {
	const total = 30_000
	for name, c := range map[string]struct {
		every, goodFirst, poison int
		failsAfter               time.Duration
	}{
		"slow failure":      {100, 0, -1, 2 * time.Second},
		"slow, 1 in 20":     {20, 0, -1, 2 * time.Second},
		"begins mid-stream": {100, 1000, -1, time.Millisecond},
		"one other poison":  {100, 0, 12_050, time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, tt.NewEvents(0, total, busyKey(c.every)), func(t *testing.T, b *fakeBroker) {
				var healthy atomic.Int64
				consumer := b.run(t, runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
					n := tt.NumberOf(e)
					if e.PartitionKey() == "busy" && n >= c.goodFirst || n == c.poison {
						time.Sleep(c.failsAfter)
						return tt.ErrDown
					}
					if time.Sleep(time.Millisecond); e.PartitionKey() != "busy" {
						healthy.Add(1)
					}
					return nil
				}), defaults)
				time.Sleep(10 * time.Minute)
				if want := int64(total / c.every); healthy.Load() < want-1 {
					t.Errorf("%d of %d healthy events were handled; %+v, ready %v", healthy.Load(), want, consumer.Stats(), consumer.Ready())
				}
			})
		})
	}
}
