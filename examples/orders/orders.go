package main

import (
	"context"
	"log"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/timestamppb"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// runOrders is the order service. One customer places three orders: the first
// is invalid, the second is cancelled and the third ships.
func runOrders(ctx context.Context, sender runtime.Sender, out *log.Logger) error {
	sender = announce(sender, out)

	invalid := newOrder(0)
	out.Println("orders:  refused ", shopv1.SendOrderCreated(ctx, sender, shopv1.NewOrderCreatedEvent(invalid)))

	regretted, kept := shopv1.NewOrderCreatedEvent(newOrder(1)), shopv1.NewOrderCreatedEvent(newOrder(3))
	kept.SetPriority(5)
	if err := shopv1.SendOrderCreated(ctx, sender, regretted, kept); err != nil {
		return err
	}

	cancelled := shopv1.NewOrderCancelledEvent(&shopv1.OrderCancelled{
		OrderId:    regretted.Data.GetOrderId(),
		CustomerId: customerID,
		Reason:     shopv1.OrderCancelled_REASON_CUSTOMER_REQUEST,
	}, runtime.CausedBy(regretted))
	if err := shopv1.SendOrderCancelled(ctx, sender, cancelled); err != nil {
		return err
	}

	shipped := &shopv1.OrderShipped{OrderId: kept.Data.GetOrderId(), CustomerId: customerID, TrackingCode: "PX-4471"}
	return shopv1.SendOrderShipped(ctx, sender, shopv1.NewOrderShippedEvent(shipped, runtime.CausedBy(kept)))
}

const customerID = "c-1042"

func newOrder(mugs int32) *shopv1.OrderCreated {
	const priceCents = 1250
	return &shopv1.OrderCreated{
		OrderId:    uuid.NewString(),
		StoreId:    "lisbon",
		Customer:   &shopv1.Customer{Id: customerID, Email: "buyer@example.com"},
		Items:      []*shopv1.LineItem{{Sku: "MUG-BLUE", Quantity: mugs, PriceCents: priceCents}},
		TotalCents: int64(mugs) * priceCents,
		Currency:   "EUR",
		PlacedAt:   timestamppb.Now(),
	}
}

// announce prints each event on its way out.
func announce(next runtime.Sender, out *log.Logger) runtime.Sender {
	return runtime.SenderFunc(func(ctx context.Context, events ...*runtime.Event) error {
		for _, e := range events {
			out.Printf("orders:  sent     %s %s", e.Type, e.ID)
		}
		return next.Send(ctx, events...)
	})
}
