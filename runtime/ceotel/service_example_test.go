package ceotel_test

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cemem"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceotel"
)

// serve runs a consumer with metrics and probes, until the process is told to stop.
func serve(consumer *cedelivery.Consumer, mux *runtime.Mux, probeAddress string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if _, err := ceotel.ObserveConsumer(consumer); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return consumer.Run(ctx, mux) })
	group.Go(func() error {
		return cehttp.ListenAndServe(ctx, probeAddress, runtime.NewMux(),
			cehttp.WithLiveness("/live"), cehttp.WithReadiness("/ready", consumer.Ready))
	})
	return group.Wait()
}

func ExampleObserveConsumer() {
	consumer, err := cemem.NewConsumer(cemem.NewQueue(), cemem.ConsumerConfig{})
	if err != nil {
		log.Fatal(err)
	}
	if err := serve(consumer, runtime.NewMux(), "127.0.0.1:8081"); err != nil {
		log.Fatal(err)
	}
}
