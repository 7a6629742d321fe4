package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"

	"example.com/shop/shopv1"
)

func send(ctx context.Context, url string) error {
	sender, err := cehttp.NewSender(url)
	if err != nil {
		return err
	}
	order := &shopv1.OrderCreated{OrderId: "o-1", TotalCents: 1250}
	return shopv1.SendOrderCreated(ctx, sender, shopv1.NewOrderCreatedEvent(order))
}

func receive(ctx context.Context, address string) error {
	mux := runtime.NewMux()
	shopv1.ReceiveOrderCreated(mux, func(ctx context.Context, e *shopv1.OrderCreatedEvent) error {
		fmt.Println("bill", e.Subject, e.Data.TotalCents) // Decoded and valid.
		return nil                                        // An error has the event delivered again.
	})
	return cehttp.ListenAndServe(ctx, address, mux)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	role := map[string]func(context.Context, string) error{"send": send, "receive": receive}[os.Args[1]]
	if err := role(ctx, os.Args[2]); err != nil {
		log.Fatal(err)
	}
}
