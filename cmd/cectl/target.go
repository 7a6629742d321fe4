package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/endpoint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/suggest"
)

// target is the arguments that name an HTTP URL or a broker's topic.
type target struct {
	URL        string           `arg:"" help:"The server, as in kafka://localhost:9092. The scheme is http, https, nats, kafka or postgres."`
	Topic      string           `short:"t" placeholder:"TOPIC" help:"The topic, or on NATS the sender's subject prefix. HTTP has none."`
	Connection endpoint.Options `embed:"" group:"Connection"`
}

var (
	brokers       = []endpoint.Transport{endpoint.NATS, endpoint.Kafka, endpoint.Postgres}
	allTransports = append([]endpoint.Transport{endpoint.HTTP}, brokers...)
)

// check returns the mistakes in the arguments of a command that works with the given transports.
func (t *target) check(transports ...endpoint.Transport) error {
	address, err := checkURL(t.URL, t.Connection, transports)
	switch {
	case err != nil:
		return err
	case address.Transport == endpoint.HTTP && t.Topic != "":
		return errors.New("--topic does not apply to HTTP")
	case address.Transport != endpoint.HTTP && t.Topic == "":
		return fmt.Errorf("%s needs --topic", address.Transport)
	}
	return nil
}

func checkURL(url string, options endpoint.Options, transports []endpoint.Transport) (endpoint.Address, error) {
	if url == "" {
		return endpoint.Address{}, errors.New("the URL is missing")
	}
	address, err := endpoint.ParseAddress(url)
	if err != nil {
		return address, err
	}
	if !slices.Contains(transports, address.Transport) {
		return address, fmt.Errorf("this command does not apply to %s", address.Transport)
	}
	return address, options.Check(address)
}

// address returns the URL, which check has found to be valid.
func (t *target) address() endpoint.Address {
	address, _ := endpoint.ParseAddress(t.URL)
	return address
}

// name describes the target without its secrets.
func (t *target) name() string {
	if t.Topic == "" {
		return t.address().String()
	}
	return fmt.Sprintf("%q on %s", t.Topic, t.address())
}

// open connects. An E other than [endpoint.Endpoint] has to suit the transports that the command allows.
func open[E endpoint.Endpoint](ctx context.Context, s *session, t *target) (E, error) {
	opened, err := endpoint.Open(ctx, endpoint.Config{
		Options: t.Connection, Address: t.address(), Topic: t.Topic, Secrets: &s.secrets, Logger: slog.New(warnings{s}),
	})
	if err != nil {
		var none E
		return none, err
	}
	return opened.(E), nil
}

// checkConsumer returns an error if the broker says that the topic has no such consumer.
// Not every user may list the consumers, so a failure to do that is no error.
func checkConsumer(ctx context.Context, broker endpoint.Broker, topic, name string) error {
	if known, err := broker.Consumers(ctx); err == nil && !slices.Contains(known, name) {
		return fmt.Errorf("the topic %q has no consumer %q; %s", topic, name, suggest.Nearest(name, known))
	}
	return nil
}

// warnings is a [slog.Handler] that prints what the transports log as plain warnings.
type warnings struct{ *session }

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (w warnings) Handle(_ context.Context, record slog.Record) error {
	parts := []string{record.Message}
	for attribute := range record.Attrs {
		if attribute.Value.String() != "" {
			parts = append(parts, attribute.String())
		}
	}
	w.Warn("%s", oneLine(w.secrets.Redact(strings.Join(parts, ", "))))
	return nil
}
