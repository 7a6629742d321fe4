package cekafka_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

var (
	client *kgo.Client
	mux    = runtime.NewMux()
	event  = &runtime.Event{Attributes: runtime.Attributes{ID: "1", Source: "/shop/orders", Type: "com.example.order.created"}}
)

func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	client, err := kgo.NewClient(kgo.SeedBrokers("localhost:9092"))
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	sender, err := cekafka.NewSender(client, "orders")
	if err != nil {
		log.Panic(err)
	}
	if err := sender.Send(ctx, event); err != nil {
		log.Panic(err)
	}

	err = cekafka.Consume(ctx, client, mux, cekafka.ConsumerConfig{Topic: "orders", Group: "billing"})
	if err != nil {
		log.Panic(err)
	}
}

func ExampleResend() {
	ctx := context.Background()
	cfg := cekafka.ConsumerConfig{Topic: "orders", Group: "billing"}
	for letter, err := range cekafka.DeadLetters(ctx, client, cfg) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(letter.Time, letter.Origin, letter.Attempts, letter.Cause)
	}
	fmt.Println(cekafka.Resend(ctx, client, cfg))
}

func ExampleNewConsumer() {
	ctx := context.Background()
	consumer, err := cekafka.NewConsumer(client, cekafka.ConsumerConfig{Topic: "orders", Group: "billing"})
	if err != nil {
		log.Panic(err)
	}
	err = consumer.Run(ctx, mux)
	if err != nil {
		log.Panic(err)
	}
}

func ExampleTail() {
	ctx := context.Background()
	for record, err := range cekafka.Tail(ctx, client, cekafka.TailConfig{Topic: "orders", StartAtEnd: true}) {
		if err != nil {
			log.Panic(err)
		}
		if record.Event != nil {
			fmt.Println(record.Origin, record.Event.Type)
		}
	}
}
