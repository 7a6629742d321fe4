package transporttest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// topicSuite holds on every broker.
var topicSuite = Suite[Topic]{
	"a resend reaches one consumer":                     testResendReachesOneConsumer,
	"a resend can be interrupted":                       testInterruptedResend,
	"RetryAfter outlasts a restart":                     testRetryAfterOutlastsRestart,
	"StartAtEnd only affects a new consumer":            testStartAtEndOnlyOnce,
	"a mistyped consumer is an error":                   testMistypedConsumer,
	"a restart does not renew an outage's dead letters": testRestartInAnOutage,
	"the drain has a deadline":                          testDrainDeadline,
}

func testDrainDeadline(t *testing.T, topic Topic) {
	l := NewLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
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
	Send(t, topic, NewEvents(0, 6, Keys(2))...)
	consumer := Start(t, topic, Billing, l, cedelivery.Policy{DrainTimeout: 100 * time.Millisecond})
	Eventually(t, "both handlers run", func() bool { return l.Calls(0)+l.Calls(1) == 2 })
	if err := consumer.End(); !errors.Is(err, cedelivery.ErrDrainTimeout) {
		t.Errorf("got %v, want ErrDrainTimeout", err)
	}
	consumer = Start(t, topic, Billing, l, Quick)
	l.Await(t, 6)
	consumer.Stop(t)
	l.WantExactly(t, 6)
	AwaitLetters(t, consumer.Consumer, 0)
}

func testRetryAfterOutlastsRestart(t *testing.T, topic Topic) {
	var due time.Time
	l := NewLedger(func(_ context.Context, e *runtime.Event, attempt int) error {
		switch n := NumberOf(e); {
		case n == 3:
			return runtime.RetryAfter(ErrDown, time.Hour)
		case n == 4 && attempt == 1:
			due = time.Now().Add(3 * time.Second)
			return runtime.RetryAfter(ErrDown, 3*time.Second)
		case n == 4 && time.Now().Before(due):
			t.Errorf("event 4 came again %v early", time.Until(due))
		}
		return nil
	})
	Send(t, topic, NewEvents(0, 100, Keys(10))...)
	consumer := Start(t, topic, Billing, l, Quick)
	l.Await(t, 80)
	Eventually(t, "events 3 and 4 have failed", func() bool { return l.Calls(3) > 0 && l.Calls(4) > 0 })
	consumer.Stop(t)

	Send(t, topic, NewEvents(100, 200, Keys(10))...)
	consumer = Start(t, topic, Billing, l, Quick)
	l.Await(t, 180)
	consumer.Stop(t)
	l.WantExactly(t, 180)
	AwaitBacklog(t, consumer.Consumer, 20)
	if l.Calls(3) != 1 || l.Calls(13) != 0 {
		t.Errorf("event 3 got %d calls and the next of its key %d, want 1 and 0", l.Calls(3), l.Calls(13))
	}
}

func testStartAtEndOnlyOnce(t *testing.T, topic Topic) {
	l := NewLedger(nil)
	Send(t, topic, NewEvents(0, 20, Keys(20))...)
	startAtEnd(t, topic, l).Stop(t) // It stops before its first event.
	Send(t, topic, NewEvents(20, 40, Keys(20))...)
	consumer := startAtEnd(t, topic, l)
	l.Await(t, 20)
	AwaitBacklog(t, consumer.Consumer, 0)
	consumer.Stop(t)
	l.WantExactly(t, 20)
}

func testMistypedConsumer(t *testing.T, topic Topic) {
	consumer := Start(t, topic, Billing, NewLedger(nil), Quick)
	consumer.AwaitReady(t)
	mistyped := Open(t, topic, "biling", Quick)
	_, err := Collect(mistyped.DeadLetters(t.Context()))
	WantError(t, err, "biling")
	_, err = mistyped.Resend(t.Context(), nil)
	WantError(t, err, "biling")
	consumer.Stop(t)
}
