// Command worker is the process that the PostgreSQL tests kill and freeze. It
// stops when its standard input is closed.
//
// It is a program of its own because the race detector, with which the tests are
// built, would make their 50,000 transactions several times slower.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

var (
	job          = flag.String("job", "", "migrate, print, relay or apply; it also names the group")
	database     = flag.String("database", "", "the URL of the database")
	topic        = flag.String("topic", "orders", "the topic, in the database and on the broker")
	natsURL      = flag.String("nats", "", "the URL of the broker that relay writes to and apply reads")
	kafkaAddress = flag.String("kafka", "", "the address of that broker, if it is Kafka")

	killBefore = flag.String("kill-before-commit", "", "the id of an event at which apply kills itself, once")
	killAfter  = flag.String("kill-after-commit", "", "the same, for just after the event's transaction")
	marks      = flag.String("marks", "", "a directory that gets an entry for each such kill")
)

func main() {
	flag.Parse()
	ctx, stop := context.WithCancel(context.Background())
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); stop() }()
	if err := run(ctx); err != nil {
		log.Fatalf("the job %s failed: %v", *job, err)
	}
}

func run(ctx context.Context) error {
	pool, err := pgxpool.New(ctx, *database+"&pool_max_conns=10")
	if err != nil {
		return err
	}
	db := cepg.Pgx(pool)
	policy := cedelivery.Policy{Logger: slog.New(slog.DiscardHandler)}
	cfg := cepg.ConsumerConfig{Topic: *topic, Group: *job, Lease: 2 * time.Second, Policy: policy}
	sender, consumer, err := openBroker(policy)
	switch {
	case err != nil:
		return err
	case *job == "migrate":
		return cepg.Migrate(ctx, db)
	case *job == "print":
		return cepg.Consume(ctx, db, runtime.HandlerFunc(printSlowly), cfg)
	case *job == "relay":
		return cepg.Relay(ctx, db, sender, cfg)
	}
	apply := killAt(*killAfter, cepg.Once(db, *job, killAt(*killBefore, runtime.HandlerFunc(applyEffect))))
	if consumer == nil {
		return cepg.Consume(ctx, db, apply, cfg)
	}
	return consumer.Run(ctx, apply)
}

// openBroker returns nothing if no flag names a broker.
func openBroker(policy cedelivery.Policy) (runtime.Sender, *cedelivery.Consumer, error) {
	switch {
	case *natsURL != "":
		conn, err := nats.Connect(*natsURL, nats.MaxReconnects(-1))
		if err != nil {
			return nil, nil, err
		}
		js, err := jetstream.New(conn)
		if err != nil {
			return nil, nil, err
		}
		sender, senderErr := cenats.NewSender(js, *topic)
		consumer, err := cenats.NewConsumer(js, cenats.ConsumerConfig{Stream: *topic, Durable: *job, Policy: policy})
		return sender, consumer, errors.Join(senderErr, err)
	case *kafkaAddress != "":
		client, err := kgo.NewClient(kgo.SeedBrokers(*kafkaAddress), kgo.SessionTimeout(3*time.Second), kgo.HeartbeatInterval(200*time.Millisecond))
		if err != nil {
			return nil, nil, err
		}
		sender, senderErr := cekafka.NewSender(client, *topic)
		consumer, err := cekafka.NewConsumer(client, cekafka.ConsumerConfig{Topic: *topic, Group: *job, Policy: policy})
		return sender, consumer, errors.Join(senderErr, err)
	}
	return nil, nil, nil
}

func printSlowly(_ context.Context, e *runtime.Event) error {
	_, err := fmt.Println(e.ID)
	time.Sleep(20 * time.Millisecond)
	return err
}

func applyEffect(ctx context.Context, e *runtime.Event) error {
	number, err := strconv.Atoi(e.ID)
	if err == nil {
		_, err = cepg.PgxTx(ctx).Exec(ctx, "INSERT INTO effects (number, key) VALUES ($1, $2)", number, e.PartitionKey())
	}
	return err
}

// killAt ends the process with SIGKILL the first time that h has handled the event with that id.
func killAt(id string, h runtime.Handler) runtime.HandlerFunc {
	return func(ctx context.Context, e *runtime.Event) error {
		err := h.Handle(ctx, e)
		if err == nil && e.ID == id && os.Mkdir(filepath.Join(*marks, id), 0o700) == nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		return err
	}
}
