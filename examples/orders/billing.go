package main

import (
	"context"
	"log"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// newBilling is the billing service. Its handlers see only valid events.
func newBilling(out *log.Logger, onShipped func()) runtime.Handler {
	mux := runtime.NewMux()
	shopv1.ReceiveOrderCreated(mux, func(_ context.Context, e *shopv1.OrderCreatedEvent) error {
		priority, _ := e.Priority()
		out.Printf("billing: received %s %s: reserve %d %s cents, priority %d", e.Type, e.ID, e.Data.GetTotalCents(), e.Data.GetCurrency(), priority)
		return nil
	})
	shopv1.ReceiveOrderCancelled(mux, func(_ context.Context, e *shopv1.OrderCancelledEvent) error {
		out.Printf("billing: received %s %s: release, %v", e.Type, e.ID, e.Data.GetReason())
		return nil
	})
	shopv1.ReceiveOrderShipped(mux, func(_ context.Context, e *shopv1.OrderShippedEvent) error {
		out.Printf("billing: received %s %s: charge, parcel %s", e.Type, e.ID, e.Data.GetTrackingCode())
		onShipped()
		return nil
	})
	return mux
}
