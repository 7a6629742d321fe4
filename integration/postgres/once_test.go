//go:build interop

package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

var onceSuite = tt.Suite[*database]{
	"concurrent copies have one effect":      testConcurrentCopies,
	"a failure undoes effects and sends":     testOnceFailure,
	"an ignored event is not recorded":       testOnceIgnored,
	"another payload is a permanent error":   testOncePayload,
	"Once inside Once joins its transaction": testNestedOnce,
	"old inbox rows are trimmed":             testInboxTrimming,
	"a silent handler's locks are freed":     testSilentHandler,
	"a hung handler gives up its connection": testHungHandler,
}

func newEffects(t *testing.T, d *database) *topic {
	q := d.newTopic(t)
	q.mustExec(t, "CREATE TABLE effects (applied bigserial, number integer, key text)")
	return q
}

var applyEffect = runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
	return execInHandler(ctx, "INSERT INTO effects (number, key) VALUES ($1, $2)", tt.NumberOf(e), e.PartitionKey())
})

// wantEffects checks that the events below total had one effect each, in order per key.
func wantEffects(t *testing.T, c *client, total int) {
	t.Helper()
	got := value[string](t, c, `
		SELECT format('%s effects of %s events below %s, %s out of order',
			count(*), count(DISTINCT number), coalesce(max(number) + 1, 0), count(*) FILTER (WHERE number < previous))
		FROM (SELECT number, lag(number) OVER (PARTITION BY key ORDER BY applied) AS previous FROM effects) e`)
	if want := fmt.Sprintf("%d effects of %[1]d events below %[1]d, 0 out of order", total); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func testConcurrentCopies(t *testing.T, d *database) {
	q := newEffects(t, d)
	var copies errgroup.Group
	for range 16 {
		once := cepg.Once(q.db, tt.Billing, applyEffect)
		copies.Go(func() (err error) {
			for number := 0; number < 20 && err == nil; number++ {
				err = once.Handle(t.Context(), ordered(number))
			}
			return err
		})
	}
	tt.Check(t, copies.Wait())
	wantEffects(t, q.client, 20)

	// Another consumer, source or type makes it another event.
	otherSource, otherType, long := ordered(0), ordered(0), ordered(0)
	otherSource.Source, otherType.Type, long.ID = "/other", "other", fmt.Sprintf("%x", tt.Noise(1, 5000))
	tt.Check(t, cepg.Once(q.db, "audit", applyEffect).Handle(t.Context(), ordered(0)))
	for _, e := range []*runtime.Event{otherSource, otherType, long} {
		tt.Check(t, cepg.Once(q.db, tt.Billing, applyEffect).Handle(t.Context(), e))
	}
	awaitCount(t, q.client, "effects", 24)
}

func testOnceFailure(t *testing.T, d *database) {
	q := newEffects(t, d)
	handle := func(end func(context.Context) error) error {
		return cepg.Once(q.db, tt.Billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
			tt.Check(t, applyEffect(ctx, e))
			// A sender from another call of Pgx or SQL is on the same database all the same.
			sender, err := cepg.NewSender(cmp.Or(cepg.Pgx(q.pgx), cepg.SQL(q.sql)), "receipts")
			tt.Check(t, err)
			var sends errgroup.Group
			for range 4 {
				sends.Go(func() error { return sender.Send(ctx, e) })
			}
			tt.Check(t, sends.Wait())
			return end(ctx)
		})).Handle(t.Context(), ordered(0))
	}
	wantIs(t, handle(func(context.Context) error { return tt.ErrDown }), tt.ErrDown)
	tt.WantError(t, handle(func(context.Context) error { panic("nil map") }), "nil map")
	tt.WantError(t, handle(func(ctx context.Context) error { _ = execInHandler(ctx, "SELECT 1/0"); return nil }), "committing")
	if err := handle(func(context.Context) error { return runtime.Permanent(tt.ErrDown) }); !runtime.IsPermanent(err) {
		t.Errorf("got %v, want a permanent error", err)
	}
	for range 2 {
		tt.Check(t, handle(func(context.Context) error { return nil }))
	}
	wantEffects(t, q.client, 1)
	if sent := count(t, q.client, "cloudevents.staged"); sent != 4 {
		t.Errorf("%d events were sent, want those of one call", sent)
	}
}

func testOnceIgnored(t *testing.T, d *database) {
	q, mux := newEffects(t, d), runtime.NewMux()
	mux.IgnoreUnknown()
	if ignored, err := runtime.Invoke(t.Context(), cepg.Once(q.db, tt.Billing, mux), ordered(0)); !ignored || err != nil {
		t.Errorf("ignored is %v, with the error %v", ignored, err)
	}
	// A later version of the service has a handler for it.
	tt.Check(t, cepg.Once(q.db, tt.Billing, applyEffect).Handle(t.Context(), ordered(0)))
	wantEffects(t, q.client, 1)
}

func testOncePayload(t *testing.T, d *database) {
	q := newEffects(t, d)
	handle := func(payload string) error {
		e := ordered(0)
		e.Data = []byte(payload)
		return cepg.Once(q.db, tt.Billing, applyEffect).Handle(t.Context(), e)
	}
	tt.Check(t, handle(`{"cents":9007199254740993,"to":"<a>"}`))
	tt.Check(t, handle(`{ "to": "\u003ca\u003e", "cents": 9007199254740993 }`))
	for _, payload := range []string{`{"cents":9007199254740992,"to":"<a>"}`, "", "\xff"} {
		if err := handle(payload); !errors.Is(err, cepg.ErrDifferentPayload) || !runtime.IsPermanent(err) {
			t.Errorf("for the payload %q, got %v", payload, err)
		}
	}
	wantEffects(t, q.client, 1)
}

func testNestedOnce(t *testing.T, d *database) {
	newEffects(t, d)
	q := d.openTopic(t, "orders", 1)
	failing := cepg.Once(q.db, "failing", runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		return cmp.Or(applyEffect(ctx, e), tt.ErrDown)
	}))
	inner := cepg.Once(q.db, "inner", applyEffect)
	tt.Check(t, cepg.Once(q.db, "outer", runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		wantIs(t, failing.Handle(ctx, e), tt.ErrDown)
		return errors.Join(inner.Handle(ctx, e), inner.Handle(ctx, e))
	})).Handle(t.Context(), ordered(0)))
	wantEffects(t, q.client, 1)
	awaitCount(t, q.client, "cloudevents.inbox", 2)
}

func testInboxTrimming(t *testing.T, d *database) {
	q := newEffects(t, d)
	q.mustExec(t, `INSERT INTO cloudevents.inbox (handled_at, key, payload_hash, consumer, type, source, id)
		SELECT now() - age, convert_to(consumer || age || n, 'UTF8'), '', consumer, 't', '/', n
		FROM generate_series(1, 2500) n, (VALUES ('billing', '2h'::interval), ('billing', '10m'), ('audit', '2h')) old (consumer, age)`)
	once := cepg.Once(q.db, tt.Billing, applyEffect, cepg.WithInboxRetention(time.Hour))
	for number := range 3 {
		tt.Check(t, once.Handle(t.Context(), ordered(number)))
	}
	if left := count(t, q.client, "cloudevents.inbox"); left != 2*2500+3 {
		t.Errorf("%d rows are left, want only this consumer's old ones gone", left)
	}
}

// testSilentHandler stands for a process that freezes in a transaction.
func testSilentHandler(t *testing.T, d *database) {
	q := newEffects(t, d)
	frozen, thaw := make(chan struct{}), make(chan struct{})
	first := tt.Background(t, func(ctx context.Context) error {
		silent := cepg.Once(q.db, tt.Billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
			err := applyEffect(ctx, e)
			close(frozen)
			<-thaw
			return err
		}))
		return silent.Handle(stoppedClock{ctx}, ordered(0))
	})
	<-frozen
	tt.Check(t, cepg.Once(q.db, tt.Billing, applyEffect).Handle(t.Context(), ordered(0)))
	close(thaw)
	tt.WantError(t, first.Wait(), "committing")
	wantEffects(t, q.client, 1)
}

// testHungHandler has a handler that ignores the end of its context, on a pool of one.
func testHungHandler(t *testing.T, d *database) {
	newEffects(t, d)
	q := d.openTopic(t, "orders", 1)
	hung, wake := make(chan struct{}), make(chan struct{})
	ctx, timeOut := context.WithCancel(t.Context())
	first := tt.Background(t, func(context.Context) error {
		return cepg.Once(q.db, tt.Billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
			err := applyEffect(ctx, e)
			close(hung)
			select {
			case <-wake:
			case <-t.Context().Done():
			}
			return cmp.Or(err, applyEffect(context.WithoutCancel(ctx), e))
		})).Handle(ctx, ordered(0))
	})
	<-hung
	timeOut()

	retryCtx, cancel := context.WithTimeout(t.Context(), tt.Patience)
	defer cancel()
	tt.Check(t, cepg.Once(q.db, tt.Billing, applyEffect).Handle(retryCtx, ordered(0)))
	close(wake)
	if first.Wait() == nil {
		t.Error("the hung call succeeded after its context had ended")
	}
	wantEffects(t, q.client, 1)
}

// stoppedClock is a context with a near deadline that it never notices.
type stoppedClock struct{ context.Context }

func (stoppedClock) Deadline() (time.Time, bool) { return time.Now().Add(time.Second), true }
