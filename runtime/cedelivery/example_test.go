package cedelivery_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cemem"
)

const orderCreated = "com.example.order.created"

func ExamplePolicy() {
	queue := cemem.NewQueue()
	consumer, err := cemem.NewConsumer(queue, cemem.ConsumerConfig{
		Policy: cedelivery.Policy{Concurrency: 4, MaxAttempts: 30, HandlerTimeout: time.Minute},
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(errors.Is(consumer.Ready(), cedelivery.ErrNotRunning))
	// Output: true
}

func ExampleConsumer_Resend() {
	ctx, queue := context.Background(), cemem.NewQueue()
	sender, _ := cemem.NewSender(queue)
	consumer, _ := cemem.NewConsumer(queue, cemem.ConsumerConfig{})
	e := &runtime.Event{Attributes: runtime.Attributes{ID: "1", Source: "/shop", Type: orderCreated}}
	if err := sender.Send(ctx, e); err != nil {
		log.Panic(err)
	}
	// With a context that has ended, Run works off an in-process queue and returns.
	ended, end := context.WithCancel(ctx)
	end()
	refuse := func(context.Context, *runtime.Event) error { return runtime.Permanent(errors.New("unknown currency")) }
	if err := consumer.Run(ended, runtime.HandlerFunc(refuse)); err != nil {
		log.Panic(err)
	}

	for letter, err := range consumer.DeadLetters(ctx) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(letter.ID, letter.Attempts, letter.Cause)
	}
	resent, err := consumer.Resend(ctx, func(letter cedelivery.DeadLetter) bool {
		return letter.Event != nil && letter.Event.Type == orderCreated
	})
	fmt.Println(resent, err)
	// Output:
	// 1 1 unknown currency
	// 1 <nil>
}
