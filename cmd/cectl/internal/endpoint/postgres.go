package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/suggest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

// Database is the broker for a PostgreSQL URL.
type Database struct {
	Config
	DB   *cepg.DB
	pool *pgxpool.Pool
}

func openPostgres(ctx context.Context, cfg Config) (*Database, error) {
	poolConfig, err := pgxpool.ParseConfig(postgresURL(cfg))
	if invalid, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		invalid.ConnString = cfg.Address.String() // The driver would quote the whole URL.
	}
	if err != nil {
		return nil, err
	}
	conn := poolConfig.ConnConfig
	if conn.Password != conn.User {
		cfg.Secrets.Add(conn.Password) // It may come from the environment or from a password file.
	}
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, cfg.timeoutPerHost())
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "cectl")
	if !cfg.Address.query.Has("default_query_exec_mode") {
		conn.DefaultQueryExecMode = pgx.QueryExecModeExec // Prepared statements fail behind PgBouncer.
	}

	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), poolConfig)
	if err == nil {
		err = pool.Ping(ctx)
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, errors.New(refusal.Message)
	}
	return &Database{cfg, cepg.Pgx(pool), pool}, err
}

// postgresURL moves the flags into the URL's query, where the driver gives them their usual meaning.
func postgresURL(cfg Config) string {
	query := cfg.Address.query
	for name, value := range map[string]string{
		"user": cfg.User, "password": cfg.Password, "sslrootcert": cfg.CACert, "sslcert": cfg.Cert, "sslkey": cmp.Or(cfg.Key, cfg.Cert),
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if cfg.usesTLS() && !query.Has("sslmode") {
		query.Set("sslmode", "verify-full")
	}
	// In a PostgreSQL URL, a plus sign does not stand for a space.
	return cfg.Address.String() + "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
}

// Close closes the connections.
func (d *Database) Close() { d.pool.Close() }

// findTopic reports whether the topic has events or consumers, and lists those that do.
func (d *Database) findTopic(ctx context.Context) (found bool, topics []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	topics, err = cepg.Topics(ctx, d.DB)
	if errors.Is(err, cepg.ErrNotMigrated) {
		err = fmt.Errorf("the cloudevents schema in %s is missing or out of date; run cectl migrate", d.Address)
	}
	return slices.Contains(topics, d.Topic), topics, PlainCause(err, d.Timeout)
}

func (d *Database) checkTopic(ctx context.Context) error {
	found, topics, err := d.findTopic(ctx)
	if err == nil && !found {
		return d.unknownTopic(topics)
	}
	return err
}

// warnOfNewTopic is for sending and watching. A topic starts with its first event, so a new one is no error there.
func (d *Database) warnOfNewTopic(ctx context.Context) error {
	found, topics, err := d.findTopic(ctx)
	if err == nil && !found && len(topics) > 0 {
		d.Logger.Warn(fmt.Sprintf("the topic %q has no events or consumers yet; of those that do, %s", d.Topic, suggest.Nearest(d.Topic, topics)))
	}
	return err
}

// Sender implements [Endpoint].
func (d *Database) Sender(ctx context.Context) (runtime.Sender, error) {
	// A role that may only send cannot list the topics.
	if err := d.warnOfNewTopic(ctx); err != nil && !isDenied(err) {
		return nil, err
	}
	return cepg.NewSender(d.DB, d.Topic)
}

func isDenied(err error) bool {
	const insufficientPrivilege = "42501"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == insufficientPrivilege
}

// Tail implements [Endpoint].
func (d *Database) Tail(ctx context.Context, fromStart bool, started func(string)) iter.Seq2[cedelivery.Record, error] {
	if err := d.warnOfNewTopic(ctx); err != nil {
		return failedTail(err)
	}
	return cepg.Tail(ctx, d.DB, cepg.TailConfig{
		Topic: d.Topic, StartAtEnd: !fromStart, Started: func() { started(d.following()) },
	})
}

// Consumers implements [Broker].
func (d *Database) Consumers(ctx context.Context) ([]string, error) {
	if err := d.checkTopic(ctx); err != nil {
		return nil, err
	}
	return cepg.Consumers(ctx, d.DB, d.Topic)
}

// Consumer implements [Broker].
func (d *Database) Consumer(ctx context.Context, name string) (*cedelivery.Consumer, error) {
	if err := d.checkTopic(ctx); err != nil {
		return nil, err
	}
	return cepg.NewConsumer(d.DB, cepg.ConsumerConfig{Topic: d.Topic, Group: name, Policy: d.policy()})
}
