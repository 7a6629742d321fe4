package brokers

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// queueSuite holds on every transport that runs the delivery loop.
var queueSuite = suite[queue]{
	"concurrency is bounded":          testConcurrencyIsBounded,
	"a slow event is not overtaken":   testSlowEventIsNotOvertaken,
	"a failing key holds up no other": func(t *testing.T, q queue) { testStuckKey(t, q, false) },
	"a hanging key holds up no other": func(t *testing.T, q queue) { testStuckKey(t, q, true) },
	"an outage loses nothing":         testOutage,
	"dead letters":                    testDeadLetters,
	"stop with a backlog":             testStopWithBacklog,
}

func testConcurrencyIsBounded(t *testing.T, q queue) {
	var active atomic.Int32
	release := make(chan struct{})
	l := newLedger(func(context.Context, *runtime.Event, int) error {
		defer active.Add(-1)
		if n := active.Add(1); n > 3 {
			t.Errorf("%d calls at once", n)
		}
		<-release
		time.Sleep(time.Millisecond)
		return nil
	})
	send(t, q, newEvents(0, 100, noKey)...)
	consumer := start(t, q, billing, l, cedelivery.Policy{Concurrency: 3})
	eventually(t, "three calls run", func() bool { return active.Load() >= 3 })
	close(release)
	l.await(t, 100)
	consumer.stop(t)
	l.wantExactly(t, 100)
}

func testSlowEventIsNotOvertaken(t *testing.T, q queue) {
	l := newLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if numberOf(e) == 0 {
			time.Sleep(300 * time.Millisecond)
		}
		return nil
	})
	send(t, q, newEvents(0, 5, oneKey)...)
	consumer := start(t, q, billing, l, quick)
	l.await(t, 5)
	consumer.stop(t)
	l.wantExactly(t, 5)
}

func testStuckKey(t *testing.T, q queue, hangs bool) {
	const stuck, others = 1500, 100
	mended, mend := context.WithCancel(t.Context())
	defer mend()
	l := newLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if e.PartitionKey() == "one" && hangs {
			<-mended.Done()
		} else if e.PartitionKey() == "one" && mended.Err() == nil {
			return errDown
		}
		return nil
	})
	send(t, q, newEvents(0, stuck, oneKey)...)
	send(t, q, newEvents(stuck, stuck+others, keys(50))...)
	policy := stubborn
	policy.Concurrency = 2
	consumer := start(t, q, billing, l, policy)
	l.await(t, others)
	mend()
	l.await(t, stuck+others)
	consumer.stop(t)
	l.wantExactly(t, stuck+others)
}

func testOutage(t *testing.T, q queue) {
	const count = 300
	var calls atomic.Int32
	l := newLedger(func(context.Context, *runtime.Event, int) error {
		if calls.Add(1) < 2*count {
			return errDown
		}
		return nil
	})
	send(t, q, newEvents(0, count, keys(100))...)
	policy := stubborn
	policy.Concurrency = 1
	consumer := start(t, q, billing, l, policy)
	l.await(t, count)
	consumer.stop(t)
	l.wantExactly(t, count)
	awaitLetters(t, q, billing, 0)
}

func testDeadLetters(t *testing.T, q queue) {
	const awkward = "line one\r\nNats-Msg-Id: \"x\"\x00 "
	var mended atomic.Bool
	l := newLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if mended.Load() {
			return nil
		}
		clear(e.Data)
		switch numberOf(e) {
		case 0:
			return errDown
		case 1:
			return runtime.Permanent(errors.New(awkward + strings.Repeat("é", 100_000)))
		case 2:
			panic("nil map")
		case 3:
			return runtime.NewMux().Handle(t.Context(), e)
		}
		return nil
	})
	began := time.Now()
	send(t, q, newEvents(0, 5, oneKey)...)
	consumer := start(t, q, billing, l, quick)
	l.await(t, 1)
	checkLetters := func() {
		letters := awaitLetters(t, q, billing, 4)
		for i, want := range []cedelivery.DeadLetter{
			{Cause: errDown.Error(), Attempts: quick.MaxAttempts},
			{Cause: awkward, Attempts: 1},
			{Cause: "nil map", Attempts: quick.MaxAttempts},
			{Cause: "no handler", Attempts: 1},
		} {
			got := letters[i]
			if !strings.Contains(got.Cause, want.Cause) || len(got.Cause) > 1024 || !utf8.ValidString(got.Cause) ||
				got.Attempts != want.Attempts || got.Time.Before(began) || !bytes.Equal(got.Event.Data, newEvent(i, "").Data) {
				t.Errorf("letter %d is %+v, want %+v", i, got, want)
			}
		}
	}
	checkLetters()
	resend(t, q, billing, 4) // Too early: they fail again, and are stored again.
	checkLetters()

	mended.Store(true)
	resend(t, q, billing, 4)
	l.await(t, 5)
	resend(t, q, billing, 0)
	consumer.stop(t)
	if l.duplicates > 0 {
		t.Errorf("%d duplicates", l.duplicates)
	}
}

func testStopWithBacklog(t *testing.T, q queue) {
	const count = 1000
	l := newLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		time.Sleep(2 * time.Millisecond)
		return errors.Join(ctx.Err(), failOnce(ctx, e, attempt))
	})
	send(t, q, newEvents(0, count, keys(13))...)
	for _, handled := range []int{50, 400, count} {
		consumer := start(t, q, billing, l, quick)
		l.await(t, handled)
		consumer.stop(t)
	}
	l.wantExactly(t, count)
}
