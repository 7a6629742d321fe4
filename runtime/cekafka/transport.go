package cekafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// NewConsumer returns the consumer that cfg names. It does not contact the cluster.
//
// While it runs, the consumer is a member of its group, through a client of its
// own that has the options of the one given. It commits past an event only once
// that is handled or stored as a dead letter, and never sees the records of
// aborted transactions.
func NewConsumer(client *kgo.Client, cfg ConsumerConfig) (*cedelivery.Consumer, error) {
	if err := checkClient(client, cfg.Topic); err != nil {
		return nil, fmt.Errorf("cekafka: %w", err)
	}
	topics, err := cfg.topicNames()
	if err != nil {
		return nil, fmt.Errorf("cekafka: %w", err)
	}
	return cedelivery.NewConsumer(&transport{client: client, topics: topics, group: cfg.Group, startAtEnd: cfg.StartAtEnd}, cfg.Policy)
}

// Consume is short for [NewConsumer] and [cedelivery.Consumer.Run].
func Consume(ctx context.Context, client *kgo.Client, h runtime.Handler, cfg ConsumerConfig) error {
	consumer, err := NewConsumer(client, cfg)
	if err != nil {
		return err
	}
	return consumer.Run(ctx, h)
}

// DeadLetters is short for [NewConsumer] and [cedelivery.Consumer.DeadLetters].
func DeadLetters(ctx context.Context, client *kgo.Client, cfg ConsumerConfig) iter.Seq2[cedelivery.DeadLetter, error] {
	consumer, err := NewConsumer(client, cfg)
	if err != nil {
		return cedelivery.ListingError(err)
	}
	return consumer.DeadLetters(ctx)
}

// Resend is short for [NewConsumer] and [cedelivery.Consumer.Resend], for every dead letter.
func Resend(ctx context.Context, client *kgo.Client, cfg ConsumerConfig) (int, error) {
	consumer, err := NewConsumer(client, cfg)
	if err != nil {
		return 0, err
	}
	return consumer.Resend(ctx, nil)
}

// transport implements [cedelivery.Transport].
type transport struct {
	client     *kgo.Client // The user's.
	topics     topicNames
	group      string
	startAtEnd bool
}

func (t *transport) Describe() cedelivery.Description {
	return cedelivery.Description{System: "kafka", Topic: t.topics.source, Consumer: t.group}
}

func (t *transport) Open(ctx context.Context, feed *cedelivery.Feed) (cedelivery.Session, error) {
	m, err := t.joinWhenReachable(ctx, feed)
	if err != nil {
		return nil, err
	}
	s := &session{transport: t, feed: feed}
	s.member.Store(m)
	return s, nil
}

// startTimeout is how long a consumer that starts waits for a broker. It does not
// wait for ever, because a mistyped address looks the same as an outage.
const startTimeout = 30 * time.Second

func (t *transport) joinWhenReachable(ctx context.Context, feed *cedelivery.Feed) (*member, error) {
	var warning sync.Once
	m, err := backoff.Retry(ctx, func() (*member, error) {
		m, err := t.join(ctx, feed)
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" && ctx.Err() == nil {
			warning.Do(func() {
				feed.Policy().Logger.WarnContext(ctx, "the consumer cannot start until it reaches a broker, and keeps trying",
					"timeout", startTimeout, "error", err)
			})
			return nil, err
		}
		return m, backoff.Permanent(err)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxElapsedTime(startTimeout))
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err) // Being told to stop is no failure.
	}
	return m, nil
}
