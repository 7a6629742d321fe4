package cetest_test

import (
	"context"
	"errors"
	"testing"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cetest"
)

const orderID = "0b9f6c1e-52a4-4c7d-9a31-7f2d8e6b4a10"

// cancelUntracked stands for the code under test: a handler that sends.
func cancelUntracked(sender runtime.Sender) runtime.Handler {
	mux := runtime.NewMux()
	shopv1.ReceiveOrderShipped(mux, func(ctx context.Context, e *shopv1.OrderShippedEvent) error {
		if e.Data.GetTrackingCode() != "" {
			return nil
		}
		cancelled := &shopv1.OrderCancelled{OrderId: e.Data.GetOrderId(), CustomerId: e.Data.GetCustomerId()}
		return shopv1.SendOrderCancelled(ctx, sender, shopv1.NewOrderCancelledEvent(cancelled, runtime.CausedBy(e)))
	})
	return mux
}

func TestUntrackedShipmentIsCancelled(t *testing.T) {
	var recorder cetest.Recorder
	shipped := shopv1.NewOrderShippedEvent(&shopv1.OrderShipped{OrderId: orderID, CustomerId: "c-7"})

	if err := cetest.Deliver(t, cancelUntracked(&recorder), shipped); err != nil {
		t.Fatal(err)
	}

	sent := cetest.Sent(t, &recorder, shopv1.DecodeOrderCancelledEvent)
	if len(sent) != 1 || sent[0].Data.GetOrderId() != orderID {
		t.Errorf("sent %v, want one cancellation of the order", sent)
	}
	if others := cetest.Sent(t, &recorder, shopv1.DecodeOrderShippedEvent); len(others) != 0 {
		t.Errorf("sent %v, want no shipment", others)
	}
}

func TestAnOutageHasTheEventRetried(t *testing.T) {
	var recorder cetest.Recorder
	outage := errors.New("broker down")
	recorder.FailWith(outage)
	shipped := shopv1.NewOrderShippedEvent(&shopv1.OrderShipped{OrderId: orderID, CustomerId: "c-7"})

	err := cetest.Deliver(t, cancelUntracked(&recorder), shipped)
	if !errors.Is(err, outage) || runtime.IsPermanent(err) || len(recorder.Events()) != 0 {
		t.Errorf("Deliver = %v, with %d recorded", err, len(recorder.Events()))
	}
}

func TestSendingNothingSucceedsDuringAnOutage(t *testing.T) {
	var recorder cetest.Recorder
	recorder.FailWith(errors.New("broker down"))
	if err := recorder.Send(t.Context()); err != nil {
		t.Errorf("Send = %v, want nil as from a real sender", err)
	}
}

func TestRecorderRefusesInvalidEventsAndCopiesTheRest(t *testing.T) {
	var recorder cetest.Recorder
	e := &runtime.Event{Attributes: runtime.Attributes{ID: "1", Source: "/a", Type: "t"}, Data: []byte("one")}
	if err := recorder.Send(t.Context(), e, &runtime.Event{}); err == nil || len(recorder.Events()) != 0 {
		t.Errorf("Send = %v, with %d recorded", err, len(recorder.Events()))
	}
	if err := recorder.Send(t.Context(), e); err != nil {
		t.Fatal(err)
	}
	copy(e.Data, "two")
	if got := string(recorder.Events()[0].Data); got != "one" {
		t.Errorf("recorded %q", got)
	}
}

func TestRecorderCorrectsAReceivedEvent(t *testing.T) {
	var received runtime.Event
	if err := received.UnmarshalJSON([]byte(`{"specversion":"1.0","id":"i","source":"a b","type":"t"}`)); err != nil {
		t.Fatal(err)
	}
	var recorder cetest.Recorder
	if err := runtime.Forward(&recorder).Handle(t.Context(), &received); err != nil || recorder.Events()[0].Source != "a%20b" {
		t.Errorf("recorded %v (%v)", recorder.Events(), err)
	}
}
