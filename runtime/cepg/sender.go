package cepg

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Sender is a [runtime.Sender] that stores events in a topic.
type Sender struct {
	db    *DB
	topic string
	tx    *sharedTransaction // Nil unless the caller gave one.
	due   time.Time
	// misuse is what Send reports if InPgxTx, InSQLTx or At got a bad argument.
	misuse error
}

// sharedTransaction is a transaction that concurrent Send calls take turns on.
type sharedTransaction struct {
	sync.Mutex
	querier
}

// NewSender returns a sender for a topic, which needs no creating. Any text of
// up to 255 bytes can name one. NewSender does not contact the database.
func NewSender(db *DB, topic string) (*Sender, error) {
	if db == nil {
		return nil, fmt.Errorf("cepg: %w", errNoDatabase)
	}
	if err := checkName("the topic", topic); err != nil {
		return nil, fmt.Errorf("cepg: %w", err)
	}
	return &Sender{db: db, topic: topic}, nil
}

var errNoTransaction = errors.New("cepg: the sender was given a nil transaction")

// InPgxTx returns a sender whose events are sent if and only if tx commits.
func (s *Sender) InPgxTx(tx pgx.Tx) *Sender {
	joined := *s
	joined.tx = &sharedTransaction{querier: pgxQuerier{tx}}
	if tx == nil {
		joined.misuse = errNoTransaction
	}
	return &joined
}

// InSQLTx returns a sender whose events are sent if and only if tx commits.
func (s *Sender) InSQLTx(tx SQLTransaction) *Sender {
	joined := *s
	joined.tx = &sharedTransaction{querier: sqlQuerier{tx}}
	if tx == nil || tx == (*sql.Tx)(nil) {
		joined.misuse = errNoTransaction
	} else if _, begins := tx.(interface {
		BeginTx(context.Context, *sql.TxOptions) (*sql.Tx, error)
	}); begins {
		joined.misuse = fmt.Errorf("cepg: InSQLTx was given a %T, which is not a transaction", tx)
	}
	return &joined
}

// At returns a sender whose events are not delivered before t, by the database's
// clock. They take their place in the topic's order when they are due. The zero
// time means no delay.
func (s *Sender) At(t time.Time) *Sender {
	scheduled := *s
	// PostgreSQL keeps microseconds, and rounding down could deliver early.
	scheduled.due = t.UTC().Add(time.Microsecond - 1).Truncate(time.Microsecond)
	if year := scheduled.due.Year(); year < 1 || year > 9999 {
		scheduled.misuse = fmt.Errorf("cepg: At was given %v, which is not in the years 1 to 9999", t)
	}
	return &scheduled
}

// Send stores all of the events, in order, or none of them.
//
// It uses the transaction that the sender was given, or else that of the [Once]
// handler that ctx comes from, if that is on the same pool. Without either it
// commits the events itself. An invalid event leaves a transaction usable, but
// after an error from the database it has to be rolled back.
func (s *Sender) Send(ctx context.Context, events ...*runtime.Event) error {
	rows, err := runtime.PrepareSend(events, newRow)
	if err != nil || len(rows) == 0 {
		return err
	}
	if err = s.misuse; err == nil {
		err = s.store(ctx, rows)
	}
	if err == nil {
		return nil
	}
	return runtime.SendResult(events, slices.Repeat([]error{err}, len(events)), func(error) bool { return s.misuse == nil })
}

func (s *Sender) store(ctx context.Context, rows []row) error {
	tx := s.tx
	if tx == nil {
		if call := onceCallOn(ctx, s.db); call != nil {
			tx = &call.shared
		}
	}
	if tx != nil {
		tx.Lock()
		defer tx.Unlock()
		return s.db.explain(s.insert(ctx, tx.querier, rows))
	}
	return s.db.withConnection(ctx, func(conn connection) error {
		if fitInStatement(rows) == len(rows) {
			return s.insert(ctx, conn, rows)
		}
		return inTransaction(ctx, conn, func(tx querier) error { return s.insert(ctx, tx, rows) })
	})
}

func (s *Sender) insert(ctx context.Context, q querier, rows []row) error {
	if err := s.db.recheckSchema(ctx, q); err != nil {
		return err
	}
	if c, ok := q.(copier); ok && len(rows) >= minRowsToCopy {
		return copyRows(ctx, c, s.topic, s.due, rows)
	}
	for len(rows) > 0 {
		count := fitInStatement(rows)
		statement, args := insertion(s.topic, s.due, rows[:count])
		if _, err := q.exec(ctx, statement, args...); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}
