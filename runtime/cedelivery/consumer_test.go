package cedelivery_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestPrefetchIsLimited(t *testing.T) {
	block := func(ctx context.Context, _ *runtime.Event) error { <-ctx.Done(); return ctx.Err() }
	fail := func(context.Context, *runtime.Event) error { return tt.ErrDown }
	refuse := func(context.Context, *runtime.Event) error { return runtime.Permanent(tt.ErrDown) }
	const limit = cedelivery.DefaultMaxHeldEvents
	for name, c := range map[string]struct {
		handler           runtime.HandlerFunc
		key               tt.KeyFunc
		size, least, most int
	}{
		"busy workers leave the backlog to others": {block, tt.NoKey, 1, 33, limit / 10},
		"one slow key":         {block, tt.OneKey, 1, limit, limit},
		"one failing key":      {fail, tt.OneKey, 1, limit, limit},
		"large events":         {fail, tt.NoKey, 1 << 20, 64, 64},
		"hanging dead letters": {refuse, tt.NoKey, 1, limit, limit},
	} {
		bubble(t, tt.NewEvents(0, limit+500, c.key), func(t *testing.T, b *fakeBroker) {
			b.size, b.lettersHang = c.size, true
			consumer := b.run(t, c.handler, defaults)
			time.Sleep(30 * time.Second)
			if held := consumer.Stats().Held; held < c.least || held > c.most {
				t.Errorf("%s: it holds %d events, want %d to %d", name, held, c.least, c.most)
			}
		})
	}
}

func TestHungCallWithTheDefaults(t *testing.T) {
	bubble(t, tt.NewEvents(0, 3, tt.OneKey), func(t *testing.T, b *fakeBroker) {
		l := tt.NewLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
			if tt.NumberOf(e) == 1 && attempt == 1 {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		b.run(t, l, defaults)
		time.Sleep(time.Minute)
		if b.log.Count(`slow or stuck" system=fake topic=orders consumer=billing type=com.example.order.created source=/shop id=1`) == 0 {
			t.Errorf("the log does not name the call:\n%s", &b.log)
		}
		time.Sleep(4*time.Minute - time.Second)
		l.WantExactly(t, 1)
		time.Sleep(2 * time.Second)
		l.WantExactly(t, 3)
		if b.log.Count("within its timeout of 5m0s") != 1 {
			t.Errorf("the log does not report the timeout:\n%s", &b.log)
		}
	})
}

func TestCallsThatNeverReturnMakeTheConsumerUnready(t *testing.T) {
	bubble(t, tt.NewEvents(0, 100, tt.NoKey), func(t *testing.T, b *fakeBroker) {
		unblocked := make(chan struct{})
		l := tt.NewLedger(func(context.Context, *runtime.Event, int) error { <-unblocked; return nil })
		consumer := b.run(t, l, defaults)
		time.Sleep(6 * time.Minute)
		tt.WantError(t, consumer.Ready(), "have not returned")
		close(unblocked)
		time.Sleep(time.Minute)
		if err := consumer.Ready(); err != nil || b.backlog() > 0 {
			t.Errorf("readiness %v, with %d events left", err, b.backlog())
		}
	})
}

func TestBrokerIsAwayForAMinute(t *testing.T) {
	bubble(t, tt.NewEvents(0, 100, tt.NoKey), func(t *testing.T, b *fakeBroker) {
		refused := errors.New("connection refused")
		b.away = refused
		consumer := b.run(t, tt.NewLedger(nil), defaults)
		time.Sleep(time.Minute)
		if lines := b.log.Count("connection refused"); !errors.Is(consumer.Ready(), refused) || lines < 2 || lines > 6 {
			t.Errorf("readiness %v, and the log:\n%s", consumer.Ready(), &b.log)
		}
		b.locked(func() { b.away = nil })
		time.Sleep(2 * time.Second)
		if consumer.Ready() != nil || b.log.Count("working again") != 1 || b.backlog() > 0 {
			t.Errorf("readiness %v, %d events left, and the log:\n%s", consumer.Ready(), b.backlog(), &b.log)
		}
	})
}

func TestStoredAttemptsCarryOn(t *testing.T) {
	bubble(t, tt.NewEvents(0, 1, tt.OneKey), func(t *testing.T, b *fakeBroker) {
		l := tt.NewLedger(func(ctx context.Context, _ *runtime.Event, attempt int) error {
			if got := cedelivery.Attempt(ctx); got != attempt {
				t.Errorf("Attempt is %d in call %d", got, attempt)
			}
			return tt.ErrDown
		})
		for range 12 {
			consumer := b.run(t, l, defaults)
			time.Sleep(10 * time.Second)
			tt.Check(t, consumer.End())
		}
		if letters := b.deadLetters(); len(letters) != 1 || letters[0].Attempts != 15 {
			t.Errorf("got %+v, want one letter after 15 attempts", letters)
		}
	})
}

func TestOrderHoldsWhilePartitionsAreRevokedAndClaimed(t *testing.T) {
	for seed := range uint64(10) {
		bubble(t, nil, func(t *testing.T, b *fakeBroker) {
			events := tt.NewEvents(0, 600, tt.Keys(20))
			var mu sync.Mutex
			active, last := map[string]bool{}, map[string]int{}
			b.run(t, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
				k, n := e.PartitionKey(), tt.NumberOf(e)
				mu.Lock()
				if active[k] || n < last[k] {
					t.Errorf("event %d overlaps or is late", n)
				}
				active[k], last[k] = true, n
				mu.Unlock()
				defer func() { mu.Lock(); active[k] = false; mu.Unlock() }()
				select {
				case <-time.After(time.Duration(tt.NumberOf(e)*7%50) * time.Millisecond):
				case <-ctx.Done():
					return ctx.Err()
				}
				if (tt.NumberOf(e)+cedelivery.Attempt(ctx))%4 == 0 {
					return tt.ErrDown
				}
				return nil
			}), defaults)
			s := b.session
			var wg sync.WaitGroup
			for part := range 4 {
				wg.Go(func() {
					r := rand.New(rand.NewPCG(seed, uint64(part)))
					for range 60 {
						p := s.feed.Claim(r.IntN(3))
						b.locked(func() {
							for i := part; i < len(events); i += 4 {
								if !b.acknowledged[i] {
									p.Add(&cedelivery.Delivery{Message: fakeMessage{s, i}, Event: events[i], Key: events[i].PartitionKey(), Size: 1, Retry: b.retries[i]})
								}
							}
						})
						time.Sleep(time.Duration(r.IntN(1000)) * time.Millisecond)
						_ = s.feed.Revoke(time.Duration(r.IntN(30))*time.Millisecond, p)
						_ = s.Commit(t.Context())
					}
				})
			}
			wg.Wait()
			if len(b.acknowledged) != 600 {
				t.Errorf("%d acknowledged", len(b.acknowledged))
			}
		})
	}
}

func TestMisuse(t *testing.T) {
	bubble(t, nil, func(t *testing.T, b *fakeBroker) {
		_, err := cedelivery.NewConsumer(b, cedelivery.Policy{MaxAttempts: -1})
		tt.WantError(t, err, "MaxAttempts is negative")
		consumer := b.run(t, tt.NewLedger(nil), defaults)
		tt.WantError(t, consumer.Run(t.Context(), tt.NewLedger(nil)), "already running")
		tt.WantError(t, consumer.Run(t.Context(), nil), `fake consumer "billing" of "orders": the handler is nil`)
	})
}

func FuzzLetterFormat(f *testing.F) {
	f.Add("Broker-Msg-Id", "1", "line\r\nbreak \xff", 3)
	f.Add("Dead-Letter-Original-Dead-Letter-Cause", "", "", 0)
	format := cedelivery.LetterFormat{ReservedPrefixes: []string{"broker-"}}
	f.Fuzz(func(t *testing.T, name, value, cause string, attempts int) {
		letter := cedelivery.DeadLetter{
			Headers: []cedelivery.Header{{Name: name, Value: value}},
			Cause:   cause, Attempts: attempts, Time: time.Unix(1e9, 1).UTC(), Origin: "orders@1",
		}
		format.Parse(letter.Headers) // Any header at all is readable.
		stored := format.Headers(letter)
		if strings.HasPrefix(stored[0].Name, "Broker-") || strings.ContainsAny(stored[1].Value, "\r\n\x00") {
			t.Errorf("%q is not safe to store", stored)
		}
		if got := format.Parse(stored); !reflect.DeepEqual(got, letter) {
			t.Errorf("got %+v, want %+v", got, letter)
		}
	})
}
