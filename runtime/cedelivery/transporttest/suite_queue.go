package transporttest

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// queueSuite holds for every consumer.
var queueSuite = Suite[Queue]{
	"concurrency is bounded":              testConcurrencyIsBounded,
	"a slow event is not overtaken":       testSlowEventIsNotOvertaken,
	"a failing key holds up no other":     func(t *testing.T, q Queue) { testStuckKey(t, q, false) },
	"a hanging key holds up no other":     func(t *testing.T, q Queue) { testStuckKey(t, q, true) },
	"an outage with one key":              func(t *testing.T, q Queue) { testOutage(t, q, OneKey) },
	"an outage with 5 keys":               func(t *testing.T, q Queue) { testOutage(t, q, Keys(5)) },
	"an outage with 1,000 keys":           func(t *testing.T, q Queue) { testOutage(t, q, Keys(1000)) },
	"an outage without keys":              func(t *testing.T, q Queue) { testOutage(t, q, NoKey) },
	"a busy failing key starves no other": testBusyFailingKey,
	"a hung call times out":               testHungCall,
	"status and readiness":                testStatusAndReadiness,
	"start at the end":                    testStartAtEnd,
	"chosen dead letters":                 testChosenLetters,
	"dead letters":                        testDeadLetters,
	"stop with a backlog":                 testStopWithBacklog,
	"an unusual event is forwarded":       testUnusualEventIsForwarded,
}

func testConcurrencyIsBounded(t *testing.T, q Queue) {
	var active atomic.Int32
	release := make(chan struct{})
	l := NewLedger(func(context.Context, *runtime.Event, int) error {
		defer active.Add(-1)
		if n := active.Add(1); n > 3 {
			t.Errorf("%d calls at once", n)
		}
		<-release
		time.Sleep(time.Millisecond)
		return nil
	})
	Send(t, q, NewEvents(0, 100, NoKey)...)
	consumer := Start(t, q, Billing, l, cedelivery.Policy{Concurrency: 3})
	Eventually(t, "three calls run", func() bool { return active.Load() >= 3 })
	close(release)
	l.Await(t, 100)
	consumer.Stop(t)
	l.WantExactly(t, 100)
}

func testSlowEventIsNotOvertaken(t *testing.T, q Queue) {
	l := NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if NumberOf(e) == 0 {
			time.Sleep(300 * time.Millisecond)
		}
		return nil
	})
	Send(t, q, NewEvents(0, 5, OneKey)...)
	consumer := Start(t, q, Billing, l, Quick)
	l.Await(t, 5)
	consumer.Stop(t)
	l.WantExactly(t, 5)
}

func testStuckKey(t *testing.T, q Queue, hangs bool) {
	const stuck, others = 1500, 100
	fixed, fix := context.WithCancel(t.Context())
	defer fix()
	l := NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if e.PartitionKey() == "one" && hangs {
			<-fixed.Done()
		} else if e.PartitionKey() == "one" && fixed.Err() == nil {
			return ErrDown
		}
		return nil
	})
	Send(t, q, NewEvents(0, stuck, OneKey)...)
	Send(t, q, NewEvents(stuck, stuck+others, Keys(50))...)
	policy := Stubborn
	policy.Concurrency = 2
	consumer := Start(t, q, Billing, l, policy)
	l.Await(t, others)
	fix()
	l.Await(t, stuck+others)
	consumer.Stop(t)
	l.WantExactly(t, stuck+others)
}

func testStopWithBacklog(t *testing.T, q Queue) {
	const count = 1000
	l := NewLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		time.Sleep(2 * time.Millisecond)
		return errors.Join(ctx.Err(), FailOnce(ctx, e, attempt))
	})
	Send(t, q, NewEvents(0, count, Keys(13))...)
	for _, handled := range []int{50, 400, count} {
		consumer := Start(t, q, Billing, l, Quick)
		l.Await(t, handled)
		consumer.Stop(t)
	}
	l.WantExactly(t, count)
}

func testHungCall(t *testing.T, q Queue) {
	l := NewLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		if got := cedelivery.Attempt(ctx); got != attempt {
			t.Errorf("Attempt is %d in call %d", got, attempt)
		}
		switch n := NumberOf(e); {
		case attempt == 1 && n == 0:
			<-ctx.Done()
			return runtime.Permanent(ctx.Err())
		case attempt == 1 && n == 1:
			<-t.Context().Done() // This call ignores its own context.
			return ErrDown
		}
		return nil
	})
	var log Log
	policy := Quick
	policy.Concurrency, policy.HandlerTimeout, policy.Logger = 1, 500*time.Millisecond, log.Logger()
	Send(t, q, NewEvents(0, 10, OneKey)...)
	consumer := Start(t, q, Billing, l, policy)
	l.Await(t, 10)
	Check(t, consumer.End())
	l.WantExactly(t, 10)
	if log.Count("slow or stuck") == 0 || log.Count("left running") != 1 {
		t.Errorf("the log does not report the calls:\n%s", &log)
	}
}

func testStatusAndReadiness(t *testing.T, q Queue) {
	released, release := context.WithCancel(t.Context())
	defer release()
	l := NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if NumberOf(e) < 3 {
			return runtime.Permanent(ErrDown)
		}
		if e.PartitionKey() == "one" {
			<-released.Done()
		}
		return nil
	})
	observer := Open(t, q, Billing, Quick) // It never runs.
	if err := observer.Ready(); !errors.Is(err, cedelivery.ErrNotRunning) {
		t.Errorf("a consumer that is not running is ready: %v", err)
	}
	consumer := Start(t, q, Billing, l, Quick)
	consumer.AwaitReady(t)
	AwaitBacklog(t, observer, 0)

	began := time.Now().Add(-time.Second)
	Send(t, q, NewEvents(0, 20, OneKey)...)
	Send(t, q, NewEvents(20, 50, Keys(7))...) // These are acknowledged past the stuck key.
	l.Await(t, 30)
	AwaitLetters(t, observer, 3)
	if status := AwaitBacklog(t, observer, 17); status.DeadLetters != 3 || status.Oldest.Before(began) || status.Age() <= 0 {
		t.Errorf("got %+v, want 3 dead letters and the time of the oldest event", status)
	}
	release()
	if status := AwaitBacklog(t, observer, 0); !status.Oldest.IsZero() {
		t.Errorf("got %+v, want no oldest event", status)
	}
	consumer.Stop(t)
	if stats := consumer.Stats(); stats.DeadLettered != 3 || consumer.Ready() == nil {
		t.Errorf("after stopping, the consumer has %+v and readiness %v", stats, consumer.Ready())
	}
	ResendAll(t, observer, 3)
	if status := AwaitBacklog(t, observer, 3); status.DeadLetters != 0 {
		t.Errorf("got %+v after resending, want no dead letters", status)
	}
}

func startAtEnd(t *testing.T, q Queue, h runtime.Handler) *Running {
	cfg := config(Billing, Quick)
	cfg.StartAtEnd = true
	consumer, err := q.NewConsumer(cfg)
	Check(t, err)
	running := Run(t, consumer, h)
	running.AwaitReady(t)
	return running
}

func testStartAtEnd(t *testing.T, q Queue) {
	l := NewLedger(nil)
	Send(t, q, NewEvents(0, 20, Keys(20))...)
	consumer := startAtEnd(t, q, l)
	Send(t, q, NewEvents(20, 40, Keys(20))...)
	l.Await(t, 20)
	AwaitBacklog(t, consumer.Consumer, 0)
	consumer.Stop(t)
	l.WantExactly(t, 20)
	if l.Calls(20) != 1 {
		t.Error("the first event sent after the start was not handled")
	}
}
