package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

type natsBroker struct {
	Config
	js jetstream.JetStream
}

func openNATS(cfg Config, tlsConfig *tls.Config) (*natsBroker, error) {
	opts, err := natsCredentials(cfg.Options)
	if err != nil {
		return nil, err
	}
	if tlsConfig != nil {
		opts = append(opts, nats.Secure(tlsConfig))
	}
	opts = append(opts, nats.Name("cectl"), nats.Timeout(cfg.timeoutPerHost()), nats.MaxReconnects(-1), nats.NoCallbacksAfterClientClose(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { cfg.Logger.Warn(err.Error()) }),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { cfg.Logger.Warn("the connection is lost; reconnecting") }),
	)
	prefix := cfg.Address.scheme + "://"
	conn, err := nats.Connect(prefix+strings.ReplaceAll(cfg.Address.hosts, ",", ","+prefix), opts...)
	if errors.Is(err, nats.ErrNoServers) {
		return nil, errors.New("connection refused") // The client drops that cause, and only that one.
	}
	if err != nil {
		return nil, err
	}
	broker := &natsBroker{Config: cfg}
	if timeout := jetstream.WithDefaultTimeout(cfg.Timeout); cfg.JSDomain == "" {
		broker.js, err = jetstream.New(conn, timeout)
	} else {
		broker.js, err = jetstream.NewWithDomain(conn, cfg.JSDomain, timeout)
	}
	return broker, err
}

func natsCredentials(o Options) ([]nats.Option, error) {
	opts := []nats.Option{nats.UserInfo(o.User, o.Password), nats.Token(o.Token)}
	if o.Creds != "" {
		content, err := readText("--creds", o.Creds)
		if err != nil {
			return nil, err
		}
		opts = append(opts, nats.UserCredentialBytes(content))
	}
	if o.NKey != "" {
		if _, err := readText("--nkey", o.NKey); err != nil {
			return nil, err
		}
		nkey, err := nats.NkeyOptionFromSeed(o.NKey)
		if err != nil {
			return nil, fmt.Errorf("--nkey: %w", err)
		}
		opts = append(opts, nkey)
	}
	return opts, nil
}

func (b *natsBroker) Close() { b.js.Conn().Close() }

func (b *natsBroker) stream(ctx context.Context) (string, error) {
	name, err := cenats.FindStream(ctx, b.js, b.Topic)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return "", b.noStream(ctx)
	}
	return name, err
}

// noStream is the error for a topic that no stream captures. It names the subject prefixes that streams do capture.
func (b *natsBroker) noStream(ctx context.Context) error {
	var prefixes []string
	streams := b.js.ListStreams(ctx)
	for stream := range streams.Info() {
		for _, subject := range stream.Config.Subjects {
			// An underscore or a dollar sign begins the subjects of dead letters and of the server's own stores.
			if prefix, ok := strings.CutSuffix(subject, ".>"); ok && strings.IndexAny(prefix, "_$") != 0 {
				prefixes = append(prefixes, prefix)
			}
		}
	}
	if streams.Err() != nil {
		return fmt.Errorf("no stream captures the subjects %q", b.Topic+".>")
	}
	return b.unknownTopic(prefixes)
}

// Sender does not look for the stream first, because a user who may publish is often not allowed to.
func (b *natsBroker) Sender(context.Context) (runtime.Sender, error) {
	sender, err := cenats.NewSender(b.js, b.Topic)
	return runtime.SenderFunc(func(ctx context.Context, events ...*runtime.Event) error {
		err := sender.Send(ctx, events...)
		if failed, ok := errors.AsType[*runtime.SendError](err); ok && errors.Is(err, jetstream.ErrNoStreamResponse) {
			if _, findErr := cenats.FindStream(ctx, b.js, b.Topic); errors.Is(findErr, jetstream.ErrStreamNotFound) {
				failed.Failures[0].Err = b.noStream(ctx)
			}
		}
		return err
	}), err
}

func (b *natsBroker) Tail(ctx context.Context, fromStart bool, started func(string)) iter.Seq2[cedelivery.Record, error] {
	stream, err := b.stream(ctx)
	if err != nil {
		return failedTail(err)
	}
	return cenats.Tail(ctx, b.js, cenats.TailConfig{
		Stream: stream, SubjectPrefix: b.Topic, StartAtEnd: !fromStart, Started: func() { started(b.following()) },
	})
}

func (b *natsBroker) Consumers(ctx context.Context) ([]string, error) {
	stream, err := b.stream(ctx)
	if err != nil {
		return nil, err
	}
	return cenats.Consumers(ctx, b.js, stream)
}

func (b *natsBroker) Consumer(ctx context.Context, name string) (*cedelivery.Consumer, error) {
	stream, err := b.stream(ctx)
	if err != nil {
		return nil, err
	}
	return cenats.NewConsumer(b.js, cenats.ConsumerConfig{Stream: stream, Durable: name, DeadLetterPrefix: b.DeadLetterPrefix, Policy: b.policy()})
}
