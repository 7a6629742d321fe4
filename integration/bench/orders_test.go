package bench_test

import (
	"fmt"
	"net/url"

	"github.com/cloudevents/sdk-go/v2/event"
	"google.golang.org/protobuf/types/known/timestamppb"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// orders returns the example's OrderCreated at each size. Unlike the other
// subjects it has a templated source, a partition key and an extension.
func orders(sizes ...int) []subject {
	const bytesWithoutItems, bytesPerItem = 200, 56
	var all []subject
	for _, size := range sizes {
		order := &shopv1.OrderCreated{
			OrderId: "0b9f6c1e-52a4-4c7d-9a31-7f2d8e6b4a10", StoreId: "lisbon", TotalCents: 3750, Currency: "EUR",
			Customer: &shopv1.Customer{Id: "c-1042", Email: "buyer@example.com"}, PlacedAt: &timestamppb.Timestamp{Seconds: 1_790_000_000},
		}
		for i := range max(1, (size-bytesWithoutItems)/bytesPerItem) {
			order.Items = append(order.Items, &shopv1.LineItem{Sku: fmt.Sprintf("MUG-%06d", i*37), Quantity: int32(1 + i%9), PriceCents: int64(499 + i*13%9000)})
		}
		all = append(all, subject{
			name: "orders-" + label(size), eventType: shopv1.OrderCreatedEventType, payload: order,
			empty: func() payload { return new(shopv1.OrderCreated) },
			describe: func(e *event.Event) {
				e.SetSource("/shop/" + url.PathEscape(order.GetStoreId()) + "/orders")
				e.SetSubject(order.GetOrderId())
				e.SetTime(order.GetPlacedAt().AsTime())
				e.SetExtension("partitionkey", order.GetCustomer().GetId())
				e.SetExtension("tenant", order.GetStoreId())
			},
			encode: func(opts ...runtime.EventOption) (*runtime.Event, error) {
				return shopv1.NewOrderCreatedEvent(order, opts...).Encode()
			},
			decode: func(e *runtime.Event) error { return second(shopv1.DecodeOrderCreatedEvent(e)) },
		})
	}
	return all
}
