package cemem_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cemem"
)

func orderCreated(id string) *runtime.Event {
	return &runtime.Event{Attributes: runtime.Attributes{ID: id, Source: "/shop/orders", Type: "com.example.order.created"}}
}

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	mux := runtime.NewMux()
	mux.Register("com.example.order.created", runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
		fmt.Println("handled", e.ID)
		stop()
		return nil
	}))

	queue := cemem.NewQueue()
	sender, err := cemem.NewSender(queue)
	if err != nil {
		log.Panic(err)
	}
	if err := sender.Send(ctx, orderCreated("1")); err != nil {
		log.Panic(err)
	}

	err = cemem.Consume(ctx, queue, mux, cemem.ConsumerConfig{})
	fmt.Println("stopped:", err)
	// Output:
	// handled 1
	// stopped: <nil>
}

func ExampleResend() {
	ctx, queue, cfg := context.Background(), cemem.NewQueue(), cemem.ConsumerConfig{}
	sender, _ := cemem.NewSender(queue)
	if err := sender.Send(ctx, orderCreated("1")); err != nil {
		log.Panic(err)
	}
	// With a context that has ended, Consume works off the queue and returns.
	ended, end := context.WithCancel(ctx)
	end()
	refuse := func(context.Context, *runtime.Event) error { return runtime.Permanent(errors.New("unknown currency")) }
	if err := cemem.Consume(ended, queue, runtime.HandlerFunc(refuse), cfg); err != nil {
		log.Panic(err)
	}

	for letter := range cemem.DeadLetters(ctx, queue, cfg) {
		fmt.Println(letter.Event.ID, letter.Attempts, letter.Cause)
	}
	fmt.Println(cemem.Resend(ctx, queue, cfg))
	// Output:
	// 1 1 unknown currency
	// 1 <nil>
}
