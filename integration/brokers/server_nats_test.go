package brokers

import (
	"context"
	"errors"
	"iter"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

// ackWait is short, so that tests see what happens when it runs out.
const ackWait = 2 * time.Second

type natsServer struct {
	options server.Options
	server  *server.Server
}

func startNATS(t testing.TB) *natsServer { return startNATSWith(t, server.Options{}) }

func startNATSWith(t testing.TB, options server.Options) *natsServer {
	options.Host, options.Port, options.JetStream, options.StoreDir, options.NoSigs = "127.0.0.1", freePort(t), true, t.TempDir(), true
	s := &natsServer{options: options}
	s.start(t)
	t.Cleanup(s.stop)
	return s
}

func (s *natsServer) start(t testing.TB) {
	var err error
	s.server, err = server.NewServer(s.options.Clone())
	check(t, err)
	s.server.Start()
	if !s.server.ReadyForConnections(patience) {
		t.Fatal("nats-server did not start")
	}
}

func (s *natsServer) stop() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

func (s *natsServer) restart(t *testing.T) {
	s.stop()
	s.start(t)
}

func connectNATS(url string) (jetstream.JetStream, error) {
	conn, err := nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.Timeout(patience))
	if err != nil {
		return nil, err
	}
	return jetstream.New(conn)
}

// natsStream captures the subjects that begin with its name.
type natsStream struct {
	*cenats.Sender
	js        jetstream.JetStream
	url, name string
	replicas  int
}

func (s *natsServer) newTopic(t testing.TB) topic { return s.newStream(t, jetstream.StreamConfig{}) }

func (s *natsServer) newStream(t testing.TB, config jetstream.StreamConfig) *natsStream {
	n := &natsStream{url: s.server.ClientURL(), name: uniqueName(), replicas: config.Replicas}
	var err error
	n.js, err = connectNATS(n.url)
	check(t, err)
	t.Cleanup(n.js.Conn().Close)
	config.Name, config.Subjects = n.name, append(config.Subjects, n.name+".>")
	_, err = n.js.CreateStream(t.Context(), config)
	check(t, err)
	n.Sender, err = cenats.NewSender(n.js, n.name)
	check(t, err)
	return n
}

func (n *natsStream) config(name string) cenats.ConsumerConfig {
	return cenats.ConsumerConfig{Stream: n.name, Durable: name, AckWait: ackWait}
}

func (n *natsStream) consume(ctx context.Context, name string, h runtime.Handler, policy cedelivery.Policy) error {
	js, err := connectNATS(n.url)
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	cfg := n.config(name)
	cfg.Policy = policy
	return cenats.Consume(ctx, js, h, cfg)
}

func (n *natsStream) deadLetters(ctx context.Context, name string) iter.Seq2[cedelivery.DeadLetter, error] {
	return cenats.DeadLetters(ctx, n.js, n.config(name))
}

func (n *natsStream) resend(ctx context.Context, name string) (int, error) {
	return cenats.Resend(ctx, n.js, n.config(name))
}

func (n *natsStream) sendRaw(t *testing.T, headers []cedelivery.Header, body []byte) {
	n.publish(t, n.name+".raw", headers, body)
}

func (n *natsStream) publish(t *testing.T, subject string, headers []cedelivery.Header, body []byte) {
	msg := &nats.Msg{Subject: subject, Header: nats.Header{}, Data: body}
	for _, h := range headers {
		msg.Header.Add(h.Name, h.Value)
	}
	_, err := n.js.PublishMsg(t.Context(), msg)
	check(t, err)
}

func (n *natsStream) largestBody() int { return int(n.js.Conn().MaxPayload()) - 64 }

// durableInfo refuses the blank answer of a replica that is starting.
func (n *natsStream) durableInfo(name string) (*jetstream.ConsumerInfo, error) {
	durable, err := n.js.Consumer(context.Background(), n.name, name)
	if err != nil {
		return nil, err
	}
	info := durable.CachedInfo()
	if n.replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return nil, errors.New("the answer is not the leader's")
	}
	return info, nil
}

func (n *natsStream) unsettled(name string) (int, error) {
	info, err := n.durableInfo(name)
	if err != nil {
		return 0, err
	}
	return int(info.NumPending) + info.NumAckPending, nil
}

func (n *natsStream) letterStream(t *testing.T) jetstream.Stream {
	stream, err := n.js.Stream(t.Context(), n.name+"_DEADLETTERS")
	check(t, err)
	return stream
}

func (n *natsStream) blockLetters(t *testing.T, _ string) (mend func()) {
	config := n.letterStream(t).CachedInfo().Config
	limitTo := func(maxBytes int64) {
		config.MaxBytes = maxBytes
		_, err := n.js.UpdateStream(t.Context(), config)
		check(t, err)
	}
	limitTo(1)
	return func() { limitTo(-1) }
}

func (n *natsStream) child() childOrder { return childOrder{NATS: n.url, Topic: n.name} }
