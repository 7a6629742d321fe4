package transporttest

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// testOutage fails every call for many times as long as an event's retries take.
func testOutage(t *testing.T, q Queue, key KeyFunc) {
	const maxLetters = 10
	total := *eventCount
	policy := cedelivery.Policy{MaxAttempts: 3, FirstRetryDelay: time.Millisecond, MaxRetryDelay: 4 * time.Millisecond}
	failuresWanted := int64(300)
	if *outageTime > 0 {
		policy, failuresWanted = cedelivery.Policy{}, 1
	}
	var log Log
	policy.Logger = log.Logger()

	var over atomic.Bool
	var failures atomic.Int64
	l := NewLedger(func(context.Context, *runtime.Event, int) error {
		if over.Load() {
			return nil
		}
		failures.Add(1)
		return ErrDown
	})
	filled := Background(t, func(context.Context) error { Fill(t, q, 0, total, key); return nil })
	consumer := Start(t, q, Billing, l, policy)
	Eventually(t, "many calls have failed", func() bool { return failures.Load() >= failuresWanted })
	if *outageTime > 0 {
		time.Sleep(*outageTime)
	} else {
		Eventually(t, "the outage is reported", func() bool { return consumer.Stats().Outage && log.Count("outage") > 0 })
	}
	over.Store(true)
	Check(t, filled.Wait())

	status := AwaitBacklog(t, consumer.Consumer, 0)
	if consumer.Stats().Outage || status.DeadLetters > maxLetters {
		t.Errorf("afterwards the consumer has %+v and %+v", consumer.Stats(), status)
	}
	consumer.Stop(t)
	l.Account(t, consumer.Consumer, total, func(int) bool { return true })
	l.WantExactly(t, total-int(status.DeadLetters))
	if lines := log.Count("\n"); lines > 3*maxLetters+int(outageTime.Seconds()/6) {
		t.Errorf("%d lines were logged for %d failed calls:\n%s", lines, failures.Load(), &log)
	}
}

func testBusyFailingKey(t *testing.T, q Queue) {
	const total, healthyEvery = 12_000, 20
	key := func(number int) string {
		if number%healthyEvery == 1 {
			return Keys(97)(number)
		}
		return "one"
	}
	var fixed atomic.Bool
	l := NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if e.PartitionKey() == "one" && !fixed.Load() {
			return ErrDown
		}
		return nil
	})
	// With all their attempts, the events that do not fit would take half an hour.
	policy := cedelivery.Policy{MaxAttempts: 3, FirstRetryDelay: 400 * time.Millisecond, MaxHeldEvents: 10_000}
	consumer := Start(t, q, Billing, l, policy)
	for from := 0; from < total; from += 1000 {
		Send(t, q, NewEvents(from, from+1000, key)...)
	}
	l.Await(t, total/healthyEvery)
	fixed.Store(true)
	AwaitBacklog(t, consumer.Consumer, 0)
	consumer.Stop(t)

	l.Account(t, consumer.Consumer, total, func(number int) bool { return key(number) == "one" })
	letters, err := Collect(consumer.DeadLetters(t.Context()))
	Check(t, err)
	for i, letter := range letters {
		if letter.Attempts < policy.MaxAttempts && (i == 0 || !strings.Contains(letter.Cause, "given up early")) {
			t.Fatalf("letter %d has %d attempts and the cause %q", i, letter.Attempts, letter.Cause)
		}
	}
}

func testRestartInAnOutage(t *testing.T, topic Topic) {
	var failures atomic.Int64
	l := NewLedger(func(context.Context, *runtime.Event, int) error {
		failures.Add(1)
		return ErrDown
	})
	policy := cedelivery.Policy{MaxAttempts: 2, FirstRetryDelay: time.Millisecond, MaxRetryDelay: 4 * time.Millisecond}
	Send(t, topic, NewEvents(0, 100, OneKey)...)
	for range 2 {
		failures.Store(0)
		consumer := Start(t, topic, Billing, l, policy)
		Eventually(t, "the outage has lasted for many calls", func() bool { return consumer.Stats().Outage && failures.Load() > 50 })
		consumer.Stop(t)
		AwaitLetters(t, consumer.Consumer, 9)
	}
}
