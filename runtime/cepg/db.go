// Package cepg keeps events in PostgreSQL. It is a durable queue for a system
// without a broker, and the outbox and inbox of one that has a broker.
//
// [Migrate] creates the tables. A [Sender] stores events, in a transaction of
// yours if you give it one. [Consume] passes a topic's events to a handler, and
// [Relay] passes them on to another transport. [Once] makes the database effects
// of a handler happen exactly once, whichever transport calls it.
//
// It works with pgx, through [Pgx], and with database/sql, through [SQL].
package cepg

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
	"weak"
)

// DB is a connection pool as this package uses it. It is safe for concurrent
// use, and needs no closing.
type DB struct {
	pool   pool
	leases leaseConnection
	slots  transactionSlots
	// schemaChecked is when the schema was last found to be usable, or nil.
	schemaChecked atomic.Pointer[time.Time]
}

// pool is what differs between pgx and database/sql. Its values are comparable.
type pool interface {
	acquire(ctx context.Context) (connection, error)
	// reserve returns a connection that its user keeps for long, and then discards.
	reserve(ctx context.Context) (connection, error)
	// reservesFromPool is true if a reserved connection counts towards the limit.
	reservesFromPool() bool
	// limit returns the most connections that the pool opens, or 0 for no limit.
	limit() int
}

type connection interface {
	querier
	begin(ctx context.Context, readCommitted bool) (transaction, error)
	// release gives the connection back, and discard closes it.
	release()
	discard()
	// abandon takes the place of release when the context of the open transaction
	// has ended. Another goroutine may still be using that transaction.
	abandon()
}

type transaction interface {
	querier
	commit(ctx context.Context) error
	// rollback does nothing after commit.
	rollback(ctx context.Context)
}

// querier runs statements. Their arguments are scalars, which every driver takes.
type querier interface {
	exec(ctx context.Context, statement string, args ...any) (rowsAffected int64, err error)
	query(ctx context.Context, eachRow func(scanner) error, statement string, args ...any) error
}

type scanner interface{ Scan(columns ...any) error }

// into is an eachRow function for a query with one row.
func into(columns ...any) func(scanner) error {
	return func(row scanner) error { return row.Scan(columns...) }
}

// databases makes all callers with one pool share one DB, and so its count of
// the pool's connections. An entry goes when its DB is no longer in use.
var databases = struct {
	sync.Mutex
	byPool map[pool]weak.Pointer[DB]
}{byPool: map[pool]weak.Pointer[DB]{}}

func databaseOf(p pool) *DB {
	databases.Lock()
	defer databases.Unlock()
	if db := databases.byPool[p].Value(); db != nil {
		return db
	}
	db := &DB{pool: p, leases: leaseConnection{pool: p, turn: make(chan struct{}, 1)}}
	databases.byPool[p] = weak.Make(db)
	runtime.AddCleanup(db, func(p pool) {
		databases.Lock()
		defer databases.Unlock()
		if databases.byPool[p].Value() == nil {
			delete(databases.byPool, p)
		}
	}, p)
	return db
}

var errNoDatabase = errors.New("the database is nil; pass the result of cepg.Pgx or cepg.SQL for an open pool")

// withConnection lends use a connection of the pool.
func (db *DB) withConnection(ctx context.Context, use func(connection) error) error {
	conn, err := db.pool.acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.release()
	return db.explain(use(conn))
}

// inTransaction commits what use does, unless it fails.
func inTransaction(ctx context.Context, conn connection, use func(querier) error) error {
	tx, err := conn.begin(ctx, true)
	if err != nil {
		return err
	}
	defer tx.rollback(ctx)
	if err := use(tx); err != nil {
		return err
	}
	return tx.commit(ctx)
}

// statementTimeout ends the wait for a server that has vanished without closing its connections.
const statementTimeout = 30 * time.Second

// query runs one short statement on the pool. The wait for a connection has no
// timeout, since handlers may use them all for as long as they like.
func (db *DB) query(ctx context.Context, eachRow func(scanner) error, statement string, args ...any) error {
	return db.withConnection(ctx, func(conn connection) error {
		ctx, cancel := context.WithTimeout(ctx, statementTimeout)
		defer cancel()
		return queryAlone(ctx, conn, eachRow, statement, args...)
	})
}

// queryAlone runs a statement as a transaction of its own. If the database's
// default isolation is above READ COMMITTED, the statement can lose a race with
// another process, and is then run again.
func queryAlone(ctx context.Context, q querier, eachRow func(scanner) error, statement string, args ...any) error {
	const maxAttempts = 20
	for attempt := 1; ; attempt++ {
		err := q.query(ctx, eachRow, statement, args...)
		if code := sqlState(err); code != serializationFailure && code != uniqueViolation || attempt == maxAttempts {
			return err
		}
	}
}

// Error codes of PostgreSQL.
const (
	serializationFailure       = "40001"
	uniqueViolation            = "23505"
	undefinedTable             = "42P01"
	undefinedFunction          = "42883"
	undefinedSchema            = "3F000"
	duplicatePreparedStatement = "42P05"
	undefinedPreparedStatement = "26000"
)

// sqlState returns the server's code for err, or "". Both pgx and lib/pq have this method.
func sqlState(err error) string {
	type serverError interface {
		error
		SQLState() string
	}
	if refusal, ok := errors.AsType[serverError](err); ok {
		return refusal.SQLState()
	}
	return ""
}

// explain adds the likely cause to an error from one of this package's statements.
func (db *DB) explain(err error) error {
	switch sqlState(err) {
	case undefinedTable, undefinedFunction, undefinedSchema:
		db.schemaChecked.Store(nil)
		return fmt.Errorf("%w: %w", ErrNotMigrated, err)
	case duplicatePreparedStatement, undefinedPreparedStatement:
		return fmt.Errorf("%w; if a pooler such as PgBouncer is in between, add default_query_exec_mode=exec "+
			"to the connection string for pgx, or binary_parameters=yes for lib/pq", err)
	}
	return err
}

// checkName checks the name of a topic, group or consumer.
func checkName(what, name string) error {
	const maxBytes = 255
	switch {
	case name == "":
		return fmt.Errorf("%s is empty", what)
	case len(name) > maxBytes:
		return fmt.Errorf("%s is longer than %d bytes", what, maxBytes)
	case !utf8.ValidString(name) || strings.Contains(name, "\x00"):
		return fmt.Errorf("%s %q is not UTF-8 text without NUL bytes", what, name)
	}
	return nil
}

// array writes numbers as the text of an SQL array.
func array[N int | int64](numbers []N) string {
	text := []byte{'{'}
	for i, n := range numbers {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(n), 10)
	}
	return string(append(text, '}'))
}

// interval writes d as the text of an SQL interval.
func interval(d time.Duration) string { return fmt.Sprint(d.Microseconds(), " microseconds") }

// sleep waits for d, and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
