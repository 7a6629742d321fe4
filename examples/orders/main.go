// Command orders runs an order service and a billing service that share one
// schema, together or apart, over any of the transports.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
)

//go:generate go tool protoc-gen-cloudevents generate -I proto --out gen --opt paths=source_relative proto

func main() {
	kind := flag.String("transport", "http", "memory, http, nats, kafka or postgres")
	address := flag.String("address", "", "host:port of the billing service or the broker, or a PostgreSQL URL (default: on this machine)")
	service := flag.String("service", "both", "orders, billing or both")
	flag.Parse()

	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; see -help", flag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *kind, *address, *service)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, kind, address, service string) error {
	t, err := openTransport(ctx, kind, address, service == "both")
	if err != nil {
		return err
	}
	defer t.close()
	out := log.New(os.Stdout, "", 0)
	switch service {
	case "orders":
		return runOrders(ctx, t.sender, out)
	case "billing":
		return t.consume(ctx, newBilling(out, func() {}))
	case "both":
		// Shipping is the order's last event, so billing can stop when it has seen that.
		billingCtx, stopBilling := context.WithCancel(ctx)
		defer stopBilling()
		done := make(chan error, 1)
		go func() { done <- t.consume(billingCtx, newBilling(out, stopBilling)) }()
		if err = runOrders(ctx, t.sender, out); err != nil {
			stopBilling()
		}
		return errors.Join(err, <-done)
	}
	return fmt.Errorf("-service %q is not orders, billing or both", service)
}
