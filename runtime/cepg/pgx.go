package cepg

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Pgx returns the database that pool connects to. While consumers run on it,
// they share one more connection beyond the pool's limit, for their leases.
func Pgx(pool *pgxpool.Pool) *DB {
	if pool == nil {
		return nil
	}
	return databaseOf(pgxPool{pool, int(pool.Config().MaxConns)})
}

type pgxPool struct {
	pool     *pgxpool.Pool
	maxConns int
}

func (p pgxPool) acquire(ctx context.Context) (connection, error) {
	pooled, err := p.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return pgxConnection{pgxQuerier{pooled}, pooled.Conn(), pooled}, nil
}

// reserve connects as the pool would, but does not queue behind the handlers that wait for the pool.
func (p pgxPool) reserve(ctx context.Context) (connection, error) {
	config := p.pool.Config() // This is a copy.
	if config.BeforeConnect != nil {
		if err := config.BeforeConnect(ctx, config.ConnConfig); err != nil {
			return nil, err
		}
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	reserved := pgxConnection{pgxQuerier: pgxQuerier{conn}, conn: conn}
	if config.AfterConnect != nil {
		if err := config.AfterConnect(ctx, conn); err != nil {
			reserved.discard()
			return nil, err
		}
	}
	return reserved, nil
}

func (pgxPool) reservesFromPool() bool { return false }
func (p pgxPool) limit() int           { return p.maxConns }

// cleanupTimeout limits a rollback, or the closing of a connection.
const cleanupTimeout = 5 * time.Second

type pgxConnection struct {
	pgxQuerier
	conn   *pgx.Conn
	pooled *pgxpool.Conn // Nil if the connection is reserved.
}

func (c pgxConnection) begin(ctx context.Context, readCommitted bool) (transaction, error) {
	var options pgx.TxOptions
	if readCommitted {
		options.IsoLevel = pgx.ReadCommitted
	}
	tx, err := c.conn.BeginTx(ctx, options)
	return pgxTransaction{pgxQuerier{tx}, tx}, err
}

func (c pgxConnection) release() {
	if c.pooled != nil {
		c.pooled.Release()
	}
}

func (c pgxConnection) discard() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	_ = c.conn.Close(ctx) // The socket is closed even after an error.
	c.release()
}

// abandon closes the socket, which unlike the connection is safe for concurrent use.
func (c pgxConnection) abandon() { _ = c.pooled.Hijack().PgConn().Conn().Close() }

type pgxTransaction struct {
	pgxQuerier
	tx pgx.Tx
}

func (t pgxTransaction) commit(ctx context.Context) error { return t.tx.Commit(ctx) }

func (t pgxTransaction) rollback(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_ = t.tx.Rollback(ctx) // After an error pgx closes the connection, which also rolls back.
}

type pgxQuerier struct {
	target interface {
		Exec(ctx context.Context, statement string, args ...any) (pgconn.CommandTag, error)
		Query(ctx context.Context, statement string, args ...any) (pgx.Rows, error)
		CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error)
	}
}

func (q pgxQuerier) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	tag, err := q.target.Exec(ctx, statement, args...)
	return tag.RowsAffected(), err
}

func (q pgxQuerier) query(ctx context.Context, eachRow func(scanner) error, statement string, args ...any) error {
	rows, err := q.target.Query(ctx, statement, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := eachRow(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (q pgxQuerier) copy(ctx context.Context, table string, columns []string, count int, values func(int) []any) error {
	rows := pgx.CopyFromSlice(count, func(index int) ([]any, error) { return values(index), nil })
	_, err := q.target.CopyFrom(ctx, pgx.Identifier{"cloudevents", table}, columns, rows)
	return err
}
