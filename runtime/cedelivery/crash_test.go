package cedelivery_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// runUntilCrash runs a consumer whose handler ends the process at some events,
// after a delay. It reports whether that happened within ten minutes.
func runUntilCrash(t *testing.T, b *fakeBroker, l *tt.Ledger, culprits []int, delay time.Duration) bool {
	crashed, crash := context.WithCancel(t.Context())
	defer crash()
	consumer := b.run(t, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		time.Sleep(3 * time.Millisecond)
		if slices.Contains(culprits, tt.NumberOf(e)) && crashed.Err() == nil {
			time.Sleep(delay)
			if crashed.Err() == nil {
				b.crash()
				crash()
			}
		}
		if crashed.Err() != nil {
			return tt.ErrDown
		}
		return l.Handle(ctx, e)
	}), cedelivery.Policy{DrainTimeout: 2 * time.Minute})
	select {
	case <-crashed.Done():
	case <-time.After(10 * time.Minute):
	}
	tt.Check(t, consumer.End())
	return crashed.Err() != nil
}

func TestEventThatEndsTheProcess(t *testing.T) {
	const total = 3000
	for name, c := range map[string]struct {
		key      tt.KeyFunc
		culprits []int
		delay    time.Duration
	}{
		"the first event":   {tt.Keys(50), []int{0}, 0},
		"without keys":      {tt.NoKey, []int{2500}, 0},
		"one key":           {tt.OneKey, []int{2500}, 0},
		"two side by side":  {tt.Keys(50), []int{700, 701}, 0},
		"slowly, as by OOM": {tt.Keys(50), []int{700}, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, tt.NewEvents(0, total, c.key), func(t *testing.T, b *fakeBroker) {
				l := tt.NewLedger(nil)
				for restarts := 0; runUntilCrash(t, b, l, c.culprits, c.delay); restarts++ {
					if restarts == 10 {
						t.Fatal("it still crashes after 10 restarts")
					}
				}
				var dead []int
				for _, letter := range b.deadLetters() {
					dead = append(dead, tt.NumberOf(letter.Event))
					if !strings.Contains(letter.Cause, "crashed") {
						t.Errorf("the cause is %q", letter.Cause)
					}
				}
				l.WantInOrder(t)
				if slices.Sort(dead); !slices.Equal(dead, c.culprits) || l.Count() != total-len(dead) || b.backlog() > 0 {
					t.Errorf("the dead letters are %v, with %d handled and %d left", dead, l.Count(), b.backlog())
				}
			})
		})
	}
}

func TestOrdinaryKillsCostNothing(t *testing.T) {
	bubble(t, tt.NewEvents(0, 20_000, tt.Keys(1000)), func(t *testing.T, b *fakeBroker) {
		var calls atomic.Int64
		slow := runtime.HandlerFunc(func(context.Context, *runtime.Event) error {
			calls.Add(1)
			time.Sleep(time.Second)
			return nil
		})
		for range 5 {
			calls.Store(0)
			consumer := b.run(t, slow, defaults)
			time.Sleep(time.Minute)
			b.crash()
			if calls.Load() < 60*32 || b.saves > 0 {
				t.Errorf("%d calls in a minute, of which %d were recorded first", calls.Load(), b.saves)
			}
			tt.Check(t, consumer.End())
		}
	})
}

func TestFrequentKillsBlameNoEvent(t *testing.T) {
	bubble(t, tt.NewEvents(0, 5000, tt.Keys(50)), func(t *testing.T, b *fakeBroker) {
		l := tt.NewLedger(func(context.Context, *runtime.Event, int) error {
			time.Sleep(20 * time.Millisecond)
			return nil
		})
		for b.backlog() > 0 {
			consumer := b.run(t, l, cedelivery.Policy{DrainTimeout: time.Millisecond})
			time.Sleep(310 * time.Millisecond)
			b.crash()
			_ = consumer.End()
		}
		if letters := b.deadLetters(); len(letters) > 0 || l.Count() != 5000 {
			t.Errorf("handled %d events, and made the dead letters %v", l.Count(), letters)
		}
	})
}

func TestHungCallAfterKillsStopsNoOthers(t *testing.T) {
	bubble(t, tt.NewEvents(0, 40_000, tt.Keys(1000)), func(t *testing.T, b *fakeBroker) {
		var handled atomic.Int64
		h := runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
			if tt.NumberOf(e) == 0 {
				<-ctx.Done()
				return ctx.Err()
			}
			time.Sleep(time.Second)
			handled.Add(1)
			return nil
		})
		for run := 1; run <= 4; run++ {
			handled.Store(0)
			consumer := b.run(t, h, defaults)
			time.Sleep(4 * time.Minute)
			if handled.Load() < 1000 {
				t.Errorf("run %d handled %d events in 4 minutes; ready %v", run, handled.Load(), consumer.Ready())
			}
			b.crash()
			_ = consumer.End()
		}
	})
}
