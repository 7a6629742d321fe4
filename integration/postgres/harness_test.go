//go:build interop

package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

// shortLease keeps the tests quick in which a process dies.
const shortLease = time.Second

func TestMain(m *testing.M) {
	tt.ChildMain(func(address string, cfg tt.Config) (*cedelivery.Consumer, error) {
		var where place
		if err := json.Unmarshal([]byte(address), &where); err != nil {
			return nil, err
		}
		c, err := connect(where.Driver, where.URL, 4)
		if err != nil {
			return nil, err
		}
		return cepg.NewConsumer(c.db, cepg.ConsumerConfig{Topic: where.Topic, Group: cfg.Name, Lease: shortLease, Policy: cfg.Policy})
	})
	var err error
	if workerDirectory, err = os.MkdirTemp("", "worker"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(workerDirectory)
	m.Run()
}

// driver is a way to reach the database. Those of database/sql have their registered names.
type driver string

const (
	pgxPool   driver = "pgxpool"
	pgxStdlib driver = "pgx"
	libPQ     driver = "postgres"
)

// place tells another process where a topic is.
type place struct {
	Driver     driver
	URL, Topic string
}

// client is a pool of either kind.
type client struct {
	db  *cepg.DB
	pgx *pgxpool.Pool
	sql *sql.DB
}

func connect(d driver, url string, connections int) (*client, error) {
	if d != pgxPool {
		pool, err := sql.Open(string(d), url)
		if err != nil {
			return nil, err
		}
		pool.SetMaxOpenConns(connections)
		pool.SetMaxIdleConns(connections)
		return &client{db: cepg.SQL(pool), sql: pool}, nil
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.MaxConns = int32(connections)
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return &client{db: cepg.Pgx(pool), pgx: pool}, err
}

func open(t testing.TB, d driver, url string, connections int) *client {
	t.Helper()
	c, err := connect(d, url, connections)
	tt.Check(t, err)
	t.Cleanup(func() {
		if c.pgx != nil {
			c.pgx.Close()
		} else {
			_ = c.sql.Close()
		}
	})
	return c
}

func (c *client) exec(ctx context.Context, statement string, args ...any) (err error) {
	if c.pgx != nil {
		_, err = c.pgx.Exec(ctx, statement, args...)
	} else {
		_, err = c.sql.ExecContext(ctx, statement, args...)
	}
	return err
}

func (c *client) mustExec(t testing.TB, statement string, args ...any) {
	t.Helper()
	tt.Check(t, c.exec(t.Context(), statement, args...))
}

// value returns the one value that a query gives.
func value[T any](t testing.TB, c *client, query string, args ...any) (result T) {
	t.Helper()
	if c.pgx != nil {
		tt.Check(t, c.pgx.QueryRow(t.Context(), query, args...).Scan(&result))
	} else {
		tt.Check(t, c.sql.QueryRowContext(t.Context(), query, args...).Scan(&result))
	}
	return result
}

// transaction is an open transaction of either kind, with a sender that is in it.
type transaction struct {
	*cepg.Sender
	exec             func(statement string) error
	commit, rollback func() error
}

func (c *client) begin(t testing.TB, sender *cepg.Sender) (tx transaction) {
	t.Helper()
	ctx := context.Background()
	if c.pgx != nil {
		begun, err := c.pgx.Begin(ctx)
		tt.Check(t, err)
		tx = transaction{sender.InPgxTx(begun), func(statement string) error { _, err := begun.Exec(ctx, statement); return err },
			func() error { return begun.Commit(ctx) }, func() error { return begun.Rollback(ctx) }}
	} else {
		begun, err := c.sql.Begin()
		tt.Check(t, err)
		tx = transaction{sender.InSQLTx(begun), func(statement string) error { _, err := begun.Exec(statement); return err },
			begun.Commit, begun.Rollback}
	}
	t.Cleanup(func() { _ = tx.rollback() })
	return tx
}

// execInHandler runs a statement in the transaction of a Once handler.
func execInHandler(ctx context.Context, statement string, args ...any) (err error) {
	if tx := cepg.PgxTx(ctx); tx != nil {
		_, err = tx.Exec(ctx, statement, args...)
	} else {
		_, err = cepg.SQLTx(ctx).ExecContext(ctx, statement, args...)
	}
	return err
}

// database is a migrated database on a server. It is a [tt.Broker].
type database struct {
	server *pgtest.Server
	driver driver
	url    string
}

func newDatabase(t testing.TB, server *pgtest.Server, d driver) *database {
	t.Helper()
	db := &database{server, d, server.NewDatabase(t)}
	tt.Check(t, cepg.Migrate(t.Context(), open(t, d, db.url, 1).db))
	return db
}

func (d *database) Stop(t *testing.T)              { d.server.Crash(t) }
func (d *database) Start(t *testing.T)             { d.server.Start(t) }
func (d *database) NewTopic(t *testing.T) tt.Topic { return d.newTopic(t) }

// topic is a [tt.Topic] with a pool of its own.
type topic struct {
	*cepg.Sender
	*client
	place
}

func (d *database) newTopic(t testing.TB) *topic { return d.openTopic(t, tt.UniqueName(), 8) }

func (d *database) openTopic(t testing.TB, name string, connections int) *topic {
	t.Helper()
	c := open(t, d.driver, d.url, connections)
	sender, err := cepg.NewSender(c.db, name)
	tt.Check(t, err)
	return &topic{sender, c, place{d.driver, d.url, name}}
}

func (q *topic) Address() string {
	text, _ := json.Marshal(q.place)
	return string(text)
}

func (q *topic) NewConsumer(cfg tt.Config) (*cedelivery.Consumer, error) {
	return cepg.NewConsumer(q.db, cepg.ConsumerConfig{Topic: q.Topic, Group: cfg.Name, StartAtEnd: cfg.StartAtEnd, Policy: cfg.Policy})
}

func (q *topic) RefuseDeadLetters(t *testing.T, _ string) (allow func()) {
	q.mustExec(t, `ALTER TABLE cloudevents.dead_letters ADD CONSTRAINT `+q.Topic+` CHECK (origin NOT LIKE '`+q.Topic+`/%')`)
	return func() { q.mustExec(t, `ALTER TABLE cloudevents.dead_letters DROP CONSTRAINT `+q.Topic) }
}

var silent = slog.New(slog.DiscardHandler)

// config returns the settings of a group of the topic, for the caller to add to.
func (q *topic) config(group string) cepg.ConsumerConfig {
	policy := tt.Quick
	policy.Logger = silent
	return cepg.ConsumerConfig{Topic: q.Topic, Group: group, Policy: policy}
}

// run starts a consumer, and returns when its group exists.
func (q *topic) run(t testing.TB, cfg cepg.ConsumerConfig, h runtime.Handler) *tt.Running {
	t.Helper()
	consumer, err := cepg.NewConsumer(q.db, cfg)
	tt.Check(t, err)
	running := tt.Run(t, consumer, h)
	running.AwaitReady(t)
	return running
}
