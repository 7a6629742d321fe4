package transporttest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// rawSuite holds on every broker whose messages are headers and a body.
var rawSuite = Suite[RawTopic]{
	"foreign messages are kept whole": testForeignMessages,
	"the largest event is resent":     testLargestEvent,
	"an oversized event stops a send": testOversizedEventStopsSend,
	"an unusual message is resent":    testUnusualMessageIsKept,
}

func testForeignMessages(t *testing.T, topic RawTopic) {
	messages := []cedelivery.DeadLetter{
		{Body: []byte("\xff\x00 no event\r\n\r\n")},
		{Headers: []cedelivery.Header{{Name: "Status", Value: "404"}}},
		{Body: []byte("{}"), Headers: []cedelivery.Header{
			{Name: "Dead-Letter-Cause", Value: "forged"}, {Name: "Dead-Letter-Parts", Value: "1"}, {Name: "Dead-Letter-Original-X", Value: "x"},
			{Name: "Nats-Msg-Id", Value: "7"}, {Name: "Nats-Expected-Last-Sequence", Value: "2"}, {Name: "twice", Value: "1"}, {Name: "twice", Value: "2"},
		}},
		{Body: Noise(1, topic.LargestBody()), Headers: []cedelivery.Header{{Name: "Nats-Msg-Id", Value: "8"}}},
		{Body: []byte("x"), Headers: []cedelivery.Header{{Name: "long", Value: string(bytes.Repeat([]byte("h"), 65_480))}}},
	}
	for _, m := range messages {
		topic.SendRaw(t, m.Headers, m.Body)
	}
	l := NewLedger(nil)
	consumer := Start(t, topic, Billing, l, Quick)
	origins := map[int]string{}
	for round := range 2 {
		if round > 0 {
			ResendAll(t, consumer.Consumer, len(messages))
		}
		found := map[int]bool{}
		for _, letter := range AwaitLetters(t, consumer.Consumer, len(messages)) {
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
	AwaitBacklog(t, consumer.Consumer, 0)
	consumer.Stop(t)
	l.WantExactly(t, 0)
}

func testLargestEvent(t *testing.T, topic RawTopic) {
	e := NewEvent(0, "one")
	e.DataContentType, e.Data = "application/octet-stream", Noise(2, topic.LargestBody())
	for topic.Send(t.Context(), e) != nil {
		e.Data = e.Data[:len(e.Data)-32]
	}
	var fixed atomic.Bool
	l := refuseUnless(&fixed)
	consumer := Start(t, topic, Billing, runtime.HandlerFunc(func(ctx context.Context, got *runtime.Event) error {
		if !bytes.Equal(got.Data, e.Data) {
			t.Error("the payload has changed")
		}
		return l.Handle(ctx, got)
	}), Quick)
	AwaitLetters(t, consumer.Consumer, 1)
	fixed.Store(true)
	ResendAll(t, consumer.Consumer, 1)
	l.Await(t, 1)
	consumer.Stop(t)
	l.WantExactly(t, 1)
}

func testOversizedEventStopsSend(t *testing.T, topic RawTopic) {
	events := NewEvents(0, 3, OneKey)
	events[1].DataContentType, events[1].Data = "application/octet-stream", make([]byte, 2<<20)
	err := topic.Send(t.Context(), events...)
	WantError(t, err, "bytes")
	failed, ok := errors.AsType[*runtime.SendError](err)
	if !ok || len(failed.Failures) != 3 || failed.Failures[1].Retryable || !errors.Is(failed.Failures[2].Err, runtime.ErrNotSent) {
		t.Errorf("got %v, want event 1 refused for good and the others held back", err)
	}
}

func hasHeaders(letter cedelivery.DeadLetter, headers []cedelivery.Header) bool {
	return !slices.ContainsFunc(headers, func(h cedelivery.Header) bool { return !slices.Contains(letter.Headers, h) })
}
