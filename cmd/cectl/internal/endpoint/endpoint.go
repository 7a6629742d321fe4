// Package endpoint connects to what a URL names, and gives the four transports one interface.
package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/secret"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/suggest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// Endpoint is an HTTP URL, or a topic of a broker.
type Endpoint interface {
	Sender(ctx context.Context) (runtime.Sender, error)
	// Tail yields messages until ctx ends. It calls started once it has found the topic, or is listening.
	Tail(ctx context.Context, fromStart bool, started func(activity string)) iter.Seq2[cedelivery.Record, error]
	Close()
}

// Broker is an endpoint that stores events, which is every one but HTTP.
type Broker interface {
	Endpoint
	// Consumers returns the names of the topic's consumers, or an error if there is no such topic.
	Consumers(ctx context.Context) ([]string, error)
	Consumer(ctx context.Context, name string) (*cedelivery.Consumer, error)
}

// Config says what to connect to.
type Config struct {
	Options
	Address Address
	Topic   string
	// Secrets is given each password and token that is used.
	Secrets *secret.Set
	Logger  *slog.Logger
}

// Open connects to a broker, or prepares an HTTP endpoint.
func Open(ctx context.Context, cfg Config) (Endpoint, error) {
	if err := cfg.complete(cfg.Address, cfg.Secrets); err != nil {
		return nil, err
	}
	tlsConfig, err := cfg.tlsConfig()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cfg.Timeout)
	defer cancel()
	// Neither the NATS client nor the Kafka client watches ctx while it greets a server.
	var opened Endpoint
	result := make(chan error, 1)
	go func() {
		var err error
		opened, err = connect(ctx, cfg, tlsConfig)
		result <- err
	}()
	select {
	case err = <-result:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", cfg.Address, PlainCause(err, cfg.Timeout))
	}
	return opened, nil
}

func connect(ctx context.Context, cfg Config, tlsConfig *tls.Config) (Endpoint, error) {
	switch cfg.Address.Transport {
	case NATS:
		return openNATS(cfg, tlsConfig)
	case Kafka:
		return openKafka(ctx, cfg, tlsConfig)
	case Postgres:
		return openPostgres(ctx, cfg)
	}
	return &httpEndpoint{cfg, tlsConfig}, nil
}

// timeoutPerHost leaves time for the URL's other hosts when one is silent.
func (c Config) timeoutPerHost() time.Duration {
	return c.Timeout / time.Duration(1+strings.Count(c.Address.hosts, ","))
}

// PlainCause returns the cause of a network failure, without what each client library puts around it.
// It returns other errors as they are.
func PlainCause(err error, timeout time.Duration) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup
	}
	if network, ok := errors.AsType[net.Error](err); errors.Is(err, context.DeadlineExceeded) || ok && network.Timeout() {
		return fmt.Errorf("no answer within %v", timeout)
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err
	}
	return err
}

func (c Config) unknownTopic(known []string) error {
	return fmt.Errorf("%s has no topic %q; %s", c.Address, c.Topic, suggest.Nearest(c.Topic, known))
}

func (c Config) following() string { return fmt.Sprintf("Following %q on %s", c.Topic, c.Address) }

func (c Config) policy() cedelivery.Policy { return cedelivery.Policy{Logger: c.Logger} }

// failedTail yields only err.
func failedTail(err error) iter.Seq2[cedelivery.Record, error] {
	return func(yield func(cedelivery.Record, error) bool) { yield(cedelivery.Record{}, err) }
}
