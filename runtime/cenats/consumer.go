package cenats

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// NewConsumer returns the consumer that cfg names. It does not contact the server.
//
// Its Run creates the durable and the streams beside it if they are missing, and
// refuses a set-up that could lose events. Run returns early if the connection
// is closed, or if the durable or its stream is deleted.
func NewConsumer(js jetstream.JetStream, cfg ConsumerConfig) (*cedelivery.Consumer, error) {
	if js == nil {
		return nil, errors.New("cenats: the JetStream is nil")
	}
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("cenats: %w", err)
	}
	consumer, err := cedelivery.NewConsumer(&transport{js: js, cfg: cfg}, cfg.Policy)
	if err != nil {
		return nil, fmt.Errorf("cenats: %w", err)
	}
	return consumer, nil
}

// Consume is short for [NewConsumer] and [cedelivery.Consumer.Run].
func Consume(ctx context.Context, js jetstream.JetStream, h runtime.Handler, cfg ConsumerConfig) error {
	consumer, err := NewConsumer(js, cfg)
	if err != nil {
		return err
	}
	return consumer.Run(ctx, h)
}

// DeadLetters is short for [NewConsumer] and [cedelivery.Consumer.DeadLetters].
func DeadLetters(ctx context.Context, js jetstream.JetStream, cfg ConsumerConfig) iter.Seq2[cedelivery.DeadLetter, error] {
	consumer, err := NewConsumer(js, cfg)
	if err != nil {
		return cedelivery.ListingError(err)
	}
	return consumer.DeadLetters(ctx)
}

// Resend is short for [NewConsumer] and [cedelivery.Consumer.Resend] of all dead letters.
func Resend(ctx context.Context, js jetstream.JetStream, cfg ConsumerConfig) (int, error) {
	consumer, err := NewConsumer(js, cfg)
	if err != nil {
		return 0, err
	}
	return consumer.Resend(ctx, nil)
}

// transport is the [cedelivery.Transport] for one durable.
type transport struct {
	js  jetstream.JetStream
	cfg ConsumerConfig
}

func (t *transport) Describe() cedelivery.Description {
	return cedelivery.Description{System: "nats", Topic: t.cfg.Stream, Consumer: t.cfg.Durable}
}
