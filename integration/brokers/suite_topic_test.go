package brokers

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// topicSuite holds on every broker.
var topicSuite = suite[topic]{
	"foreign messages are kept whole": testForeignMessages,
	"the largest event is resent":     testLargestEvent,
	"a resend reaches one consumer":   testResendReachesOneConsumer,
	"a resend can be interrupted":     testInterruptedResend,
	"a waiting retry is handed back":  testWaitingRetryIsHandedBack,
	"the drain has a deadline":        testDrainDeadline,
	"a key cannot fill the window":    testKeyCannotFillWindow,
	"an oversized event stops a send": testOversizedEventStopsSend,
}

func refuseUnless(mended *atomic.Bool) *ledger {
	return newLedger(func(context.Context, *runtime.Event, int) error {
		if mended.Load() {
			return nil
		}
		return runtime.Permanent(errDown)
	})
}

func testForeignMessages(t *testing.T, topic topic) {
	messages := []cedelivery.DeadLetter{
		{Body: []byte("\xff\x00 no event\r\n\r\n")},
		{Headers: []cedelivery.Header{{Name: "Status", Value: "404"}}},
		{Body: []byte("{}"), Headers: []cedelivery.Header{
			{Name: "Dead-Letter-Cause", Value: "forged"}, {Name: "Dead-Letter-Parts", Value: "1"}, {Name: "Dead-Letter-Original-X", Value: "x"},
			{Name: "Nats-Msg-Id", Value: "7"}, {Name: "Nats-Expected-Last-Sequence", Value: "2"}, {Name: "twice", Value: "1"}, {Name: "twice", Value: "2"},
		}},
		{Body: noise(1, topic.largestBody()), Headers: []cedelivery.Header{{Name: "Nats-Msg-Id", Value: "8"}}},
		{Body: []byte("x"), Headers: []cedelivery.Header{{Name: "long", Value: string(bytes.Repeat([]byte("h"), 65_480))}}},
	}
	for _, m := range messages {
		topic.sendRaw(t, m.Headers, m.Body)
	}
	l := newLedger(nil)
	consumer := start(t, topic, billing, l, quick)
	origins := map[int]string{}
	for round := range 2 {
		if round > 0 {
			resend(t, topic, billing, len(messages))
		}
		found := map[int]bool{}
		for _, letter := range awaitLetters(t, topic, billing, len(messages)) {
			for i, m := range messages {
				if !bytes.Equal(letter.Body, m.Body) || len(letter.Headers) != len(m.Headers) || !hasHeaders(letter, m.Headers) {
					continue
				}
				if round == 0 {
					origins[i] = letter.Origin
				}
				found[i] = true
				if letter.Event != nil || letter.Attempts != 0 || letter.Cause == "" || letter.Origin == "" || letter.Origin != origins[i] {
					t.Errorf("message %d has the event %v, %d attempts, cause %q and origin %q", i, letter.Event, letter.Attempts, letter.Cause, letter.Origin)
				}
			}
		}
		if len(found) != len(messages) {
			t.Fatalf("round %d: only the messages %v are among the dead letters", round, found)
		}
	}
	awaitSettled(t, topic, billing)
	consumer.stop(t)
	l.wantExactly(t, 0)
}

func testLargestEvent(t *testing.T, topic topic) {
	e := newEvent(0, "one")
	e.DataContentType, e.Data = "application/octet-stream", noise(2, topic.largestBody())
	for topic.Send(t.Context(), e) != nil {
		e.Data = e.Data[:len(e.Data)-32]
	}
	var mended atomic.Bool
	l := refuseUnless(&mended)
	consumer := start(t, topic, billing, runtime.HandlerFunc(func(ctx context.Context, got *runtime.Event) error {
		if !bytes.Equal(got.Data, e.Data) {
			t.Error("the payload has changed")
		}
		return l.Handle(ctx, got)
	}), quick)
	awaitLetters(t, topic, billing, 1)
	mended.Store(true)
	resend(t, topic, billing, 1)
	l.await(t, 1)
	consumer.stop(t)
	l.wantExactly(t, 1)
}

func testResendReachesOneConsumer(t *testing.T, topic topic) {
	var mended atomic.Bool
	failing, alsoFailing, sound := refuseUnless(&mended), refuseUnless(&mended), newLedger(nil)
	send(t, topic, newEvents(0, 10, oneKey)...)
	consumers := []*running{start(t, topic, "audit", alsoFailing, quick), start(t, topic, "shipping", sound, quick)}
	first := start(t, topic, billing, failing, quick)
	awaitLetters(t, topic, billing, 10)
	awaitLetters(t, topic, "audit", 10)
	first.stop(t)

	mended.Store(true)
	resend(t, topic, billing, 10)
	consumers = append(consumers, start(t, topic, billing, failing, quick))
	failing.await(t, 10)
	send(t, topic, newEvent(10, "one")) // Whatever the resend put into the topic would come before this.
	failing.await(t, 11)
	alsoFailing.await(t, 1)
	sound.await(t, 11)
	for _, consumer := range consumers {
		consumer.stop(t)
	}
	failing.wantExactly(t, 11)
	alsoFailing.wantExactly(t, 1)
	sound.wantExactly(t, 11)
	awaitLetters(t, topic, "audit", 10)
}

func testInterruptedResend(t *testing.T, topic topic) {
	const count = 200
	var mended atomic.Bool
	l := refuseUnless(&mended)
	send(t, topic, newEvents(0, count, keys(5))...)
	consumer := start(t, topic, billing, l, quick)
	awaitLetters(t, topic, billing, count)
	mended.Store(true)
	timeout := 100 * time.Microsecond
	eventually(t, "a resend gets to its end", func() bool {
		timeout += timeout / 2
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		_, err := topic.resend(ctx, billing)
		return err == nil
	})
	l.await(t, count)
	awaitLetters(t, topic, billing, 0)
	consumer.stop(t)
	if len(l.overtaken) > 0 {
		t.Errorf("out of order: %v", l.overtaken)
	}
}

func testWaitingRetryIsHandedBack(t *testing.T, topic topic) {
	l := newLedger(func(_ context.Context, e *runtime.Event, attempt int) error {
		if numberOf(e) == 3 && attempt == 1 {
			return runtime.RetryAfter(errDown, time.Hour)
		}
		return nil
	})
	send(t, topic, newEvents(0, 100, keys(10))...)
	consumer := start(t, topic, billing, l, quick)
	l.await(t, 90)
	eventually(t, "event 3 has failed", func() bool { return l.callsOf(3) > 0 })
	consumer.stop(t)
	if left, err := topic.unsettled(billing); left < 10 || err != nil {
		t.Errorf("%d events are unsettled (%v), want at least the 10 of the failing key", left, err)
	}

	send(t, topic, newEvents(100, 200, keys(10))...)
	consumer = start(t, topic, billing, l, quick)
	l.await(t, 200)
	consumer.stop(t)
	l.wantExactly(t, 200)
	awaitSettled(t, topic, billing)
}

func testDrainDeadline(t *testing.T, topic topic) {
	l := newLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		switch n := numberOf(e); {
		case attempt == 1 && n == 0:
			<-ctx.Done()
			return runtime.Permanent(ctx.Err())
		case attempt == 1 && n == 1:
			<-t.Context().Done() // It does not heed its own.
			return errDown
		}
		return nil
	})
	send(t, topic, newEvents(0, 6, keys(2))...)
	consumer := start(t, topic, billing, l, cedelivery.Policy{DrainTimeout: 100 * time.Millisecond})
	eventually(t, "both handlers run", func() bool { return l.callsOf(0)+l.callsOf(1) == 2 })
	if err := consumer.end(); !errors.Is(err, cedelivery.ErrDrainTimeout) {
		t.Errorf("got %v, want ErrDrainTimeout", err)
	}
	consumer = start(t, topic, billing, l, quick)
	l.await(t, 6)
	consumer.stop(t)
	l.wantExactly(t, 6)
	awaitLetters(t, topic, billing, 0)
}

func testKeyCannotFillWindow(t *testing.T, topic topic) {
	l := newLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if e.PartitionKey() == "one" {
			return errDown
		}
		return nil
	})
	// With all their attempts, these would keep the window full for minutes.
	send(t, topic, newEvents(0, 300, oneKey)...)
	send(t, topic, newEvents(300, 320, keys(20))...)
	consumer := start(t, topic, billing, l, cedelivery.Policy{MaxHeldEvents: 64, MaxAttempts: 2, FirstRetryDelay: time.Second})
	l.await(t, 20)
	consumer.stop(t)
	if calls := l.callsOf(0); calls != 2 {
		t.Errorf("the first event got %d attempts, want 2", calls)
	}
}

func testOversizedEventStopsSend(t *testing.T, topic topic) {
	events := newEvents(0, 3, oneKey)
	events[1].DataContentType, events[1].Data = "application/octet-stream", make([]byte, 2<<20)
	err := topic.Send(t.Context(), events...)
	wantError(t, err, "bytes")
	failed, ok := errors.AsType[*runtime.SendError](err)
	if !ok || len(failed.Failures) != 3 || failed.Failures[1].Retryable || !errors.Is(failed.Failures[2].Err, runtime.ErrNotSent) {
		t.Errorf("got %v, want event 1 refused for good and the others held back", err)
	}
}
