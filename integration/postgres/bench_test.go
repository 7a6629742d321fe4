//go:build interop

package postgres

import (
	"context"
	goruntime "runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

// Each benchmark does a fixed amount of work in a new database, and reports the cost of one event.
func BenchmarkPostgres(b *testing.B) {
	server := pgtest.Start(b, pgtest.V18, "fsync=on", "shared_buffers=256MB", "min_wal_size=1GB", "max_wal_size=4GB")
	// Without this, whoever goes first pays for the server's first use of its memory and log files.
	withDatabase(b, server, func(b *testing.B, pool *pgxpool.Pool) { sendAll(b, pool, openOurs(b, pool), 150_000, 100, 4) })
	run := func(name string, work func(*testing.B, *pgxpool.Pool)) {
		b.Run(name, func(b *testing.B) {
			for range b.N {
				withDatabase(b, server, work)
			}
		})
	}
	compare := func(name string, work func(*testing.B, *pgxpool.Pool, queue)) {
		for _, q := range queues {
			run(name+"/"+q.name, func(b *testing.B, pool *pgxpool.Pool) { work(b, pool, q.open(b, pool)) })
		}
	}

	compare("send-1-per-transaction", func(b *testing.B, pool *pgxpool.Pool, q queue) {
		measure(b, 16_000, func() { sendAll(b, pool, q, 16_000, 1, 16) })
	})
	compare("send-100-per-call", func(b *testing.B, pool *pgxpool.Pool, q queue) {
		measure(b, 30_000, func() { sendAll(b, pool, q, 30_000, 100, 4) })
	})
	compare("consume", func(b *testing.B, pool *pgxpool.Pool, q queue) { benchConsume(b, pool, q, 40_000, 0) })
	compare("consume-5ms-handler", func(b *testing.B, pool *pgxpool.Pool, q queue) {
		count := 10_000
		if _, oneAtATime := q.(*watermillQueue); oneAtATime {
			count = 300
		}
		benchConsume(b, pool, q, count, 5*time.Millisecond)
	})
	compare("commit-to-handler-median", benchLatency)

	run("relay-to-JetStream/ours", benchRelay)
	run("relay-to-JetStream/Watermill", benchForwarder)
	run("once/ours", benchOnce)
	run("once/hand-written", benchHandWrittenInbox)
	for _, crowd := range crowds {
		for _, variant := range [][2]string{{"ours", crowd.script}, {"without", "SELECT 1"}} {
			run("consume-"+crowd.name+"/"+variant[0], func(b *testing.B, pool *pgxpool.Pool) {
				q := openOurs(b, pool)
				sendAll(b, pool, q, 40_000, 100, 4)
				// Otherwise the server would vacuum and write the million during the measurement.
				for _, script := range []string{variant[1], "VACUUM ANALYZE", "CHECKPOINT"} {
					mustExec(b, pool, script)
				}
				consumeAll(b, q, 40_000, 0)
			})
		}
	}
}

// crowds each add a million events to the benchmark's topic, which the consumer does not get to.
var crowds = []struct{ name, script string }{
	{"with-1M-stored", `
		INSERT INTO cloudevents.events (position, sent_at, size, partition, topic, type, source, id, attributes)
		SELECT n, now(), 0, n % 16, 'orders', 't', '/', n, '{}' FROM generate_series(1, 1000000) n;
		SELECT cloudevents.open_group('orders', 'billing', '1 day', 1000000)`},
	{"with-1M-scheduled", `
		INSERT INTO cloudevents.scheduled (due_at, topic, type, source, id, attributes)
		SELECT now() + '1 day', 'orders', 't', '/', n, '{}' FROM generate_series(1, 1000000) n`},
	{"with-1M-waiting", `
		INSERT INTO cloudevents.staged (topic, type, source, id, attributes)
		SELECT 'orders', 't', '/', n, '{}' FROM generate_series(1, 1000000) n`},
}

func withDatabase(b *testing.B, server *pgtest.Server, work func(*testing.B, *pgxpool.Pool)) {
	pool := pgtest.Pool(b, server.NewDatabase(b)+"&pool_max_conns=20")
	work(b, pool)
	pool.Close()
	// Otherwise the server would vacuum and write this database during the next benchmark.
	admin := pgtest.Pool(b, server.URL("postgres"))
	defer admin.Close()
	mustExec(b, admin, "DROP DATABASE "+pool.Config().ConnConfig.Database+" WITH (FORCE)")
}

func mustExec(b *testing.B, pool *pgxpool.Pool, script string) {
	_, err := pool.Exec(b.Context(), script)
	tt.Check(b, err)
}

// measure reports the time and allocations of work, for each of its events.
func measure(b *testing.B, events int, work func()) {
	var before, after goruntime.MemStats
	goruntime.GC()
	goruntime.ReadMemStats(&before)
	began := time.Now()
	work()
	b.ReportMetric(float64(time.Since(began))/float64(events), "ns/op")
	goruntime.ReadMemStats(&after)
	b.ReportAllocs()
	b.ReportMetric(float64((after.Mallocs-before.Mallocs)/uint64(events)), "allocs/op")
	b.ReportMetric(float64((after.TotalAlloc-before.TotalAlloc)/uint64(events)), "B/op")
}

// inParallel calls do with every step-th number below count, on so many goroutines.
func inParallel(b *testing.B, count, step, goroutines int, do func(number int) error) {
	var next atomic.Int64
	var group errgroup.Group
	for range goroutines {
		group.Go(func() (err error) {
			for err == nil {
				number := int(next.Add(int64(step))) - step
				if number >= count {
					break
				}
				err = do(number)
			}
			return err
		})
	}
	tt.Check(b, group.Wait())
}

func sendAll(b *testing.B, pool *pgxpool.Pool, q queue, count, perCall, senders int) {
	inParallel(b, count, perCall, senders, func(from int) error {
		return pgx.BeginFunc(b.Context(), pool, func(tx pgx.Tx) error { return q.send(b.Context(), tx, from, from+perCall) })
	})
}

func benchConsume(b *testing.B, pool *pgxpool.Pool, q queue, count int, delay time.Duration) {
	sendAll(b, pool, q, count, 100, 4)
	consumeAll(b, q, count, delay)
}

func consumeAll(b *testing.B, q queue, count int, delay time.Duration) {
	measureUntilCounted(b, count, func(ctx context.Context, counted func(int)) error {
		return q.consume(ctx, func(int) { time.Sleep(delay); counted(1) })
	})
}

// measureUntilCounted times run from its start until it has counted so many events.
func measureUntilCounted(b *testing.B, count int, run func(ctx context.Context, counted func(int)) error) {
	var total atomic.Int64
	reached, reach := context.WithTimeout(b.Context(), tt.Patience)
	defer reach()
	var running *tt.Running
	measure(b, count, func() {
		running = tt.Background(b, func(ctx context.Context) error {
			defer reach()
			return run(ctx, func(n int) {
				if total.Add(int64(n)) >= int64(count) {
					reach()
				}
			})
		})
		<-reached.Done()
	})
	tt.Check(b, running.End())
	if total.Load() < int64(count) {
		b.Fatalf("only %d of %d events arrived", total.Load(), count)
	}
}

// benchLatency commits an event about every millisecond, and leaves out the first ones.
func benchLatency(b *testing.B, pool *pgxpool.Pool, q queue) {
	const warmUp, count = 300, 1000
	var committed, handled [count]time.Time
	measureUntilCounted(b, count, func(ctx context.Context, counted func(int)) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return q.consume(ctx, func(number int) { handled[number] = time.Now(); counted(1) }) })
		group.Go(func() (err error) {
			for number := 0; number < count && err == nil; number++ {
				time.Sleep(time.Millisecond)
				err = pgx.BeginFunc(b.Context(), pool, func(tx pgx.Tx) error { return q.send(ctx, tx, number, number+1) })
				committed[number] = time.Now()
			}
			return err
		})
		return group.Wait()
	})
	var delays []time.Duration
	for number := warmUp; number < count; number++ {
		delays = append(delays, handled[number].Sub(committed[number]))
	}
	slices.Sort(delays)
	b.ReportMetric(float64(delays[len(delays)/2]), "ns/op")
}

func startJetStream(b *testing.B) jetstream.JetStream {
	server := natstest.Start(b)
	server.CreateStream(b, "ORDERS", benchTopic)
	return server.Connect(b)
}

func benchRelay(b *testing.B, pool *pgxpool.Pool) {
	const count = 20_000
	q := openOurs(b, pool)
	target, err := cenats.NewSender(startJetStream(b), benchTopic)
	tt.Check(b, err)
	sendAll(b, pool, q, count, 100, 4)
	measureUntilCounted(b, count, func(ctx context.Context, counted func(int)) error {
		return cepg.Relay(ctx, q.db, runtime.SenderFunc(func(ctx context.Context, events ...*runtime.Event) error {
			err := target.Send(ctx, events...)
			if err == nil {
				counted(len(events))
			}
			return err
		}), benchConfig)
	})
}

// jetStreamPublisher waits for the stream to store each message. The forwarder passes one at a time.
type jetStreamPublisher struct {
	js      jetstream.JetStream
	counted func(int)
}

func (p jetStreamPublisher) Publish(topic string, messages ...*message.Message) error {
	for _, msg := range messages {
		if _, err := p.js.Publish(msg.Context(), topic+".created", msg.Payload, jetstream.WithMsgID(msg.UUID)); err != nil {
			return err
		}
		p.counted(1)
	}
	return nil
}

func (jetStreamPublisher) Close() error { return nil }

func benchForwarder(b *testing.B, pool *pgxpool.Pool) {
	const count = 10_000
	q, js := openWatermill(b, pool), startJetStream(b)
	q.decorate = func(p message.Publisher) message.Publisher {
		return forwarder.NewPublisher(p, forwarder.PublisherConfig{ForwarderTopic: benchTopic})
	}
	sendAll(b, pool, q, count, 100, 4)
	measureUntilCounted(b, count, func(ctx context.Context, counted func(int)) error {
		f, err := forwarder.NewForwarder(q.subscriber, jetStreamPublisher{js, counted}, watermill.NopLogger{}, forwarder.Config{ForwarderTopic: benchTopic})
		if err != nil {
			return err
		}
		return f.Run(ctx)
	})
}

// benchInbox gives 1 KB events to a handler that has to insert one row for each, exactly once.
func benchInbox(b *testing.B, pool *pgxpool.Pool, q *ours, h runtime.Handler) {
	const count = 6000
	mustExec(b, pool, `CREATE TABLE charges (id text)`)
	sendAll(b, pool, q, count, 100, 4)
	var events []*runtime.Event
	for record, err := range cepg.Tail(b.Context(), q.db, cepg.TailConfig{Topic: benchTopic}) {
		tt.Check(b, err)
		if events = append(events, record.Event); len(events) == count {
			break
		}
	}
	measure(b, count, func() {
		inParallel(b, count, 1, 16, func(number int) error { return h.Handle(b.Context(), events[number]) })
	})
}

func charge(ctx context.Context, tx pgx.Tx, e *runtime.Event) error {
	_, err := tx.Exec(ctx, `INSERT INTO charges VALUES ($1)`, e.ID)
	return err
}

func benchOnce(b *testing.B, pool *pgxpool.Pool) {
	q := openOurs(b, pool)
	benchInbox(b, pool, q, cepg.Once(q.db, tt.Billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		return charge(ctx, cepg.PgxTx(ctx), e)
	})))
}

// benchHandWrittenInbox is the least that an inbox can do. It neither compares payloads nor trims.
func benchHandWrittenInbox(b *testing.B, pool *pgxpool.Pool) {
	mustExec(b, pool, `CREATE TABLE inbox (source text, id text, PRIMARY KEY (source, id))`)
	benchInbox(b, pool, openOurs(b, pool), runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			result, err := tx.Exec(ctx, `INSERT INTO inbox VALUES ($1, $2) ON CONFLICT DO NOTHING`, e.Source, e.ID)
			if err != nil || result.RowsAffected() == 0 {
				return err
			}
			return charge(ctx, tx, e)
		})
	}))
}
