package cepg

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// SQL returns the database that db connects to, through the driver of pgx or
// lib/pq. While consumers run on it, they keep one of its connections for their leases.
func SQL(db *sql.DB) *DB {
	if db == nil {
		return nil
	}
	return databaseOf(sqlPool{db})
}

// SQLTransaction is a [*sql.Tx], or what a library such as GORM, sqlx or ent wraps one in.
type SQLTransaction interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

type sqlPool struct{ db *sql.DB }

func (p sqlPool) acquire(ctx context.Context) (connection, error) {
	conn, err := p.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return sqlConnection{sqlQuerier{conn}, conn}, nil
}

func (p sqlPool) reserve(ctx context.Context) (connection, error) { return p.acquire(ctx) }
func (sqlPool) reservesFromPool() bool                            { return true }
func (p sqlPool) limit() int                                      { return p.db.Stats().MaxOpenConnections }

type sqlConnection struct {
	sqlQuerier
	conn *sql.Conn
}

func (c sqlConnection) begin(ctx context.Context, readCommitted bool) (transaction, error) {
	var options sql.TxOptions
	if readCommitted {
		options.Isolation = sql.LevelReadCommitted
	}
	tx, err := c.conn.BeginTx(ctx, &options)
	return sqlTransaction{sqlQuerier{tx}, tx}, err
}

func (c sqlConnection) release() { _ = c.conn.Close() }

// abandon counts on database/sql, which rolls a transaction back when its context ends.
func (c sqlConnection) abandon() { c.release() }

// discard uses the only way that database/sql offers to close one connection.
func (c sqlConnection) discard() {
	_ = c.conn.Raw(func(any) error { return driver.ErrBadConn })
}

type sqlTransaction struct {
	sqlQuerier
	tx *sql.Tx
}

func (t sqlTransaction) commit(context.Context) error { return t.tx.Commit() }
func (t sqlTransaction) rollback(context.Context)     { _ = t.tx.Rollback() }

type sqlQuerier struct{ target SQLTransaction }

func (q sqlQuerier) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := q.target.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (q sqlQuerier) query(ctx context.Context, eachRow func(scanner) error, statement string, args ...any) error {
	rows, err := q.target.QueryContext(ctx, statement, args...)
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
