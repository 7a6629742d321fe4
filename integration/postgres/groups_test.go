//go:build interop

package postgres

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

var groupSuite = tt.Suite[*database]{
	"processes share a group":                  testSharedGroup,
	"only what every group has finished goes":  testTrimming,
	"an old snapshot does not slow the search": testOldSnapshot,
	"a row that is no event is a dead letter":  testForeignRow,
	"the default isolation is serializable":    testSerializable,
}

func testSharedGroup(t *testing.T, d *database) {
	const total = 3000
	q, ledger := d.newTopic(t), tt.NewLedger(tt.FailOnce)
	var calls [3]atomic.Int64
	for i := range calls {
		d.openTopic(t, q.Topic, 2).run(t, q.config(tt.Billing), runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
			calls[i].Add(1)
			return ledger.Handle(ctx, e)
		}))
	}
	tt.Eventually(t, "the partitions are shared evenly", func() bool {
		return value[string](t, q.client, `SELECT coalesce(string_agg(n::text, ' ' ORDER BY n), '')
			FROM (SELECT count(*) n FROM cloudevents.partitions WHERE owner IS NOT NULL GROUP BY owner) shares`) == "5 5 6"
	})
	tt.Send(t, q, tt.NewEvents(0, total, tt.Keys(101))...)
	ledger.Await(t, total)
	ledger.WantExactly(t, total)
	for i := range calls {
		if calls[i].Load() == 0 {
			t.Errorf("process %d got no event", i)
		}
	}
}

func testTrimming(t *testing.T, d *database) {
	q := d.newTopic(t)
	brief := func(group string) cepg.ConsumerConfig {
		cfg := q.config(group)
		cfg.Retention = time.Microsecond
		return cfg
	}
	abandoned := q.run(t, brief("abandoned"), tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if tt.NumberOf(e) == 40 {
			return runtime.RetryAfter(tt.ErrDown, time.Hour)
		}
		return nil
	}))
	billing := q.run(t, brief(tt.Billing), tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if tt.NumberOf(e) == 5 {
			return runtime.Permanent(tt.ErrDown)
		}
		return nil
	}))
	tt.Send(t, q, tt.NewEvents(0, 100, tt.NoKey)...)
	tt.AwaitBacklog(t, abandoned.Consumer, 1)
	awaitCount(t, q.client, "cloudevents.events", 60)
	tt.WantError(t, cepg.DeleteConsumer(t.Context(), q.db, q.Topic, "abandoned"), "is running")
	abandoned.Stop(t)

	tt.Send(t, q, tt.NewEvents(100, 200, tt.NoKey)...)
	tt.AwaitBacklog(t, billing.Consumer, 0)
	if status := tt.AwaitBacklog(t, abandoned.Consumer, 101); status.Oldest.IsZero() || count(t, q.client, "cloudevents.events") != 160 {
		t.Errorf("the abandoned group has the status %+v, and some of its events may be gone", status)
	}
	tt.Check(t, cepg.DeleteConsumer(t.Context(), q.db, q.Topic, "abandoned"))
	wantIs(t, cepg.DeleteConsumer(t.Context(), q.db, q.Topic, "abandoned"), cepg.ErrNoSuchConsumer)
	awaitCount(t, q.client, "cloudevents.events", 0)
	if letter := tt.AwaitLetters(t, billing.Consumer, 1)[0]; string(letter.Event.Data) != `{"number":5}` {
		t.Errorf("after trimming, the dead letter is %+v", letter)
	}

	// Positions go on where they were, and the longest retention applies.
	got := &recorder{}
	audit := q.run(t, q.config("audit"), got)
	tt.Send(t, q, ordered(200))
	got.want(t, 200)
	tt.AwaitBacklog(t, audit.Consumer, 0)
	tt.AwaitBacklog(t, billing.Consumer, 0)
	if trimmed := value[int](t, q.client, `SELECT cloudevents.trim($1, 1000, 1000000)`, q.Topic); trimmed != 0 {
		t.Errorf("%d events were trimmed within the retention", trimmed)
	}
	awaitCount(t, q.client, "cloudevents.events WHERE position = 201", 1)
}

// TestInteropIdleConsumerWritesNothing has a server to itself, on which every write would take a transaction id.
func TestInteropIdleConsumerWritesNothing(t *testing.T) {
	t.Parallel()
	q, got := newDatabase(t, pgtest.Start(t, pgtest.Debian, "autovacuum=off"), pgxPool).newTopic(t), &recorder{}
	cfg := q.config(tt.Billing)
	cfg.Lease = shortLease
	consumer := q.run(t, cfg, got)
	tt.Send(t, q, ordered(1))
	got.want(t, 1)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	awaitCount(t, q.client, "cloudevents.members", 0)

	const nextTransaction = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text"
	before, polls := value[string](t, q.client, nextTransaction), q.pgx.Stat().AcquireCount()
	tt.Eventually(t, "the consumer has polled many times", func() bool { return q.pgx.Stat().AcquireCount() > polls+50 })
	if after := value[string](t, q.client, nextTransaction); after != before {
		t.Errorf("the next transaction id went from %s to %s", before, after)
	}

	tt.Send(t, q, ordered(2))
	got.want(t, 1, 2)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	awaitCount(t, q.client, "cloudevents.members", 0)
	tt.Check(t, cepg.DeleteConsumer(t.Context(), q.db, q.Topic, tt.Billing))
	wantIs(t, consumer.Wait(), cepg.ErrNoSuchConsumer)
}

// TestInteropTablesStopGrowing leaves the work to autovacuum, which it only makes look more often.
func TestInteropTablesStopGrowing(t *testing.T) {
	t.Parallel()
	const perRound, rounds = 4000, 4
	q := newDatabase(t, pgtest.Start(t, pgtest.V18, "autovacuum_naptime=1s"), pgxPool).openTopic(t, "orders", 1)
	cfg := q.config(tt.Billing)
	cfg.Retention = time.Microsecond
	q.run(t, cfg, tt.NewLedger(nil))
	const tables = ` FROM pg_stat_user_tables WHERE schemaname = 'cloudevents'`
	for round := 1; round <= rounds; round++ {
		tt.Fill(t, q, (round-1)*perRound, round*perRound, tt.Keys(100))
		tt.Eventually(t, "the events are moved, trimmed and vacuumed", func() bool {
			return value[int](t, q.client, `SELECT count(*)`+tables+` AND n_tup_del = $1 AND n_dead_tup < $2`, round*perRound, perRound/3) == 2
		})
	}
	// An event is stored twice on its way, and takes about 1.4 KB each time.
	const oneRound = perRound * 2 * 1400
	if size := value[int](t, q.client, `SELECT sum(pg_total_relation_size(relid))::bigint`+tables); size > 2*oneRound {
		t.Errorf("after %d rounds the tables take %d bytes, and one round's events take %d", rounds, size, oneRound)
	}
}

// testOldSnapshot counts the pages that one poll reads while many moved rows cannot be vacuumed.
func testOldSnapshot(t *testing.T, d *database) {
	const moved = 20_000
	q := d.newTopic(t)
	old := q.begin(t, q.Sender)
	tt.Check(t, old.exec("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
	tt.Send(t, old, ordered(0))
	q.mustExec(t, `INSERT INTO cloudevents.staged (topic, type, source, id, attributes)
		SELECT $1, 't', '/', n, '{}' FROM generate_series(1, $2::integer) n`, q.Topic, moved)

	one := open(t, d.driver, d.url, 1)
	hint := value[string](t, one,
		`SELECT format('%L, %L, %s', server, seen, resume) FROM cloudevents.advance($1, 1000000, 1000000, '', '', 0)`, q.Topic)
	pages := func(hint string) int {
		tt.Send(t, q, ordered(1))
		var plans []struct {
			Plan struct {
				Pages int `json:"Shared Hit Blocks"`
			}
		}
		tt.Check(t, json.Unmarshal(value[[]byte](t, one,
			`EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM cloudevents.advance('`+q.Topic+`', 1000, 1000000, `+hint+`)`), &plans))
		return plans[0].Plan.Pages
	}
	with, without := pages(hint), pages(`'', '', 0`)
	if logged := count(t, q.client, "cloudevents.events"); with > without/4 || logged != moved+2 {
		t.Errorf("a poll read %d pages with the hint and %d without, and the log has %d events", with, without, logged)
	}
}

func testForeignRow(t *testing.T, d *database) {
	q, got := d.newTopic(t), &recorder{}
	q.mustExec(t, `INSERT INTO cloudevents.staged (topic, type, source, id, attributes, data)
		VALUES ($1, 't', '/', '1', '[]', 'kept'), ($1, 't', '/', '', '{}', 'kept'), ($1, 't', '/', '3', '{"time":7}', 'kept')`, q.Topic)
	tt.Send(t, q, ordered(4))
	consumer := q.run(t, q.config(tt.Billing), got)
	letters := tt.AwaitLetters(t, consumer.Consumer, 3)
	for _, letter := range letters {
		if letter.Event != nil || string(letter.Body) != "kept" || !strings.Contains(letter.Cause, "invalid event") || len(letter.Headers) == 0 {
			t.Errorf("got %+v", letter)
		}
	}
	got.want(t, 4)
	tt.Check(t, consumer.Replace(t.Context(), letters[0], ordered(1)))
	got.want(t, 4, 1)
}

func testSerializable(t *testing.T, d *database) {
	open(t, d.driver, d.url, 1).mustExec(t, `DO $$ BEGIN
		EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = serializable', current_database());
		EXECUTE format('ALTER DATABASE %I SET search_path = ''''', current_database());
	END $$`)
	testEverydayUse(t, d)
}

// testEverydayUse sends, consumes with two processes, dead-letters and resends.
func testEverydayUse(t *testing.T, d *database) {
	const total = 600
	q := d.newTopic(t)
	tt.Check(t, cepg.Migrate(t.Context(), q.db))
	var fixed atomic.Bool
	ledger := tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if e.PartitionKey() == "" && !fixed.Load() {
			return runtime.Permanent(tt.ErrDown)
		}
		return nil
	})
	var consumer *tt.Running
	for range 2 {
		own := d.openTopic(t, q.Topic, 4)
		cfg := q.config(tt.Billing)
		cfg.Policy.MaxAttempts = tt.Stubborn.MaxAttempts // A serializable handler can fail by no fault of its own.
		consumer = own.run(t, cfg, cepg.Once(own.db, tt.Billing, ledger))
	}
	for from := 0; from < total; from += 30 {
		tt.Fill(t, q, from, from+1, tt.Keys(20))
		tt.Fill(t, q, from+1, from+5, tt.Keys(20))
		tt.Fill(t, q, from+5, from+30, tt.Keys(20))
	}
	tt.Fill(t, q.At(time.Now()), total, total+1, tt.NoKey)
	tt.AwaitLetters(t, consumer.Consumer, 1)
	fixed.Store(true)
	tt.ResendAll(t, consumer.Consumer, 1)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	awaitCount(t, q.client, "cloudevents.inbox", total+1)
	ledger.WantInOrder(t)
}
