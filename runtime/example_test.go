package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cetest"
)

var shipment = &shopv1.OrderShipped{OrderId: "0b9f6c1e-52a4-4c7d-9a31-7f2d8e6b4a10", CustomerId: "c-7", TrackingCode: "PX-4471"}

func ExampleEventOption() {
	order := shopv1.NewOrderShippedEvent(shipment, runtime.WithID("s-1"), runtime.WithExtension("carrier", "owl"))
	fmt.Println(order.ID, order.Source, order.Extensions)
	// Output: s-1 /shop/orders {"carrier":"owl" "partitionkey":"c-7"}
}

func ExampleMux() {
	mux := runtime.NewMux()
	mux.Use(func(next runtime.Handler) runtime.Handler {
		return runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
			fmt.Println("handling", e.Type)
			return next.Handle(ctx, e)
		})
	})
	shopv1.ReceiveOrderShipped(mux, func(_ context.Context, e *shopv1.OrderShippedEvent) error {
		return runtime.Permanent(fmt.Errorf("no such parcel as %s", e.Data.GetTrackingCode()))
	})

	e, err := shopv1.NewOrderShippedEvent(shipment).Encode()
	if err != nil {
		log.Fatal(err)
	}
	err = mux.Handle(context.Background(), e)
	fmt.Println(err, "- retry:", runtime.ShouldRetry(e, err))
	// Output:
	// handling com.example.shop.order.shipped.v1
	// no such parcel as PX-4471 - retry: false
}

func ExampleSendError() {
	err := shopv1.SendOrderShipped(context.Background(), &cetest.Recorder{},
		shopv1.NewOrderShippedEvent(shipment), shopv1.NewOrderShippedEvent(nil))
	if failed, ok := errors.AsType[*runtime.SendError](err); ok {
		for _, failure := range failed.Failures {
			fmt.Println(failure.Index, failure.Retryable, failure.Err)
		}
	}
	// Output:
	// 0 true not sent, because another event in the call failed
	// 1 false invalid event: data: the payload is nil
}
