//go:build interop

package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	watermillsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"google.golang.org/protobuf/types/known/timestamppb"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

// queue is one library, used with typed events as its own documentation shows.
type queue interface {
	// send encodes and stores the orders with the numbers from up to, but not including, to.
	send(ctx context.Context, tx pgx.Tx, from, to int) error
	// consume decodes orders and passes their numbers to handle, until ctx ends.
	consume(ctx context.Context, handle func(number int)) error
}

var queues = []struct {
	name string
	open func(*testing.B, *pgxpool.Pool) queue
}{
	{"ours", func(b *testing.B, pool *pgxpool.Pool) queue { return openOurs(b, pool) }},
	{"River", openRiver},
	{"Watermill", func(b *testing.B, pool *pgxpool.Pool) queue { return openWatermill(b, pool) }},
}

const (
	benchTopic = "orders"
	orderID    = "0b9f6c1e-52a4-4c7d-9a31-7f2d8e6b4a10"
	// itemsPerOrder makes an order's JSON about 1 KB.
	itemsPerOrder = 15
)

func customerOf(number int) string { return fmt.Sprint("c-", number%1000) }

type ours struct {
	db     *cepg.DB
	sender *cepg.Sender
	items  []*shopv1.LineItem
}

func openOurs(b *testing.B, pool *pgxpool.Pool) *ours {
	q := &ours{db: cepg.Pgx(pool)}
	tt.Check(b, cepg.Migrate(b.Context(), q.db))
	var err error
	q.sender, err = cepg.NewSender(q.db, benchTopic)
	tt.Check(b, err)
	for _, item := range plainItems {
		q.items = append(q.items, &shopv1.LineItem{Sku: item.SKU, Quantity: item.Quantity, PriceCents: item.PriceCents})
	}
	return q
}

func (q *ours) send(ctx context.Context, tx pgx.Tx, from, to int) error {
	var events []*shopv1.OrderCreatedEvent
	for number := from; number < to; number++ {
		events = append(events, shopv1.NewOrderCreatedEvent(&shopv1.OrderCreated{
			OrderId: orderID, StoreId: "lisbon", Customer: &shopv1.Customer{Id: customerOf(number), Email: "buyer@example.com"},
			Items: q.items, TotalCents: int64(number + 1), Currency: "EUR", PlacedAt: timestamppb.Now(),
		}))
	}
	return shopv1.SendOrderCreated(ctx, q.sender.InPgxTx(tx), events...)
}

var benchConfig = cepg.ConsumerConfig{Topic: benchTopic, Group: tt.Billing, Policy: cedelivery.Policy{Logger: silent}}

func (q *ours) consume(ctx context.Context, handle func(int)) error {
	mux := runtime.NewMux()
	shopv1.ReceiveOrderCreated(mux, func(_ context.Context, e *shopv1.OrderCreatedEvent) error {
		handle(int(e.Data.GetTotalCents() - 1))
		return nil
	})
	return cepg.Consume(ctx, q.db, mux, benchConfig)
}

// plainOrder is the same order for the other libraries. They do not validate it.
type plainOrder struct {
	OrderID  string `json:"orderId"`
	StoreID  string `json:"storeId"`
	Customer struct {
		ID    string `json:"id"`
		Email string `json:"email"`
	} `json:"customer"`
	Items      []plainItem `json:"items"`
	TotalCents int64       `json:"totalCents"`
	Currency   string      `json:"currency"`
	PlacedAt   time.Time   `json:"placedAt"`
}

type plainItem struct {
	SKU        string `json:"sku"`
	Quantity   int32  `json:"quantity"`
	PriceCents int64  `json:"priceCents"`
}

var plainItems = func() (items []plainItem) {
	for i := range itemsPerOrder {
		items = append(items, plainItem{fmt.Sprintf("MUG-%06d", i*37), int32(1 + i%9), int64(1499 + i*13)})
	}
	return items
}()

func newPlainOrder(number int) plainOrder {
	order := plainOrder{OrderID: orderID, StoreID: "lisbon", Items: plainItems, TotalCents: int64(number + 1), Currency: "EUR", PlacedAt: time.Now()}
	order.Customer.ID, order.Customer.Email = customerOf(number), "buyer@example.com"
	return order
}

func (plainOrder) Kind() string { return "order_created" }

type riverQueue struct {
	driver *riverpgxv5.Driver
	client *river.Client[pgx.Tx]
}

func openRiver(b *testing.B, pool *pgxpool.Pool) queue {
	q := &riverQueue{driver: riverpgxv5.New(pool)}
	migrator, err := rivermigrate.New(q.driver, &rivermigrate.Config{Logger: silent})
	tt.Check(b, err)
	_, err = migrator.Migrate(b.Context(), rivermigrate.DirectionUp, nil)
	tt.Check(b, err)
	q.client, err = river.NewClient(q.driver, riverConfig())
	tt.Check(b, err)
	return q
}

func (q *riverQueue) send(ctx context.Context, tx pgx.Tx, from, to int) (err error) {
	if to-from == 1 {
		_, err = q.client.InsertTx(ctx, tx, newPlainOrder(from), nil)
		return err
	}
	var jobs []river.InsertManyParams
	for number := from; number < to; number++ {
		jobs = append(jobs, river.InsertManyParams{Args: newPlainOrder(number)})
	}
	_, err = q.client.InsertManyFastTx(ctx, tx, jobs)
	return err
}

// riverConfig has the settings of River's own benchmark. They also say how often a sender notifies workers.
func riverConfig() *river.Config {
	return &river.Config{FetchCooldown: 2 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond, Logger: silent}
}

func (q *riverQueue) consume(ctx context.Context, handle func(int)) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[plainOrder]) error {
		handle(int(job.Args.TotalCents - 1))
		return nil
	}))
	config := riverConfig()
	config.Workers, config.Queues = workers, map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 2000}}
	client, err := river.NewClient(q.driver, config)
	if err != nil {
		return err
	}
	if err := client.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	<-ctx.Done()
	return client.Stop(context.WithoutCancel(ctx))
}

var watermillSchema = watermillsql.DefaultPostgreSQLSchema{SubscribeBatchSize: 1000}

type watermillQueue struct {
	subscriber *watermillsql.Subscriber
	// decorate wraps each publisher.
	decorate func(message.Publisher) message.Publisher
}

func openWatermill(b *testing.B, pool *pgxpool.Pool) *watermillQueue {
	subscriber, err := watermillsql.NewSubscriber(watermillsql.BeginnerFromPgx(pool), watermillsql.SubscriberConfig{
		ConsumerGroup: tt.Billing, PollInterval: 5 * time.Millisecond, InitializeSchema: true,
		SchemaAdapter: watermillSchema, OffsetsAdapter: watermillsql.DefaultPostgreSQLOffsetsAdapter{},
	}, watermill.NopLogger{})
	tt.Check(b, err)
	tt.Check(b, subscriber.SubscribeInitialize(benchTopic))
	return &watermillQueue{subscriber, func(p message.Publisher) message.Publisher { return p }}
}

func (q *watermillQueue) send(_ context.Context, tx pgx.Tx, from, to int) error {
	publisher, err := watermillsql.NewPublisher(watermillsql.TxFromPgx(tx), watermillsql.PublisherConfig{SchemaAdapter: watermillSchema}, nil)
	if err != nil {
		return err
	}
	var messages []*message.Message
	for number := from; number < to; number++ {
		order := newPlainOrder(number)
		payload, err := json.Marshal(order)
		if err != nil {
			return err
		}
		msg := message.NewMessage(watermill.NewUUID(), payload)
		msg.Metadata.Set("name", order.Kind())
		messages = append(messages, msg)
	}
	return q.decorate(publisher).Publish(benchTopic, messages...)
}

func (q *watermillQueue) consume(ctx context.Context, handle func(int)) error {
	defer q.subscriber.Close()
	messages, err := q.subscriber.Subscribe(ctx, benchTopic)
	if err != nil {
		return err
	}
	for msg := range messages {
		var order plainOrder
		if err := json.Unmarshal(msg.Payload, &order); err != nil {
			return err
		}
		handle(int(order.TotalCents - 1))
		msg.Ack()
	}
	return nil
}
