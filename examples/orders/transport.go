package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cemem"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

// transport is all that differs between the ways of carrying events. The services know nothing of it.
type transport struct {
	sender runtime.Sender
	// consume is the Run method of a consumer, or an HTTP server.
	consume func(context.Context, runtime.Handler) error
	close   func()
}

func openTransport(ctx context.Context, kind, address string, oneProcess bool) (transport, error) {
	switch {
	case kind == "memory" && oneProcess:
		return openMemory()
	case kind == "memory":
		return transport{}, errors.New("-transport memory needs -service both")
	case kind == "http" && oneProcess:
		return openLocalHTTP(cmp.Or(address, "127.0.0.1:0"))
	case kind == "http":
		return openHTTP(cmp.Or(address, "127.0.0.1:8080"))
	case kind == "nats":
		return openNATS(ctx, cmp.Or(address, "127.0.0.1:4222"))
	case kind == "kafka":
		return openKafka(ctx, cmp.Or(address, "127.0.0.1:9092"))
	case kind == "postgres":
		return openPostgres(ctx, address)
	}
	return transport{}, fmt.Errorf("-transport %q is not memory, http, nats, kafka or postgres", kind)
}

func openMemory() (transport, error) {
	queue := cemem.NewQueue()
	sender, err := cemem.NewSender(queue)
	if err != nil {
		return transport{}, err
	}
	consumer, err := cemem.NewConsumer(queue, cemem.ConsumerConfig{})
	return transport{sender, consumer.Run, func() {}}, err
}

func openHTTP(address string) (transport, error) {
	sender, err := cehttp.NewSender("http://" + address)
	return transport{sender, func(ctx context.Context, h runtime.Handler) error {
		return cehttp.ListenAndServe(ctx, address, h)
	}, func() {}}, err
}

// openLocalHTTP listens first, so that the sender can learn which port was free.
func openLocalHTTP(address string) (transport, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return transport{}, err
	}
	t, err := openHTTP(listener.Addr().String())
	t.consume = func(ctx context.Context, h runtime.Handler) error { return cehttp.Serve(ctx, listener, h) }
	return t, err
}

func openNATS(ctx context.Context, address string) (transport, error) {
	connection, err := nats.Connect(address, nats.MaxReconnects(-1))
	if err != nil {
		return transport{}, err
	}
	js, err := jetstream.New(connection)
	if err == nil {
		// This accepts a stream with the same settings. CreateOrUpdateStream would reset one with others.
		_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})
	}
	if err != nil {
		connection.Close()
		return transport{}, err
	}
	sender, err := cenats.NewSender(js, "orders")
	if err != nil {
		connection.Close()
		return transport{}, err
	}
	consumer, err := cenats.NewConsumer(js, cenats.ConsumerConfig{Stream: "ORDERS", Durable: "billing"})
	return transport{sender, consumer.Run, connection.Close}, err
}

func openKafka(ctx context.Context, address string) (transport, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	if err != nil {
		return transport{}, err
	}
	const partitions, brokersDefault = 3, -1
	if _, err := kadm.NewClient(client).CreateTopic(ctx, partitions, brokersDefault, nil, "orders"); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		client.Close()
		return transport{}, err
	}
	sender, err := cekafka.NewSender(client, "orders")
	if err != nil {
		client.Close()
		return transport{}, err
	}
	consumer, err := cekafka.NewConsumer(client, cekafka.ConsumerConfig{Topic: "orders", Group: "billing"})
	return transport{sender, consumer.Run, client.Close}, err
}
