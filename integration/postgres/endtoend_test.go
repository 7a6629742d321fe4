//go:build interop

package postgres

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

var endToEndEvents = flag.Int("events", 50_000, "the number of events in each end-to-end run")

func TestInteropEndToEndThroughJetStream(t *testing.T) {
	t.Parallel()
	broker := natstest.Start(t)
	broker.CreateStream(t, "orders", "orders")
	observer, err := cenats.NewConsumer(broker.Connect(t), cenats.ConsumerConfig{Stream: "orders", Durable: "apply"})
	tt.Check(t, err)
	runEndToEnd(t, pgtest.V18, "-nats="+broker.URL(), observer)
}

func TestInteropEndToEndThroughKafka(t *testing.T) {
	t.Parallel()
	broker := kafkatest.StartApache(t)
	broker.CreateTopic(t, "orders", 4, nil)
	observer, err := cekafka.NewConsumer(broker.Connect(t), cekafka.ConsumerConfig{Topic: "orders", Group: "apply"})
	tt.Check(t, err)
	runEndToEnd(t, pgtest.Debian, "-kafka="+broker.Address, observer)
}

// runEndToEnd follows events from their commits, through two relays and a broker, to
// Once. Meanwhile the relays, the consumer and the server are killed or frozen.
func runEndToEnd(t *testing.T, build pgtest.Build, brokerFlag string, brokerConsumer *cedelivery.Consumer) {
	total := *endToEndEvents
	d := newDatabase(t, pgtest.Start(t, build), pgxPool)
	newEffects(t, d)
	q := d.openTopic(t, "orders", 8)
	workers := []*worker{
		q.startApplier(t, total/10, total*9/10, brokerFlag), q.startJob(t, "relay", brokerFlag), q.startJob(t, "relay", brokerFlag),
	}
	const applier, relay, otherRelay = 0, 1, 2
	superviseUntil := func(what string, condition func() bool) {
		t.Helper()
		tt.Eventually(t, what, func() bool {
			for i := range workers {
				workers[i] = workers[i].restartIfEnded(t)
			}
			return condition()
		})
	}
	// number returns -1 while the server is away.
	number := func(query string) int {
		time.Sleep(200 * time.Millisecond)
		result := -1
		_ = q.pgx.QueryRow(t.Context(), query).Scan(&result)
		return result
	}
	const owners, effects = "SELECT count(DISTINCT owner) FROM cloudevents.partitions", "SELECT count(*) FROM effects"

	faults := []func(){
		func() { workers[relay].kill() },
		func() {
			superviseUntil("both relays have partitions", func() bool {
				_ = q.Send(t.Context(), tt.NewEvent(0, tt.Keys(1)(0))) // A copy keeps them from going idle.
				return number(owners) == 2
			})
			workers[otherRelay].signal(syscall.SIGSTOP)
			superviseUntil("the frozen relay has lost its partitions", func() bool { return number(owners) <= 1 })
			workers[otherRelay].signal(syscall.SIGCONT)
		},
		func() { d.Stop(t); d.Start(t) },
		func() { workers[applier].kill() },
		func() { workers[relay].kill(); workers[otherRelay].kill() },
	}
	for round, fault := range faults {
		from, to := total*round/len(faults), total*(round+1)/len(faults)
		neverCommitted := d.openTopic(t, q.Topic, 1).begin(t, q.Sender)
		tt.Send(t, neverCommitted, ordered(-1))
		produced := tt.Background(t, func(ctx context.Context) error { return produce(ctx, q, from, to) })
		superviseUntil("this round's events flow", func() bool { return number("SELECT coalesce(max(number), 0) FROM effects") > from })
		fault()
		tt.Check(t, produced.Wait())
	}

	for applied := 0; applied < total; {
		before := applied
		superviseUntil("more events are applied", func() bool { applied = number(effects); return applied > before })
	}
	for _, c := range []*cedelivery.Consumer{tt.Open(t, q, "relay", tt.Quick), brokerConsumer} {
		superviseUntil("every copy is acknowledged", func() bool {
			status, err := c.Status(t.Context())
			return err == nil && status.Backlog == 0
		})
		tt.AwaitLetters(t, c, 0)
	}
	wantEffects(t, q.client, total)
}

// produce commits events from four goroutines, each with keys of its own. Some
// transactions roll back, and one whose outcome is unknown is run again.
func produce(ctx context.Context, q *topic, from, to int) error {
	const producers, perTransaction = 4, 25
	key := tt.Keys(50 * producers)
	var group errgroup.Group
	for producer := range producers {
		var events []*runtime.Event
		for number := from; number < to; number++ {
			if number%producers == producer {
				events = append(events, tt.NewEvent(number, key(number)))
			}
		}
		group.Go(func() error {
			for batch := range slices.Chunk(events, perTransaction) {
				_ = pgx.BeginFunc(ctx, q.pgx, func(tx pgx.Tx) error {
					return cmp.Or(q.InPgxTx(tx).Send(ctx, ordered(-1)), errors.New("roll back"))
				})
				for pgx.BeginFunc(ctx, q.pgx, func(tx pgx.Tx) error { return q.InPgxTx(tx).Send(ctx, batch...) }) != nil {
					if ctx.Err() != nil {
						return ctx.Err()
					}
					time.Sleep(50 * time.Millisecond)
				}
				time.Sleep(10 * time.Millisecond) // This keeps events flowing until the fault comes.
			}
			return nil
		})
	}
	return group.Wait()
}
