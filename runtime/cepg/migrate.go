package cepg

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

var (
	// ErrNotMigrated is the cause when the database lacks tables that this package needs.
	ErrNotMigrated = errors.New("the database's cloudevents schema is missing or out of date; " +
		"call cepg.Migrate, run cectl migrate, or apply cepg.Migrations")

	// ErrSchemaTooNew is the cause when a later release has changed the tables in
	// a way that this one cannot work with.
	ErrSchemaTooNew = errors.New("the database's cloudevents schema is newer than this program; upgrade the program")
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// Migrations holds the SQL files that [Migrate] applies, for those who use a
// migration tool of their own. Apply each file once, in the order of their
// names, in a transaction. Later releases only add files.
var Migrations, _ = fs.Sub(migrationFiles, "migrations")

// migrationNames is sorted, and the nth file brings the schema to version n.
var migrationNames, _ = fs.Glob(Migrations, "*.sql")

// Migrate creates or upgrades the schema cloudevents, which holds all of this
// package's tables. It changes nothing if the schema is up to date, and any
// number of processes may call it at once.
func Migrate(ctx context.Context, db *DB) error {
	if db == nil {
		return fmt.Errorf("cepg: migrating: %w", errNoDatabase)
	}
	err := db.withConnection(ctx, func(conn connection) error {
		return inTransaction(ctx, conn, func(tx querier) error { return migrate(ctx, tx) })
	})
	if err != nil {
		return fmt.Errorf("cepg: migrating: %w", err)
	}
	return nil
}

func migrate(ctx context.Context, tx querier) error {
	if _, err := tx.exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('cloudevents.migrations', 0))`); err != nil {
		return err
	}
	version, err := schemaVersion(ctx, tx)
	if err != nil {
		return err
	}
	for _, name := range migrationNames[min(version, len(migrationNames)):] {
		script, err := fs.ReadFile(Migrations, name)
		if err == nil {
			_, err = tx.exec(ctx, string(script))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// schemaVersion returns 0 if there is no schema. It raises no SQL error for
// that, which would abort a caller's transaction.
func schemaVersion(ctx context.Context, q querier) (version int, err error) {
	var exists bool
	err = q.query(ctx, into(&exists),
		`SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'cloudevents' AND tablename = 'migrations')`)
	if err != nil || !exists {
		return 0, err
	}
	var required int
	err = q.query(ctx, into(&version, &required),
		`SELECT coalesce(max(version), 0), coalesce(max(coalesce(compatible_with, version)), 0) FROM cloudevents.migrations`)
	if err == nil && required > len(migrationNames) {
		err = fmt.Errorf("%w: the schema has version %d, and the program knows version %d", ErrSchemaTooNew, version, len(migrationNames))
	}
	return version, err
}

// schemaCheckInterval is how long a running program may take to notice a newer schema.
const schemaCheckInterval = 10 * time.Second

// checkSchema returns an error unless this release can use the database.
func (db *DB) checkSchema(ctx context.Context, q querier) error {
	version, err := schemaVersion(ctx, q)
	if err == nil && version < len(migrationNames) {
		err = ErrNotMigrated
	}
	if err != nil {
		db.schemaChecked.Store(nil)
		return err
	}
	db.schemaChecked.Store(new(time.Now()))
	return nil
}

// recheckSchema is checkSchema for frequent callers. It trusts a recent check.
func (db *DB) recheckSchema(ctx context.Context, q querier) error {
	if checked := db.schemaChecked.Load(); checked != nil && time.Since(*checked) < schemaCheckInterval {
		return nil
	}
	return db.checkSchema(ctx, q)
}

// connect is the first step of a rare operation. It checks that db can be used.
func (db *DB) connect(ctx context.Context) error {
	if db == nil {
		return errNoDatabase
	}
	return db.withConnection(ctx, func(conn connection) error { return db.checkSchema(ctx, conn) })
}
