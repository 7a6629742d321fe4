package brokers

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// channelSuite holds on every transport, HTTP included.
var channelSuite = suite[channel]{
	"events arrive whole":              testEventsArriveWhole,
	"failures and panics retried":      testFailuresAreRetried,
	"an invalid event stops a send":    testInvalidEventStopsSend,
	"a send honours its context":       testSendHonoursContext,
	"a running handler is not cut off": testRunningHandlerFinishes,
}

var errDown = errors.New("the database is down")

// failOnce has a tenth of the events fail at first, half of them by a panic.
func failOnce(_ context.Context, e *runtime.Event, attempt int) error {
	switch n := numberOf(e); {
	case attempt == 1 && n%20 == 3:
		panic("nil map")
	case attempt == 1 && n%20 == 14:
		return errDown
	}
	return nil
}

func testEventsArriveWhole(t *testing.T, c channel) {
	plain, awkward, binary, empty := newEvent(0, "a"), newEvent(1, "größe 1"), newEvent(2, ""), newEvent(3, "")
	plain.Subject, plain.DataSchema, plain.Time = "order", "https://example.com/order", time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	awkward.Type, awkward.Subject = ".a b..*.>%41.", ` "100%" `
	binary.DataContentType, binary.Data = "application/protobuf", noise(1, 100_000)
	empty.DataContentType, empty.Data = "", nil
	sent := []*runtime.Event{plain, awkward, binary, empty}

	l := newLedger(func(_ context.Context, got *runtime.Event, _ int) error {
		want := sent[numberOf(got)]
		if got.Type != want.Type || got.Source != want.Source || got.Subject != want.Subject || got.DataSchema != want.DataSchema ||
			got.DataContentType != want.DataContentType || !got.Time.Equal(want.Time) || got.SpecVersion != "1.0" ||
			got.PartitionKey() != want.PartitionKey() || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("got %+v, want %+v", got.Attributes, want.Attributes)
		}
		return nil
	})
	consumer := start(t, c, billing, l, quick)
	send(t, c, sent[0])
	send(t, c, sent[1:]...)
	send(t, c)
	l.await(t, len(sent))
	consumer.stop(t)
	l.wantExactly(t, len(sent))
}

func testFailuresAreRetried(t *testing.T, c channel) {
	l := newLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		if want := newEvent(numberOf(e), "").Data; !bytes.Equal(e.Data, want) {
			t.Errorf("attempt %d got the payload %q, want %q", attempt, e.Data, want)
		}
		clear(e.Data) // A handler may do as it likes with its event.
		return failOnce(ctx, e, attempt)
	})
	consumer := start(t, c, billing, l, quick)
	send(t, c, newEvents(0, 100, keys(7))...)
	l.await(t, 100)
	consumer.stop(t)
	l.wantExactly(t, 100)
}

func testInvalidEventStopsSend(t *testing.T, c channel) {
	l := newLedger(nil)
	consumer := start(t, c, billing, l, quick)
	events := newEvents(0, 3, oneKey)
	events[1].Source = ""
	failed, ok := errors.AsType[*runtime.SendError](c.Send(t.Context(), events...))
	if !ok || len(failed.Failures) != 3 || failed.Failures[1].Retryable || !errors.Is(failed.Failures[0].Err, runtime.ErrNotSent) {
		t.Fatalf("got %+v, want event 1 refused for good and the others held back", failed)
	}
	send(t, c, newEvent(3, "one"))
	l.await(t, 1)
	consumer.stop(t)
	l.wantExactly(t, 1)
}

func testSendHonoursContext(t *testing.T, c channel) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, count := range []int{1, 3} {
		err := c.Send(ctx, newEvents(0, count, noKey)...)
		if failed, ok := errors.AsType[*runtime.SendError](err); !ok || len(failed.Failures) != count || !errors.Is(err, context.Canceled) {
			t.Errorf("sending %d events got %v, want each to fail with the context's error", count, err)
		}
	}
}

func testRunningHandlerFinishes(t *testing.T, c channel) {
	stopper := make(chan context.CancelFunc, 1)
	l := newLedger(func(ctx context.Context, _ *runtime.Event, _ int) error {
		(<-stopper)()
		time.Sleep(200 * time.Millisecond)
		return ctx.Err()
	})
	consumer := start(t, c, billing, l, quick)
	stopper <- consumer.cancel
	send(t, c, newEvent(0, ""))
	<-consumer.done
	consumer.stop(t)
	l.wantExactly(t, 1)
}
