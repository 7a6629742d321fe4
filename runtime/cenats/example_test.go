package cenats_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

var (
	js    jetstream.JetStream
	mux   = runtime.NewMux()
	event = &runtime.Event{Attributes: runtime.Attributes{ID: "1", Source: "/shop/orders", Type: "com.example.order.created"}}
)

func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	conn, err := nats.Connect(nats.DefaultURL, nats.MaxReconnects(-1))
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		log.Panic(err)
	}
	_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})
	if err != nil {
		log.Panic(err)
	}

	sender, err := cenats.NewSender(js, "orders")
	if err != nil {
		log.Panic(err)
	}
	if err := sender.Send(ctx, event); err != nil {
		log.Panic(err)
	}

	err = cenats.Consume(ctx, js, mux, cenats.ConsumerConfig{Stream: "ORDERS", Durable: "billing"})
	if err != nil {
		log.Panic(err)
	}
}

func ExampleConsume_policy() {
	cfg := cenats.ConsumerConfig{
		Stream:  "ORDERS",
		Durable: "billing",
		Policy:  cedelivery.Policy{Concurrency: 4, MaxAttempts: 30, MaxRetryDelay: time.Minute},
	}
	log.Print(cenats.Consume(context.Background(), js, mux, cfg))
}

func ExampleNewConsumer_types() {
	consumer, err := cenats.NewConsumer(js, cenats.ConsumerConfig{
		Stream:        "ORDERS",
		Durable:       "billing",
		SubjectPrefix: "orders",
		Types:         mux.Types(),
	})
	if err != nil {
		log.Panic(err)
	}
	log.Print(consumer.Run(context.Background(), mux))
}

func ExampleTail() {
	ctx := context.Background()
	for record, err := range cenats.Tail(ctx, js, cenats.TailConfig{SubjectPrefix: "orders", StartAtEnd: true}) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(record.Origin, record.Event)
	}
}

func ExampleResend() {
	ctx := context.Background()
	cfg := cenats.ConsumerConfig{Stream: "ORDERS", Durable: "billing"}
	for letter, err := range cenats.DeadLetters(ctx, js, cfg) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(letter.Time, letter.Origin, letter.Attempts, letter.Cause)
	}
	resent, err := cenats.Resend(ctx, js, cfg)
	fmt.Println(resent, err)
}
