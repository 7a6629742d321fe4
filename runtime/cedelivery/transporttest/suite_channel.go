package transporttest

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// channelSuite holds on every transport, HTTP included.
var channelSuite = Suite[Channel]{
	"events arrive whole":              testEventsArriveWhole,
	"failures and panics retried":      testFailuresAreRetried,
	"an invalid event stops a send":    testInvalidEventStopsSend,
	"a send honours its context":       testSendHonoursContext,
	"a running handler is not cut off": testRunningHandlerFinishes,
}

func testEventsArriveWhole(t *testing.T, c Channel) {
	plain, awkward, binary, empty := NewEvent(0, "a"), NewEvent(1, "größe 1"), NewEvent(2, ""), NewEvent(3, "")
	plain.Subject, plain.DataSchema, plain.Time = "order", "https://example.com/order", time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	awkward.Type, awkward.Subject = ".a b..*.>%41.", ` "100%" `
	binary.DataContentType, binary.Data = "application/protobuf", Noise(1, 100_000)
	empty.DataContentType, empty.Data = "", nil
	sent := []*runtime.Event{plain, awkward, binary, empty}

	l := NewLedger(func(_ context.Context, got *runtime.Event, _ int) error {
		want := sent[NumberOf(got)]
		if got.Type != want.Type || got.Source != want.Source || got.Subject != want.Subject || got.DataSchema != want.DataSchema ||
			got.DataContentType != want.DataContentType || !got.Time.Equal(want.Time) || got.SpecVersion != "1.0" ||
			got.PartitionKey() != want.PartitionKey() || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("got %+v, want %+v", got.Attributes, want.Attributes)
		}
		return nil
	})
	consumer := receive(t, c, l)
	Send(t, c, sent[0])
	Send(t, c, sent[1:]...)
	Send(t, c)
	l.Await(t, len(sent))
	consumer.Stop(t)
	l.WantExactly(t, len(sent))
}

func testFailuresAreRetried(t *testing.T, c Channel) {
	l := NewLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		if want := NewEvent(NumberOf(e), "").Data; !bytes.Equal(e.Data, want) {
			t.Errorf("attempt %d got the payload %q, want %q", attempt, e.Data, want)
		}
		clear(e.Data) // A handler may do as it likes with its event.
		return FailOnce(ctx, e, attempt)
	})
	consumer := receive(t, c, l)
	Send(t, c, NewEvents(0, 100, Keys(7))...)
	l.Await(t, 100)
	consumer.Stop(t)
	l.WantExactly(t, 100)
}

func testInvalidEventStopsSend(t *testing.T, c Channel) {
	l := NewLedger(nil)
	consumer := receive(t, c, l)
	events := NewEvents(0, 3, OneKey)
	events[1].Source = ""
	failed, ok := errors.AsType[*runtime.SendError](c.Send(t.Context(), events...))
	if !ok || len(failed.Failures) != 3 || failed.Failures[1].Retryable || !errors.Is(failed.Failures[0].Err, runtime.ErrNotSent) {
		t.Fatalf("got %+v, want event 1 refused for good and the others held back", failed)
	}
	Send(t, c, NewEvent(3, "one"))
	l.Await(t, 1)
	consumer.Stop(t)
	l.WantExactly(t, 1)
}

func testSendHonoursContext(t *testing.T, c Channel) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, count := range []int{1, 3} {
		err := c.Send(ctx, NewEvents(0, count, NoKey)...)
		if failed, ok := errors.AsType[*runtime.SendError](err); !ok || len(failed.Failures) != count || !errors.Is(err, context.Canceled) {
			t.Errorf("sending %d events got %v, want each to fail with the context's error", count, err)
		}
	}
}

func testRunningHandlerFinishes(t *testing.T, c Channel) {
	stopper := make(chan context.CancelFunc, 1)
	l := NewLedger(func(ctx context.Context, _ *runtime.Event, _ int) error {
		(<-stopper)()
		time.Sleep(200 * time.Millisecond)
		return ctx.Err()
	})
	consumer := receive(t, c, l)
	stopper <- consumer.cancel
	Send(t, c, NewEvent(0, ""))
	Check(t, consumer.Wait())
	consumer.Stop(t)
	l.WantExactly(t, 1)
}

func receive(t *testing.T, c Channel, h runtime.Handler) *Running {
	return Background(t, func(ctx context.Context) error { return c.Receive(ctx, h) })
}
