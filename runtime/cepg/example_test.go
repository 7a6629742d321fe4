package cepg_test

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

// These examples need a server, so they are compiled but not run.
var (
	ctx         = context.Background()
	db          *cepg.DB
	pool        *pgxpool.Pool
	orders      *cepg.Sender
	kafkaSender runtime.Sender
	order       *shopv1.OrderCreated
	cancelled   *shopv1.OrderCancelledEvent
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	check(err)
	defer pool.Close()

	db := cepg.Pgx(pool) // Or cepg.SQL(sqlDB), for database/sql.
	err = cepg.Migrate(ctx, db)
	check(err)

	orders, err := cepg.NewSender(db, "orders")
	check(err)
	check(shopv1.SendOrderCreated(ctx, orders, shopv1.NewOrderCreatedEvent(order)))

	mux := runtime.NewMux()
	err = cepg.Consume(ctx, db, mux, cepg.ConsumerConfig{Topic: "orders", Group: "billing"})
	check(err)
}

func ExampleSender_InPgxTx() {
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `INSERT INTO orders (id) VALUES ($1)`, order.GetOrderId()); err != nil {
			return err
		}
		return shopv1.SendOrderCreated(ctx, orders.InPgxTx(tx), shopv1.NewOrderCreatedEvent(order))
	})
	check(err)
}

func ExampleSender_At() {
	err := shopv1.SendOrderCancelled(ctx, orders.At(time.Now().Add(time.Hour)), cancelled)
	check(err)
}

func ExampleRelay() {
	err := cepg.Relay(ctx, db, kafkaSender, cepg.ConsumerConfig{Topic: "orders", Group: "to-kafka"})
	check(err)
}

func ExampleOnce() {
	mux := runtime.NewMux()
	shopv1.ReceiveOrderCreated(mux, func(ctx context.Context, e *shopv1.OrderCreatedEvent) error {
		_, err := cepg.PgxTx(ctx).Exec(ctx, `UPDATE accounts SET owed = owed + $1 WHERE id = $2`,
			e.Data.GetTotalCents(), e.Data.GetCustomer().GetId())
		return err
	})
	handler := cepg.Once(db, "billing", mux)

	check(cepg.Consume(ctx, db, handler, cepg.ConsumerConfig{Topic: "orders", Group: "billing"}))
}
