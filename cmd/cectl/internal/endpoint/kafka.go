package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

type kafkaBroker struct {
	Config
	client *kgo.Client
}

func openKafka(ctx context.Context, cfg Config, tlsConfig *tls.Config) (*kafkaBroker, error) {
	mechanisms, err := saslMechanisms(cfg.Options)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(cfg.Address.hosts, ",")...), kgo.ClientID("cectl"),
		kgo.DialTimeout(cfg.timeoutPerHost()), kgo.DialTLSConfig(tlsConfig), kgo.SASL(mechanisms...),
		// A fetch is held decompressed, which can take ten times its size.
		kgo.FetchMaxPartitionBytes(256<<10),
	)
	if err != nil {
		return nil, err
	}
	err = client.Ping(ctx)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		err = errors.New("the broker closed the connection; check the TLS and SASL settings, and the password")
	}
	return &kafkaBroker{cfg, client}, err
}

func saslMechanisms(o Options) ([]sasl.Mechanism, error) {
	name := strings.ToLower(o.SASL)
	switch {
	case o.Token != "" && (name == "" || name == "oauthbearer"):
		return []sasl.Mechanism{oauth.Auth{Token: o.Token}.AsMechanism()}, nil
	case name+o.User+o.Password == "":
		return nil, nil
	case !slices.Contains([]string{"", "plain", "scram-sha-256", "scram-sha-512", "oauthbearer"}, name):
		return nil, errors.New("the SASL mechanism has to be plain, scram-sha-256, scram-sha-512 or oauthbearer")
	case name == "oauthbearer":
		return nil, errors.New("the SASL mechanism oauthbearer needs a token")
	case o.User == "" || o.Password == "":
		return nil, errors.New("SASL needs both a user and a password")
	case name == "scram-sha-256":
		return []sasl.Mechanism{scram.Auth{User: o.User, Pass: o.Password}.AsSha256Mechanism()}, nil
	case name == "scram-sha-512":
		return []sasl.Mechanism{scram.Auth{User: o.User, Pass: o.Password}.AsSha512Mechanism()}, nil
	}
	return []sasl.Mechanism{plain.Auth{User: o.User, Pass: o.Password}.AsMechanism()}, nil
}

func (b *kafkaBroker) Close() { b.client.Close() }

func (b *kafkaBroker) checkTopic(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	admin := kadm.NewClient(b.client)
	topics, err := admin.ListTopicsWithInternal(ctx, b.Topic)
	if err == nil && errors.Is(topics[b.Topic].Err, kerr.UnknownTopicOrPartition) {
		if topics, err = admin.ListTopics(ctx); err == nil {
			return b.unknownTopic(topics.Names())
		}
	}
	if err != nil {
		return fmt.Errorf("looking for topic %q on %s: %w", b.Topic, b.Address, PlainCause(err, b.Timeout))
	}
	return nil
}

func (b *kafkaBroker) Sender(ctx context.Context) (runtime.Sender, error) {
	if err := b.checkTopic(ctx); err != nil {
		return nil, err
	}
	return cekafka.NewSender(b.client, b.Topic)
}

func (b *kafkaBroker) Tail(ctx context.Context, fromStart bool, started func(string)) iter.Seq2[cedelivery.Record, error] {
	if err := b.checkTopic(ctx); err != nil {
		return failedTail(err)
	}
	return cekafka.Tail(ctx, b.client, cekafka.TailConfig{
		Topic: b.Topic, StartAtEnd: !fromStart, Started: func() { started(b.following()) },
	})
}

func (b *kafkaBroker) Consumers(ctx context.Context) ([]string, error) {
	if err := b.checkTopic(ctx); err != nil {
		return nil, err
	}
	return cekafka.Consumers(ctx, b.client, b.Topic)
}

func (b *kafkaBroker) Consumer(ctx context.Context, name string) (*cedelivery.Consumer, error) {
	if err := b.checkTopic(ctx); err != nil {
		return nil, err
	}
	return cekafka.NewConsumer(b.client, cekafka.ConsumerConfig{Topic: b.Topic, Group: name, DeadLetterPrefix: b.DeadLetterPrefix, Policy: b.policy()})
}
