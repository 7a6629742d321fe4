package cedelivery_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

var defaults cedelivery.Policy

// failUntil fails every call before a time. Each call takes a millisecond.
func failUntil(end time.Time, calls *atomic.Int64) tt.Behaviour {
	return func(context.Context, *runtime.Event, int) error {
		time.Sleep(time.Millisecond)
		if time.Now().Before(end) {
			calls.Add(1)
			return tt.ErrDown
		}
		return nil
	}
}

func TestOutageWithTheDefaults(t *testing.T) {
	const total = 12_000
	for name, key := range map[string]tt.KeyFunc{"1 key": tt.OneKey, "5 keys": tt.Keys(5), "1000 keys": tt.Keys(1000), "no key": tt.NoKey} {
		for _, length := range []time.Duration{130 * time.Second, 30 * time.Minute} {
			t.Run(fmt.Sprint(name, " ", length), func(t *testing.T) {
				bubble(t, tt.NewEvents(0, total, key), func(t *testing.T, b *fakeBroker) {
					var calls atomic.Int64
					l := tt.NewLedger(failUntil(time.Now().Add(length), &calls))
					consumer := b.run(t, l, defaults)
					time.Sleep(length)
					if perSecond := float64(calls.Load()) / length.Seconds(); perSecond > 2 || consumer.Ready() != nil {
						t.Errorf("%.1f calls a second, and readiness %v", perSecond, consumer.Ready())
					}
					time.Sleep(30 * time.Second)
					dead := len(b.deadLetters())
					l.WantExactly(t, total-dead)
					if lines := b.log.Count("\n"); dead > 10 || lines > 25+int(4*length.Minutes()) {
						t.Errorf("%d dead letters and %d log lines", dead, lines)
					}
				})
			})
		}
	}
}

// Connections in a pool fail one by one, so some calls succeed after others have failed.
func TestOutageThatComesAndGoes(t *testing.T) {
	const total = 40_000
	for _, key := range []tt.KeyFunc{tt.Keys(5), tt.Keys(1000), tt.NoKey} {
		bubble(t, tt.NewEvents(0, total, key), func(t *testing.T, b *fakeBroker) {
			began := time.Now()
			var calls atomic.Int64
			l := tt.NewLedger(func(context.Context, *runtime.Event, int) error {
				time.Sleep(time.Millisecond)
				call := calls.Add(1)
				if call < 500 || call < 700 && call%3 == 0 || time.Since(began) > 10*time.Minute {
					return nil
				}
				return tt.ErrDown
			})
			b.run(t, l, defaults)
			time.Sleep(11 * time.Minute)
			if dead := len(b.deadLetters()); dead > 10 {
				t.Errorf("%d dead letters", dead)
			}
			l.WantExactly(t, total-len(b.deadLetters()))
		})
	}
}

func TestIgnoredEventsDoNotEndAnOutage(t *testing.T) {
	events := tt.NewEvents(0, 3000, tt.NoKey)
	for i, e := range events {
		if i%10 != 0 {
			e.Type = "com.example.other"
		}
	}
	bubble(t, events, func(t *testing.T, b *fakeBroker) {
		var calls atomic.Int64
		l := tt.NewLedger(failUntil(time.Now().Add(10*time.Minute), &calls))
		mux := runtime.NewMux()
		mux.Register(events[0].Type, l)
		mux.IgnoreUnknown()
		consumer := b.run(t, runtime.HandlerFunc(mux.Handle), defaults)
		time.Sleep(time.Minute)
		if !consumer.Stats().Outage || calls.Load() > 200 {
			t.Errorf("got %+v after %d calls, want an outage", consumer.Stats(), calls.Load())
		}
		time.Sleep(10 * time.Minute)
		l.WantExactly(t, 300)
	})
}

func TestRunOfBadEventsHoldsUpNoOthers(t *testing.T) {
	const bad, total = 3000, 4000
	bubble(t, tt.NewEvents(0, total, tt.NoKey), func(t *testing.T, b *fakeBroker) {
		l := tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
			if time.Sleep(time.Millisecond); tt.NumberOf(e) < bad {
				return tt.ErrDown
			}
			return nil
		})
		b.run(t, l, defaults)
		time.Sleep(10 * time.Second)
		l.WantExactly(t, total-bad)
	})
}

func TestEveryFirstAttemptFails(t *testing.T) {
	for _, failure := range []error{tt.ErrDown, runtime.RetryAfter(tt.ErrDown, 2*time.Second)} {
		bubble(t, tt.NewEvents(0, 3000, tt.NoKey), func(t *testing.T, b *fakeBroker) {
			l := tt.NewLedger(func(_ context.Context, _ *runtime.Event, attempt int) error {
				if attempt == 1 {
					return failure
				}
				return nil
			})
			b.run(t, l, defaults)
			time.Sleep(time.Minute)
			l.WantExactly(t, 3000)
		})
	}
}

func TestOutageDetectionCanBeTurnedOff(t *testing.T) {
	bubble(t, tt.NewEvents(0, 100, tt.NoKey), func(t *testing.T, b *fakeBroker) {
		var calls atomic.Int64
		consumer := b.run(t, tt.NewLedger(failUntil(time.Now().Add(time.Hour), &calls)), cedelivery.Policy{OutageThreshold: -1})
		time.Sleep(2 * time.Minute)
		if stats := consumer.Stats(); len(b.deadLetters()) != 100 || stats.DeadLettered != 100 || stats.Retries != 1400 {
			t.Errorf("%d dead letters and %+v, want each event to use its attempts", len(b.deadLetters()), stats)
		}
	})
}

func TestRestartsDoNotRenewAnOutagesDeadLetters(t *testing.T) {
	bubble(t, tt.NewEvents(0, 2000, tt.Keys(5)), func(t *testing.T, b *fakeBroker) {
		for range 10 {
			consumer := b.run(t, runtime.HandlerFunc(func(context.Context, *runtime.Event) error { return tt.ErrDown }), defaults)
			time.Sleep(3 * time.Minute)
			tt.Check(t, consumer.End())
		}
		if dead := len(b.deadLetters()); dead > 10 {
			t.Errorf("%d dead letters", dead)
		}
	})
}

func TestOutageEndsWhenItsEventsMoveAway(t *testing.T) {
	bubble(t, tt.NewEvents(0, 100, tt.NoKey), func(t *testing.T, b *fakeBroker) {
		consumer := b.run(t, runtime.HandlerFunc(func(context.Context, *runtime.Event) error { return tt.ErrDown }), defaults)
		time.Sleep(time.Minute)
		tt.Check(t, b.session.feed.Revoke(time.Second, b.session.partition))
		b.session.feed.StandBy(true)
		time.Sleep(time.Hour)
		if stats := consumer.Stats(); stats.Outage {
			t.Errorf("%+v, and %d outage lines", stats, b.log.Count("outage:"))
		}
	})
}

func TestGoodEventsBetweenRunsOfBadOnes(t *testing.T) {
	bubble(t, tt.NewEvents(0, 4000, tt.NoKey), func(t *testing.T, b *fakeBroker) {
		l := tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
			if time.Sleep(time.Millisecond); tt.NumberOf(e) < 1000 || tt.NumberOf(e) >= 3000 {
				return tt.ErrDown
			}
			return nil
		})
		b.run(t, l, defaults)
		time.Sleep(5 * time.Minute)
		l.WantExactly(t, 2000)
	})
}

// Some events have nothing to do, and succeed without the database.
func TestOneSuccessDuringAnOutage(t *testing.T) {
	for _, keys := range []int{2, 5, 50} {
		events := tt.NewEvents(0, 15_000, tt.Keys(keys))
		events[9000] = tt.NewEvent(9000, "other")
		bubble(t, events, func(t *testing.T, b *fakeBroker) {
			b.run(t, runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
				if e.PartitionKey() == "other" {
					time.Sleep(time.Second)
					return nil
				}
				return tt.ErrDown
			}), defaults)
			time.Sleep(20 * time.Minute)
			if dead := len(b.deadLetters()); dead > 10 {
				t.Errorf("%d dead letters with %d keys", dead, keys)
			}
		})
	}
}
