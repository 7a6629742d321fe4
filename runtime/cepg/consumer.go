package cepg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// ErrNoSuchConsumer is the cause when a topic has no group of the given name.
// A group exists from its first run until it is deleted.
var ErrNoSuchConsumer = errors.New("the topic has no such group")

// ConsumerConfig says what a consumer reads, and how.
type ConsumerConfig struct {
	// Topic is the topic to read.
	Topic string
	// Group names the consumer. Every group gets every event of the topic, and the
	// processes that run one group share its events, in order per key.
	Group string

	// StartAtEnd makes a new group start after the topic's last event, and not at its
	// oldest. It has no effect on a group that exists.
	StartAtEnd bool

	// Retention is how long the topic keeps events that every group has finished, for
	// groups that are added later and for people to look at. The longest retention
	// among a topic's groups applies. The default is 24 hours.
	Retention time.Duration

	// Lease is how long a process that has crashed, frozen or lost the database keeps
	// its share of the events from the group's other processes. The default is 10
	// seconds, and the least is 1 second.
	Lease time.Duration

	// Policy sets concurrency, retries and timeouts.
	Policy cedelivery.Policy
}

func (cfg ConsumerConfig) withDefaults() (ConsumerConfig, error) {
	cfg.Retention = cmp.Or(cfg.Retention, 24*time.Hour)
	cfg.Lease = cmp.Or(cfg.Lease, 10*time.Second)
	switch {
	case cfg.Retention < 0:
		return cfg, errors.New("ConsumerConfig.Retention is negative")
	case cfg.Lease < time.Second:
		return cfg, fmt.Errorf("ConsumerConfig.Lease is %v, and has to be at least 1s", cfg.Lease)
	}
	return cfg, cmp.Or(checkName("ConsumerConfig.Topic", cfg.Topic), checkName("ConsumerConfig.Group", cfg.Group))
}

// NewConsumer returns the consumer that cfg describes. It does not contact the
// database: the group is created when it first runs.
func NewConsumer(db *DB, cfg ConsumerConfig) (*cedelivery.Consumer, error) {
	if db == nil {
		return nil, fmt.Errorf("cepg: %w", errNoDatabase)
	}
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("cepg: %w", err)
	}
	consumer, err := cedelivery.NewConsumer(&transport{db, cfg}, cfg.Policy)
	if err != nil {
		return nil, fmt.Errorf("cepg: %w", err)
	}
	return consumer, nil
}

// Consume is short for [NewConsumer] and [cedelivery.Consumer.Run].
func Consume(ctx context.Context, db *DB, h runtime.Handler, cfg ConsumerConfig) error {
	consumer, err := NewConsumer(db, cfg)
	if err != nil {
		return err
	}
	return consumer.Run(ctx, h)
}

// DeadLetters is short for [NewConsumer] and [cedelivery.Consumer.DeadLetters].
func DeadLetters(ctx context.Context, db *DB, cfg ConsumerConfig) iter.Seq2[cedelivery.DeadLetter, error] {
	consumer, err := NewConsumer(db, cfg)
	if err != nil {
		return cedelivery.ListingError(err)
	}
	return consumer.DeadLetters(ctx)
}

// Resend is short for [NewConsumer] and [cedelivery.Consumer.Resend].
func Resend(ctx context.Context, db *DB, cfg ConsumerConfig, match func(cedelivery.DeadLetter) bool) (int, error) {
	consumer, err := NewConsumer(db, cfg)
	if err != nil {
		return 0, err
	}
	return consumer.Resend(ctx, match)
}

// transport is the [cedelivery.Transport] of one group.
type transport struct {
	db  *DB
	cfg ConsumerConfig
}

func (t *transport) Describe() cedelivery.Description {
	return cedelivery.Description{System: "postgresql", Topic: t.cfg.Topic, Consumer: t.cfg.Group}
}

// findGroup returns the id of the group, which has to exist.
func (t *transport) findGroup(ctx context.Context) (group int64, err error) {
	if err := t.db.connect(ctx); err != nil {
		return 0, err
	}
	err = t.db.query(ctx, into(&group), `SELECT group_id FROM cloudevents.groups WHERE topic = $1 AND name = $2`, t.cfg.Topic, t.cfg.Group)
	if err == nil && group == 0 {
		err = ErrNoSuchConsumer
	}
	return group, err
}

func (t *transport) Open(ctx context.Context, feed *cedelivery.Feed) (cedelivery.Session, error) {
	s := &session{transport: t, feed: feed, log: newTopicLog(t.db, t.cfg.Topic)}
	_, err := t.findGroup(ctx)
	var startAfter int64
	if errors.Is(err, ErrNoSuchConsumer) {
		if err = nil; t.cfg.StartAtEnd {
			startAfter, err = s.log.end(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	err = t.db.query(ctx, into(&s.group), `SELECT cloudevents.open_group($1, $2, $3::text::interval, $4)`,
		t.cfg.Topic, t.cfg.Group, interval(t.cfg.Retention), startAfter)
	if err != nil {
		return nil, err
	}
	if err := t.db.leases.open(ctx); err != nil {
		return nil, err
	}
	return s, nil
}
