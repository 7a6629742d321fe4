package cemem_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	goruntime "runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cemem"
)

// These tests run on synctest's clock, so they see the default policy's real
// delays, and fail if a goroutine is left behind.

var errDown = errors.New("the database is down")

type rig struct {
	*testing.T
	*cemem.Sender
	queue *cemem.Queue
}

func bubble(t *testing.T, test func(rig), opts ...cemem.QueueOption) {
	synctest.Test(t, func(t *testing.T) {
		q := cemem.NewQueue(opts...)
		sender, err := cemem.NewSender(q)
		if err != nil {
			t.Fatal(err)
		}
		test(rig{t, sender, q})
	})
}

func event(number int, key string) *runtime.Event {
	e := orderCreated(strconv.Itoa(number))
	if key != "" {
		runtime.WithPartitionKey(key)(&e.Attributes)
	}
	return e
}

func (r rig) send(count int, key string) {
	r.Helper()
	for number := range count {
		if err := r.Send(r.Context(), event(number, key)); err != nil {
			r.Fatal(err)
		}
	}
}

// consume starts a consumer with the default policy.
func (r rig) consume(h runtime.HandlerFunc) (stop func() error) {
	ctx, cancel := context.WithCancel(r.Context())
	result := make(chan error, 1)
	cfg := cemem.ConsumerConfig{Policy: cedelivery.Policy{Logger: slog.New(slog.DiscardHandler)}}
	go func() { result <- cemem.Consume(ctx, r.queue, h, cfg) }()
	synctest.Wait()
	return func() error { cancel(); return <-result }
}

func (r rig) stop(stop func() error, wantDead int) []cedelivery.DeadLetter {
	r.Helper()
	err := stop()
	letters := cemem.TakeDeadLetters(r.queue)
	if err != nil || len(letters) != wantDead {
		r.Fatalf("stopped with %v and %d dead letters, want nil and %d", err, len(letters), wantDead)
	}
	return letters
}

func TestRetryDelays(t *testing.T) {
	for _, c := range []struct {
		err         error
		least, most time.Duration
	}{
		{errDown, 80 * time.Millisecond, 121 * time.Millisecond},
		{runtime.RetryAfter(errDown, 20*time.Second), 20 * time.Second, 20 * time.Second},
		{runtime.RetryAfter(errDown, 0), 80 * time.Millisecond, 121 * time.Millisecond},
		{&runtime.SendError{Failures: []runtime.SendFailure{{Err: runtime.Permanent(errDown)}}}, 80 * time.Millisecond, 121 * time.Millisecond},
	} {
		bubble(t, func(r rig) {
			var calls []time.Time
			r.send(1, "")
			r.stop(r.consume(func(context.Context, *runtime.Event) error {
				if calls = append(calls, time.Now()); len(calls) == 1 {
					return c.err
				}
				return nil
			}), 0)
			if delay := calls[1].Sub(calls[0]); delay < c.least || delay > c.most {
				r.Errorf("%v was retried after %v", c.err, delay)
			}
		})
	}
}

func TestDefaultsRideOutAMinute(t *testing.T) {
	bubble(t, func(r rig) {
		back := time.Now().Add(time.Minute)
		r.send(500, "")
		r.send(9000, "busy")
		stop := r.consume(func(context.Context, *runtime.Event) error {
			if time.Now().Before(back) {
				return errDown
			}
			return nil
		})
		time.Sleep(time.Minute)
		r.stop(stop, 0)
	})
}

func TestDefaultsGiveUp(t *testing.T) {
	bubble(t, func(r rig) {
		began := time.Now()
		r.send(2, "key")
		stop := r.consume(func(context.Context, *runtime.Event) error { return errDown })
		time.Sleep(4 * time.Minute)
		for _, letter := range r.stop(stop, 2) {
			if took := letter.Time.Sub(began); letter.Attempts != 15 || took < 65*time.Second || took > 100*time.Second {
				r.Errorf("gave up after %d attempts and %v", letter.Attempts, took)
			}
			began = letter.Time
		}
	})
}

func TestBusyKeyThatBeginsToFailDoesNotBlockSenders(t *testing.T) {
	bubble(t, func(r rig) {
		stop := r.consume(func(_ context.Context, e *runtime.Event) error {
			if number, _ := strconv.Atoi(e.ID); e.PartitionKey() == "busy" {
				time.Sleep(time.Millisecond)
				if number >= 100 {
					return errDown
				}
			}
			return nil
		})
		ctx, cancel := context.WithTimeout(r.Context(), 5*time.Minute)
		defer cancel()
		for number := range 5000 {
			if err := r.Send(ctx, event(number, []string{"busy", "busy", "busy", "other"}[number%4])); err != nil {
				r.Errorf("the failing key shut out the other: %v", err)
				break
			}
		}
		_ = stop()
	}, cemem.WithCapacity(400, 0))
}

func TestLettersOfAStoppedQueueKeepTheirFailure(t *testing.T) {
	bubble(t, func(r rig) {
		r.send(1, "")
		_ = r.consume(func(context.Context, *runtime.Event) error { return errDown })()
		if letter := cemem.TakeDeadLetters(r.queue)[0]; letter.Attempts < 2 || !strings.Contains(letter.Cause, errDown.Error()) {
			r.Errorf("got %d attempts and the cause %q", letter.Attempts, letter.Cause)
		}
	})
}

func TestHandlerEndsItsGoroutine(t *testing.T) {
	bubble(t, func(r rig) {
		r.send(9, "")
		stop := r.consume(func(context.Context, *runtime.Event) error { goruntime.Goexit(); return nil })
		time.Sleep(2 * time.Minute)
		r.stop(stop, 9)
	})
}

func TestBackPressure(t *testing.T) {
	for _, capacity := range []cemem.QueueOption{cemem.WithCapacity(3, 0), cemem.WithCapacity(0, 25_000)} {
		bubble(t, func(r rig) {
			events := make([]*runtime.Event, 5)
			for i := range events {
				events[i] = event(i, "key")
				events[i].Data = make([]byte, 10_000)
			}
			ctx, cancel := context.WithTimeout(r.Context(), time.Second)
			defer cancel()
			failed, ok := errors.AsType[*runtime.SendError](r.Send(ctx, events...))
			if !ok || len(failed.Failures) != 2 || failed.Failures[0].Index != 3 || !failed.Retryable() || !errors.Is(failed, context.DeadlineExceeded) {
				r.Fatalf("got %v, want events 3 and 4 to time out", failed)
			}
			events[0].Data[0] = 1 // The queue has its own copy.

			var order string
			stop := r.consume(func(_ context.Context, e *runtime.Event) error {
				time.Sleep(time.Second)
				order += fmt.Sprint(e.ID, e.Data[0], " ")
				return nil
			})
			if err := r.Send(r.Context(), events[3], events[4], events[1], events[2]); err != nil {
				r.Fatal(err)
			}
			if r.stop(stop, 0); strings.Join(strings.Fields(order), "") != "00102030401020" {
				r.Errorf("handled %s", order)
			}
		}, capacity)
	}
}

func TestHandlerSendsToItsOwnFullQueueWhileDraining(t *testing.T) {
	bubble(t, func(r rig) {
		var handled atomic.Int32
		r.send(1, "")
		r.stop(r.consume(func(ctx context.Context, e *runtime.Event) error {
			handled.Add(1)
			time.Sleep(time.Second)
			if depth, _ := strconv.Atoi(e.ID); depth < 3 {
				return r.Send(ctx, event(depth+1, ""), event(depth+1, ""))
			}
			return nil
		}), 0)
		if handled.Load() != 15 {
			r.Errorf("handled %d events, want 15", handled.Load())
		}
	}, cemem.WithCapacity(1, 0))
}

func TestDrainTimeoutDropsNothing(t *testing.T) {
	bubble(t, func(r rig) {
		r.send(3, "hangs")
		r.send(2, "fails")
		began := time.Now()
		err := r.consume(func(ctx context.Context, e *runtime.Event) error {
			if e.PartitionKey() == "hangs" {
				if <-ctx.Done(); time.Since(began) != 25*time.Second {
					r.Errorf("cancelled after %v", time.Since(began))
				}
			}
			return errDown
		})()
		if !errors.Is(err, cedelivery.ErrDrainTimeout) || !strings.Contains(err.Error(), "5 events") {
			r.Errorf("got %v, want a drain timeout with 5 events left", err)
		}
		if err := r.Send(r.Context(), event(9, "")); !errors.Is(err, cemem.ErrStopped) {
			r.Errorf("got %v, want ErrStopped", err)
		}
		if resent, err := cemem.Resend(r.Context(), r.queue, cemem.ConsumerConfig{}); resent != 5 || err != nil {
			r.Errorf("resent %d with error %v, want 5", resent, err)
		}
		var handled atomic.Int32
		stop := r.consume(func(context.Context, *runtime.Event) error { handled.Add(1); return nil })
		r.send(1, "")
		if r.stop(stop, 0); handled.Load() != 6 {
			r.Errorf("handled %d events, want 6", handled.Load())
		}
	})
}

func TestSecondConsumerIsRefused(t *testing.T) {
	bubble(t, func(r rig) {
		accept := func(context.Context, *runtime.Event) error { return nil }
		stop := r.consume(accept)
		if err := r.consume(accept)(); err == nil || !strings.Contains(err.Error(), "already has a consumer") {
			r.Errorf("got %v", err)
		}
		r.stop(stop, 0)
	})
}

// Whatever handlers do, each event ends up once, and a key's calls never overlap or go back.
func TestRandomOutcomes(t *testing.T) {
	for seed := range uint64(20) {
		bubble(t, func(r rig) {
			const count = 300
			var mu sync.Mutex
			random, keys := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			ends, newest, busy := map[string]int{}, map[string]int{}, map[string]bool{}
			stop := r.consume(func(_ context.Context, e *runtime.Event) error {
				number, _ := strconv.Atoi(e.ID)
				key := e.PartitionKey()
				mu.Lock()
				defer mu.Unlock()
				if key != "" && (busy[key] || number < newest[key]) {
					r.Errorf("seed %d: event %d is out of turn", seed, number)
				}
				busy[key], newest[key] = true, number
				dice := random.IntN(100)
				mu.Unlock()
				time.Sleep(time.Duration(dice%7) * time.Millisecond)
				mu.Lock()
				switch busy[key] = false; {
				case dice < 10:
					panic(dice)
				case dice < 20:
					return runtime.Permanent(errDown)
				case dice < 50:
					return errDown
				}
				ends[e.ID]++
				return nil
			})
			for number := range count {
				if err := r.Send(r.Context(), event(number, strings.Repeat("k", keys.IntN(8)))); err != nil {
					r.Fatal(err)
				}
			}
			time.Sleep(time.Hour)
			for _, letter := range r.stop(stop, count-func() int { mu.Lock(); defer mu.Unlock(); return len(ends) }()) {
				ends[letter.Event.ID]++
			}
			for number := range count {
				if got := ends[strconv.Itoa(number)]; got != 1 {
					r.Errorf("seed %d: event %d ended up %d times", seed, number, got)
				}
			}
		}, cemem.WithCapacity(1+int(seed)*10, 0))
	}
}
