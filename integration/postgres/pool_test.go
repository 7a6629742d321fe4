//go:build interop

package postgres

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

var poolSuite = tt.Suite[*database]{
	"PgBouncer in transaction mode":           testPgBouncer,
	"handlers hold a pool of two for long":    testSmallPool,
	"Once handlers also use their small pool": testOnceWithSmallPool,
}

func testPgBouncer(t *testing.T, d *database) {
	bounced := d.server.StartPgBouncer(t, d.url, 4)
	settings := []string{"binary_parameters=yes"}
	if d.driver == pgxPool {
		settings = []string{"default_query_exec_mode=exec", "default_query_exec_mode=simple_protocol"}
	}
	for _, setting := range settings {
		d.url = bounced + "&" + setting
		open(t, d.driver, d.url, 1).mustExec(t, "TRUNCATE cloudevents.inbox, cloudevents.events")
		testEverydayUse(t, d)
		testExactEvents(t, d)
	}
}

// testSmallPool has handlers keep every connection that they can get for several leases.
func testSmallPool(t *testing.T, d *database) {
	const total = 100
	q, observer, log := d.openTopic(t, "orders", 2), open(t, d.driver, d.url, 2), &tt.Log{}
	observer.mustExec(t, "CREATE TABLE gate ()")
	gate := observer.begin(t, q.Sender)
	tt.Check(t, gate.exec("LOCK TABLE gate"))
	tt.Send(t, q, tt.NewEvents(0, total, tt.NoKey)...)

	started := make(chan struct{})
	ledgers := map[string]*tt.Ledger{}
	for _, group := range []string{"audit", tt.Billing} {
		ledgers[group] = tt.NewLedger(func(ctx context.Context, _ *runtime.Event, _ int) error {
			<-started
			return q.exec(ctx, "SELECT FROM gate")
		})
		cfg := q.config(group)
		cfg.Lease, cfg.Policy.Logger = 3*time.Second, log.Logger()
		q.run(t, cfg, ledgers[group])
		tt.Eventually(t, "the handlers have been called", func() bool { return ledgers[group].Calls(0) > 0 })
	}
	close(started)
	firstEnd := value[time.Time](t, observer, "SELECT max(expires_at) FROM cloudevents.members")
	if d.driver == pgxPool {
		// The leases get a new connection without waiting for the pool.
		observer.mustExec(t, "SELECT pg_terminate_backend($1)", leaseBackend(t, observer))
	}
	tt.Eventually(t, "both leases were renewed after they would have ended", func() bool {
		return value[int](t, observer, "SELECT count(*) FROM cloudevents.members WHERE expires_at - '3s'::interval > $1", firstEnd) == 2
	})
	tt.Check(t, gate.commit())
	for _, ledger := range ledgers {
		ledger.Await(t, total)
		ledger.WantExactly(t, total)
	}
	if log.Count("lease") > 0 {
		t.Errorf("a lease was lost:\n%s", log)
	}
	if d.driver != pgxPool {
		tt.WantError(t, cepg.Consume(t.Context(), open(t, d.driver, d.url, 1).db, &recorder{}, q.config("tiny")), "needs two")
	}
}

// leaseBackend returns the server process of the connection on which consumers renew their leases.
func leaseBackend(t *testing.T, observer *client) (pid int) {
	tt.Eventually(t, "the lease connection shows", func() bool {
		pid = value[int](t, observer, `SELECT coalesce(max(pid), 0) FROM pg_stat_activity
			WHERE datname = current_database() AND pid <> pg_backend_pid() AND query LIKE '%cloudevents.checkpoint(%' AND query NOT LIKE '%pg_stat%'`)
		return pid != 0
	})
	return pid
}

// testOnceWithSmallPool has 32 handlers on a pool of two. Each holds a transaction, and sends.
func testOnceWithSmallPool(t *testing.T, d *database) {
	const total = 200
	q := d.openTopic(t, "orders", 2)
	q.mustExec(t, "CREATE TABLE effects (id text)")
	receipts, err := cepg.NewSender(q.db, "receipts")
	tt.Check(t, err)
	consume := func(c *client, group string, alsoUsesPool bool) {
		consumer, err := cepg.NewConsumer(c.db, q.config(group))
		tt.Check(t, err)
		running := tt.Run(t, consumer, cepg.Once(c.db, group, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) (err error) {
			if alsoUsesPool {
				err = c.exec(ctx, "SELECT 1")
			} else {
				err = receipts.Send(ctx, e)
			}
			return errors.Join(err, execInHandler(ctx, "INSERT INTO effects VALUES ($1)", e.ID))
		})))
		running.AwaitReady(t)
		tt.AwaitBacklog(t, consumer, 0)
		running.Stop(t)
	}
	tt.Send(t, q, tt.NewEvents(0, total, tt.NoKey)...)
	consume(q.client, tt.Billing, false)
	awaitCount(t, q.client, "cloudevents.staged WHERE topic = 'receipts'", total)

	connections := 2
	if d.driver != pgxPool {
		connections++ // With database/sql, the leases take one of the pool's own.
	}
	consume(open(t, d.driver, d.url, connections), "audit", true)
	awaitCount(t, q.client, "effects", 2*total)
}
