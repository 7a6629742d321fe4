package transporttest

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// unusualEvent breaks the specification in ways that a receiver tolerates.
const unusualEvent = `{"specversion":"0","id":0,"source":"Order Service","type":"order placed","dataschema":"#",` +
	`"subject":"a\r\nce-id: 1","x\r\nce-id":{"a":1},"time":"2026-03-01T09:30:00","data":{}}`

func readUnusualEvent(t *testing.T) *runtime.Event {
	e := new(runtime.Event)
	Check(t, e.UnmarshalJSON([]byte(unusualEvent)))
	return e
}

func testUnusualEventIsForwarded(t *testing.T, q Queue) {
	received := readUnusualEvent(t)
	Check(t, runtime.Forward(q).Handle(t.Context(), received))
	corrected, err := runtime.Sendable(received)
	Check(t, err)
	// A transport whose messages only this project reads may keep the event as it was received.
	deadLetterAndResend(t, q, func(got *runtime.Event) bool {
		sendable, err := runtime.Sendable(got)
		return err == nil && sendable.String() == corrected.String() &&
			(got.String() == corrected.String() || got.String() == received.String())
	})
}

func testUnusualMessageIsKept(t *testing.T, topic RawTopic) {
	topic.SendRaw(t, nil, []byte(unusualEvent))
	want := readUnusualEvent(t)
	deadLetterAndResend(t, topic, func(got *runtime.Event) bool { return got.String() == want.String() })
}

// deadLetterAndResend checks that the one event in q is as expected, at every step of its way through the dead letters.
func deadLetterAndResend(t *testing.T, q Queue, expected func(*runtime.Event) bool) {
	check := func(got *runtime.Event) {
		if got == nil || !expected(got) {
			t.Errorf("the event has become %v", got)
		}
	}
	var fixed atomic.Bool
	l := refuseUnless(&fixed)
	consumer := Start(t, q, Billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		check(e)
		return l.Handle(ctx, e)
	}), Quick)
	check(AwaitLetters(t, consumer.Consumer, 1)[0].Event)
	fixed.Store(true)
	ResendAll(t, consumer.Consumer, 1)
	l.Await(t, 1)
	consumer.Stop(t)
	l.WantExactly(t, 1)
}
