package cepg

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// ErrDifferentPayload is the cause when [Once] gets an event with the source, id
// and type of one that it has handled, but with another payload.
var ErrDifferentPayload = errors.New("an event with the same source, id and type was handled before, with another payload")

// OnceOption configures [Once].
type OnceOption func(*inbox)

// WithInboxRetention sets how long [Once] remembers an event. A copy that
// arrives later than that is handled again. The default is 30 days.
func WithInboxRetention(retention time.Duration) OnceOption {
	return func(in *inbox) { in.retention = retention }
}

// Once returns a handler that calls h in a transaction, and records the event in
// that transaction under the name consumer. It acknowledges a recorded event
// without calling h, so what h does through [PgxTx] or [SQLTx], and sends with a
// [Sender] on db, happens exactly once. It works with any transport.
//
// If h fails, or is a [runtime.Mux] that ignores the event, nothing is recorded.
// Once panics if an argument is nil or invalid.
func Once(db *DB, consumer string, h runtime.Handler, opts ...OnceOption) runtime.Handler {
	in := &inbox{db: db, consumer: consumer, next: h, retention: 30 * 24 * time.Hour}
	for _, opt := range opts {
		opt(in)
	}
	err := checkName("the consumer's name", consumer)
	switch {
	case db == nil:
		err = errNoDatabase
	case h == nil:
		err = errors.New("the handler is nil")
	case in.retention <= 0:
		err = errors.New("the inbox retention is not positive")
	}
	if err != nil {
		panic("cepg: Once: " + err.Error())
	}
	return in
}

// PgxTx returns the transaction of the [Once] handler that ctx comes from. The
// handler must not commit it or roll it back: its result decides that. PgxTx
// returns nil outside such a handler, or if the database did not come from [Pgx].
func PgxTx(ctx context.Context) pgx.Tx {
	for call := onceCallOf(ctx); call != nil; call = call.outer {
		if t, ok := call.shared.querier.(pgxTransaction); ok {
			return t.tx
		}
	}
	return nil
}

// SQLTx is [PgxTx] for a database that came from [SQL].
func SQLTx(ctx context.Context) *sql.Tx {
	for call := onceCallOf(ctx); call != nil; call = call.outer {
		if t, ok := call.shared.querier.(sqlTransaction); ok {
			return t.tx
		}
	}
	return nil
}

// onceCall is an open transaction of Once, as its handler's context carries it.
type onceCall struct {
	db     *DB
	shared sharedTransaction
	outer  *onceCall
}

type onceCallKey struct{}

func onceCallOf(ctx context.Context) *onceCall {
	call, _ := ctx.Value(onceCallKey{}).(*onceCall)
	return call
}

func onceCallOn(ctx context.Context, db *DB) *onceCall {
	call := onceCallOf(ctx)
	for call != nil && call.db != db {
		call = call.outer
	}
	return call
}

type inbox struct {
	db        *DB
	consumer  string
	next      runtime.Handler
	retention time.Duration
	// trimmed is when old rows were last deleted, or nil if that is due.
	trimmed atomic.Pointer[time.Time]
}

// errBusy says that an open transaction is handling the same event.
var errBusy = errors.New("another call is handling the same event")

func (in *inbox) Handle(ctx context.Context, e *runtime.Event) error {
	// Waiting for the other call holds no connection, since that call may be frozen.
	delays := backoff.ExponentialBackOff{InitialInterval: 5 * time.Millisecond, MaxInterval: time.Second, Multiplier: 2, RandomizationFactor: 0.2}
	for {
		busy, err := in.attempt(ctx, e)
		if !busy {
			return err
		}
		if !sleep(ctx, delays.NextBackOff()) {
			return fmt.Errorf("cepg: %w: %w", errBusy, ctx.Err())
		}
	}
}

func (in *inbox) attempt(ctx context.Context, e *runtime.Event) (busy bool, err error) {
	if outer := onceCallOn(ctx, in.db); outer != nil {
		// A second transaction could wait for ever for a connection that the first one holds.
		if _, err := outer.shared.exec(ctx, `SAVEPOINT cloudevents_once`); err != nil {
			return false, in.explain(err)
		}
		return in.handleIn(ctx, &savepoint{querier: outer.shared.querier}, e)
	}

	if err := in.db.takeSlot(ctx); err != nil {
		return false, in.explain(err)
	}
	conn, tx, err := in.begin(ctx)
	if err != nil {
		in.db.freeSlot()
		return false, in.explain(err)
	}
	// A handler that hangs and ignores its context must not keep a connection from the others.
	stop := context.AfterFunc(ctx, func() {
		conn.abandon()
		in.db.freeSlot()
	})
	defer func() {
		if stop() {
			conn.release()
			in.db.freeSlot()
		}
	}()
	call := &onceCall{db: in.db, shared: sharedTransaction{querier: tx}, outer: onceCallOf(ctx)}
	return in.handleIn(context.WithValue(ctx, onceCallKey{}, call), tx, e)
}

// begin opens a transaction on a connection of the pool, which the caller has to give back.
func (in *inbox) begin(ctx context.Context) (conn connection, tx transaction, err error) {
	if conn, err = in.db.pool.acquire(ctx); err != nil {
		return nil, nil, err
	}
	if err = in.db.recheckSchema(ctx, conn); err == nil {
		in.trim(ctx, conn)
		tx, err = conn.begin(ctx, false)
	}
	if err != nil {
		conn.release()
		return nil, nil, err
	}
	return conn, tx, nil
}

// handleIn records and handles e, and ends tx.
func (in *inbox) handleIn(ctx context.Context, tx transaction, e *runtime.Event) (busy bool, err error) {
	defer tx.rollback(ctx)
	var outcome string
	err = tx.query(ctx, into(&outcome), `SELECT cloudevents.record($1, $2, $3, $4, $5, $6, $7)`,
		in.key(e), payloadHash(e.Data), in.consumer, quote(e.Type), quote(e.Source), quote(e.ID), idleLimit(ctx))
	switch {
	case err != nil:
		return false, in.explain(err)
	case outcome == "different":
		return false, runtime.Permanent(fmt.Errorf("cepg: %w", ErrDifferentPayload))
	case outcome != "new":
		return outcome == "busy", nil
	}
	if ignored, err := runtime.Invoke(ctx, in.next, e); err != nil || ignored {
		return false, err
	}
	if err := tx.commit(ctx); err != nil {
		return false, fmt.Errorf("cepg: committing the handler's transaction: %w", err)
	}
	return false, nil
}

func (in *inbox) explain(err error) error {
	return fmt.Errorf("cepg: recording the event in the inbox: %w", in.db.explain(err))
}

// key and payloadHash are part of the stored format. The key is made from the
// corrected attributes, which a sender gives to an event that was received leniently.
func (in *inbox) key(e *runtime.Event) []byte {
	if corrected, err := runtime.Sendable(e); err == nil {
		e = corrected
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s%d:%s%d:%s%s", len(in.consumer), in.consumer, len(e.Source), e.Source, len(e.ID), e.ID, e.Type))
	return sum[:16]
}

// payloadHash ignores the spacing, escapes and member order of JSON, since
// gateways and encoders change those. It leaves numbers as they are written.
func payloadHash(payload []byte) []byte {
	canonical := jsontext.Value(bytes.Clone(payload))
	if canonical.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false)) == nil {
		payload = canonical
	}
	sum := sha256.Sum256(payload)
	return sum[:16]
}

// idleLimit returns the milliseconds after which the server may end a silent handler's
// transaction, or 0. That frees the locks of a process that is frozen or cut off.
func idleLimit(ctx context.Context) int64 {
	deadline, ok := ctx.Deadline()
	if !ok {
		return 0
	}
	return min(max(time.Until(deadline).Milliseconds(), 0)+1000, math.MaxInt32)
}

// trim deletes a batch of old rows, if none was deleted lately.
func (in *inbox) trim(ctx context.Context, q querier) {
	const batch = 1000
	last := in.trimmed.Load()
	if last != nil && time.Since(*last) < trimInterval || !in.trimmed.CompareAndSwap(last, new(time.Now())) {
		return
	}
	deleted, err := q.exec(ctx, `
		DELETE FROM cloudevents.inbox WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM cloudevents.inbox WHERE consumer = $1 AND handled_at < now() - $2::text::interval
			ORDER BY handled_at LIMIT $3 FOR UPDATE SKIP LOCKED))`, in.consumer, interval(in.retention), batch)
	if err != nil && ctx.Err() == nil && sqlState(err) != serializationFailure {
		slog.WarnContext(ctx, "cannot delete old rows of the inbox", slog.String("consumer", in.consumer), slog.Any("error", err))
	}
	if deleted == batch {
		in.trimmed.Store(nil)
	}
}

// savepoint is the transaction of a Once inside another one on the same database.
type savepoint struct {
	querier
	released bool
}

func (s *savepoint) commit(ctx context.Context) error {
	_, err := s.exec(ctx, `RELEASE SAVEPOINT cloudevents_once`)
	s.released = err == nil
	return err
}

func (s *savepoint) rollback(ctx context.Context) {
	if !s.released {
		// If this fails, the outer transaction cannot commit either.
		_, _ = s.exec(context.WithoutCancel(ctx), `ROLLBACK TO SAVEPOINT cloudevents_once; RELEASE SAVEPOINT cloudevents_once`)
	}
}
