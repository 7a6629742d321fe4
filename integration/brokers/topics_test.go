package brokers

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

// topic is a new JetStream stream or Kafka topic.
type topic interface {
	runtime.Sender
	// consume runs our consumer with its default settings.
	consume(ctx context.Context, h runtime.Handler) error
}

// natsStream captures the subjects that begin with its name.
type natsStream struct {
	*cenats.Sender
	js        jetstream.JetStream
	url, name string
}

func newNATSStream(t testing.TB, server *natstest.Server) *natsStream {
	n := &natsStream{js: server.Connect(t), url: server.URL(), name: tt.UniqueName()}
	server.CreateStream(t, n.name, n.name)
	var err error
	n.Sender, err = cenats.NewSender(n.js, n.name)
	tt.Check(t, err)
	return n
}

func (n *natsStream) consume(ctx context.Context, h runtime.Handler) error {
	return cenats.Consume(ctx, n.js, h, cenats.ConsumerConfig{Stream: n.name, Durable: tt.Billing})
}

type kafkaTopic struct {
	*cekafka.Sender
	client        *kgo.Client
	address, name string
}

func newKafkaTopic(t testing.TB, server *kafkatest.Server, partitions int32) *kafkaTopic {
	k := &kafkaTopic{client: server.Connect(t), address: server.Address, name: tt.UniqueName()}
	server.CreateTopic(t, k.name, partitions, nil)
	var err error
	k.Sender, err = cekafka.NewSender(k.client, k.name)
	tt.Check(t, err)
	return k
}

func (k *kafkaTopic) consume(ctx context.Context, h runtime.Handler) error {
	return cekafka.Consume(ctx, k.client, h, cekafka.ConsumerConfig{Topic: k.name, Group: tt.Billing + "-" + k.name})
}
