package main

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

// The lock lets the two services start at the same moment.
const createTables = `
	SELECT pg_advisory_xact_lock(hashtext('orders example'));
	CREATE TABLE IF NOT EXISTS orders (id text PRIMARY KEY, last_event text NOT NULL);
	CREATE TABLE IF NOT EXISTS billing_entries (order_id text NOT NULL, event text NOT NULL)`

func openPostgres(ctx context.Context, address string) (_ transport, err error) {
	if address != "" && !strings.ContainsAny(address, "/=") {
		address = "postgres://" + address // It is only a host and port.
	}
	pool, err := pgxpool.New(ctx, address)
	if err != nil {
		return transport{}, err
	}
	defer func() {
		if err != nil {
			pool.Close()
		}
	}()
	db := cepg.Pgx(pool)
	if err := cepg.Migrate(ctx, db); err != nil {
		return transport{}, err
	}
	if _, err := pool.Exec(ctx, createTables); err != nil {
		return transport{}, err
	}
	sender, err := cepg.NewSender(db, "orders")
	if err != nil {
		return transport{}, err
	}
	consumer, err := cepg.NewConsumer(db, cepg.ConsumerConfig{Topic: "orders", Group: "billing"})
	consume := func(ctx context.Context, h runtime.Handler) error { return consumer.Run(ctx, inbox(db, h)) }
	return transport{outbox(pool, sender), consume, pool.Close}, err
}

// outbox saves each order in the transaction that sends its events. A crash loses both or neither.
func outbox(pool *pgxpool.Pool, sender *cepg.Sender) runtime.SenderFunc {
	return func(ctx context.Context, events ...*runtime.Event) error {
		return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			for _, e := range events {
				const save = `INSERT INTO orders VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET last_event = $2`
				if _, err := tx.Exec(ctx, save, e.Subject, e.Type); err != nil {
					return err
				}
			}
			return sender.InPgxTx(tx).Send(ctx, events...)
		})
	}
}

// inbox makes one billing entry for each event, however often the event is delivered.
func inbox(db *cepg.DB, billing runtime.Handler) runtime.Handler {
	return cepg.Once(db, "billing", runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		if _, err := cepg.PgxTx(ctx).Exec(ctx, `INSERT INTO billing_entries VALUES ($1, $2)`, e.Subject, e.Type); err != nil {
			return err
		}
		return billing.Handle(ctx, e)
	}))
}
