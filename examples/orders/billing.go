package main

import (
	"context"
	"log"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// newBilling returns the handler of the billing service.
func newBilling(out *log.Logger, onShipped func()) runtime.Handler {
	mux := runtime.NewMux()
	shopv1.RegisterBillingEventHandler(mux, billing{out, onShipped})
	return mux
}

// billing has a method for each event of the schema's Billing service. They see only valid events.
type billing struct {
	out       *log.Logger
	onShipped func()
}

func (b billing) OrderCreated(_ context.Context, e *shopv1.OrderCreatedEvent) error {
	priority, _ := e.Priority()
	b.out.Printf("billing: received %s %s: reserve %d %s cents, priority %d", e.Type, e.ID, e.Data.GetTotalCents(), e.Data.GetCurrency(), priority)
	return nil
}

func (b billing) OrderCancelled(_ context.Context, e *shopv1.OrderCancelledEvent) error {
	b.out.Printf("billing: received %s %s: release, %v", e.Type, e.ID, e.Data.GetReason())
	return nil
}

func (b billing) OrderShipped(_ context.Context, e *shopv1.OrderShippedEvent) error {
	b.out.Printf("billing: received %s %s: charge, parcel %s", e.Type, e.ID, e.Data.GetTrackingCode())
	b.onShipped()
	return nil
}
