package jetstream

import (
	"context"
	"errors"
	"log"
	"os"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

const billing = tt.Billing

// shortAckWait is for tests that wait for a takeover. The others have the default,
// so that a busy machine does not make a consumer lose its lease.
const shortAckWait = 2 * time.Second

func TestMain(m *testing.M) {
	if order := os.Getenv(childVariable); order != "" {
		if err := childMain(order); err != nil {
			log.Fatal(err)
		}
		return
	}
	tt.ChildMain(func(address string, cfg tt.Config) (*cedelivery.Consumer, error) {
		url, stream, _ := strings.Cut(address, " ")
		js, err := natstest.Dial(url)
		if err != nil {
			return nil, err
		}
		return cenats.NewConsumer(js, cenats.ConsumerConfig{Stream: stream, Durable: cfg.Name, Policy: cfg.Policy, AckWait: shortAckWait})
	})
	m.Run()
}

// broker is one server as a [tt.Broker].
type broker struct{ *natstest.Server }

func (b broker) NewTopic(t *testing.T) tt.Topic {
	return newTopic(t, b.URL(), jetstream.StreamConfig{})
}
func (b broker) Stop(*testing.T)    { b.Server.Stop() }
func (b broker) Start(t *testing.T) { b.Server.Start(t) }

// topic is a stream that captures the subjects that begin with its name.
type topic struct {
	*cenats.Sender
	t         testing.TB
	js        jetstream.JetStream
	url, name string
	// base has the settings that all its consumers share.
	base cenats.ConsumerConfig
	// apiPrefix is set if they reach the stream in another account or domain.
	apiPrefix string
}

func newTopic(t testing.TB, url string, config jetstream.StreamConfig) *topic {
	t.Helper()
	if config.Name == "" {
		config.Name = tt.UniqueName()
	}
	if config.Subjects == nil {
		config.Subjects = []string{config.Name + ".>"}
	}
	n := &topic{t: t, js: natstest.Connect(t, url), url: url, name: config.Name, base: cenats.ConsumerConfig{Stream: config.Name}}
	_, err := n.js.CreateStream(t.Context(), config)
	tt.Check(t, err)
	prefix := strings.TrimSuffix(config.Subjects[0], ".>")
	n.Sender, err = cenats.NewSender(n.js, prefix)
	tt.Check(t, err)
	if config.Replicas > 1 {
		tt.Eventually(t, "the stream's leader can be reached", func() bool {
			_, err := n.js.Publish(t.Context(), prefix+".probe", nil, jetstream.WithExpectLastSequence(1))
			_, refused := errors.AsType[*jetstream.APIError](err)
			return refused
		})
	}
	return n
}

// with returns the same topic with other settings for its consumers.
func (n topic) with(change func(*cenats.ConsumerConfig)) *topic {
	change(&n.base)
	return &n
}

// at returns the same topic for consumers that connect to another address.
func (n topic) at(url string) *topic {
	n.url = url
	return &n
}

func shortLease(cfg *cenats.ConsumerConfig) { cfg.AckWait = shortAckWait }
func unordered(cfg *cenats.ConsumerConfig)  { cfg.Unordered = true }

func (n *topic) NewConsumer(cfg tt.Config) (*cedelivery.Consumer, error) {
	js, err := n.connect()
	if err == nil && n.apiPrefix != "" {
		js, err = jetstream.NewWithAPIPrefix(js.Conn(), n.apiPrefix)
	}
	if err != nil {
		return nil, err
	}
	config := n.base
	config.Durable, config.StartAtEnd, config.Policy = cfg.Name, cfg.StartAtEnd, cfg.Policy
	return cenats.NewConsumer(js, config)
}

// connect starts all goroutines of a connection without the profiler label by
// which the suite looks for goroutines that a consumer has left behind.
func (n *topic) connect() (js jetstream.JetStream, err error) {
	var connecting sync.WaitGroup
	connecting.Go(func() {
		pprof.SetGoroutineLabels(context.Background())
		// Without a handler, the client would print the refusals that tests provoke.
		if js, err = natstest.Dial(n.url, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})); err == nil {
			n.t.Cleanup(js.Conn().Close)
			_, _ = js.Conn().Request(nats.NewInbox(), nil, time.Nanosecond) // The first request starts one too.
		}
	})
	connecting.Wait()
	return js, err
}

func (n *topic) Address() string { return n.url + " " + n.name }

func (n *topic) RefuseDeadLetters(t *testing.T, _ string) (allow func()) {
	config := n.stream(t, n.name+"_DEADLETTERS").CachedInfo().Config
	limitTo := func(maxBytes int64) {
		config.MaxBytes = maxBytes
		_, err := n.js.UpdateStream(t.Context(), config)
		tt.Check(t, err)
	}
	limitTo(1)
	return func() { limitTo(-1) }
}

func (n *topic) SendRaw(t *testing.T, headers []cedelivery.Header, body []byte) {
	n.publish(t, n.name+".raw", headers, body)
}

func (n *topic) LargestBody() int { return int(n.js.Conn().MaxPayload()) - 64 }

func (n *topic) publish(t *testing.T, subject string, headers []cedelivery.Header, body []byte) {
	t.Helper()
	msg := &nats.Msg{Subject: subject, Header: nats.Header{}, Data: body}
	for _, h := range headers {
		msg.Header.Add(h.Name, h.Value)
	}
	_, err := n.js.PublishMsg(t.Context(), msg)
	tt.Check(t, err)
}

func (n *topic) stream(t testing.TB, name string) jetstream.Stream {
	t.Helper()
	stream, err := n.js.Stream(t.Context(), name)
	tt.Check(t, err)
	return stream
}

func (n *topic) createDurable(t *testing.T, config jetstream.ConsumerConfig) jetstream.Consumer {
	t.Helper()
	durable, err := n.js.CreateConsumer(t.Context(), n.name, config)
	tt.Check(t, err)
	return durable
}

// refusal returns the error with which a consumer declines to start.
func (n *topic) refusal(t *testing.T, name string) error {
	t.Helper()
	consumer, err := n.NewConsumer(tt.Config{Name: name})
	if err != nil {
		return err
	}
	return consumer.Run(t.Context(), tt.NewLedger(nil))
}
