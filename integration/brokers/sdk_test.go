package brokers

import (
	"context"
	"strconv"
	"testing"

	"github.com/IBM/sarama"
	kafkasarama "github.com/cloudevents/sdk-go/protocol/kafka_sarama/v2"
	natsjetstream "github.com/cloudevents/sdk-go/protocol/nats_jetstream/v2"
	cloudevents "github.com/cloudevents/sdk-go/v2"
	"github.com/nats-io/nats.go"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

func sdkClient(t testing.TB, protocol interface{ Close(context.Context) error }, err error) cloudevents.Client {
	tt.Check(t, err)
	t.Cleanup(func() { _ = protocol.Close(context.Background()) })
	client, err := cloudevents.NewClient(protocol)
	tt.Check(t, err)
	return client
}

func (n *natsStream) sdkSender(t testing.TB) cloudevents.Client {
	sender, err := natsjetstream.NewSender(n.url, n.name, n.name+".sdk", nil, nil)
	return sdkClient(t, sender, err)
}

func (n *natsStream) sdkReceiver(t testing.TB) cloudevents.Client {
	receiver, err := natsjetstream.NewConsumer(n.url, n.name, n.name+".>", nil, nil, []nats.SubOpt{nats.DeliverAll()})
	return sdkClient(t, receiver, err)
}

// saramaConfig asks for the acknowledgements that our sender does.
func saramaConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Producer.RequiredAcks, config.Producer.Idempotent, config.Net.MaxOpenRequests = sarama.WaitForAll, true, 1
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	return config
}

func (k *kafkaTopic) sdkSender(t testing.TB) cloudevents.Client {
	sender, err := kafkasarama.NewSender([]string{k.address}, saramaConfig(), k.name)
	return sdkClient(t, sender, err)
}

func (k *kafkaTopic) sdkReceiver(t testing.TB) cloudevents.Client {
	receiver, err := kafkasarama.NewConsumer([]string{k.address}, saramaConfig(), tt.UniqueName(), k.name)
	return sdkClient(t, receiver, err)
}

// sdkTopic is a topic that sdk-go can reach too.
type sdkTopic interface {
	topic
	sdkSender(testing.TB) cloudevents.Client
	sdkReceiver(testing.TB) cloudevents.Client
}

func TestSDKOnJetStream(t *testing.T) {
	t.Parallel()
	n := newNATSStream(t, natstest.Start(t))
	structured, err := cenats.NewSender(n.js, n.name, cenats.WithStructured())
	tt.Check(t, err)
	old, err := cenats.NewSender(n.js, n.name, cenats.WithSpecVersion("0.3"))
	tt.Check(t, err)
	exchangeWithSDK(t, n, n, structured, old)
}

func TestSDKOnKfake(t *testing.T) {
	t.Parallel()
	testKafkaWithSDK(t, kafkatest.StartFake(t))
}

func testKafkaWithSDK(t *testing.T, server *kafkatest.Server) {
	k := newKafkaTopic(t, server, 1)
	structured, err := cekafka.NewSender(k.client, k.name, cekafka.WithStructured())
	tt.Check(t, err)
	old, err := cekafka.NewSender(k.client, k.name, cekafka.WithSpecVersion("0.3"))
	tt.Check(t, err)
	exchangeWithSDK(t, k, k, structured, old)
}

// exchangeWithSDK has both sides write in every mode, and both read all of it.
func exchangeWithSDK(t *testing.T, topic sdkTopic, senders ...runtime.Sender) {
	var sent []*runtime.Event
	sdk := topic.sdkSender(t)
	for _, subject := range []string{"plain", "größe 5"} {
		next := func() *runtime.Event {
			e := tt.NewEvent(len(sent), "one")
			e.Subject = subject
			sent = append(sent, e)
			return e
		}
		for _, sender := range senders {
			tt.Send(t, sender, next())
		}
		for _, mode := range []func(context.Context) context.Context{cloudevents.WithEncodingBinary, cloudevents.WithEncodingStructured} {
			e, theirs := next(), cloudevents.NewEvent()
			theirs.SetID(e.ID)
			theirs.SetSource(e.Source)
			theirs.SetType(e.Type)
			theirs.SetSubject(e.Subject)
			theirs.SetExtension("partitionkey", e.PartitionKey())
			theirs.SetDataContentType(e.DataContentType)
			theirs.DataEncoded = e.Data
			tt.Check(t, sdk.Send(mode(t.Context()), theirs))
		}
	}
	compare := func(id, source, eventType, subject, key string, data []byte) (number int) {
		number, _ = strconv.Atoi(id)
		if want := sent[number]; source != want.Source || eventType != want.Type || subject != want.Subject || key != "one" || string(data) != string(want.Data) {
			t.Errorf("event %s arrived as %q", id, []string{source, eventType, subject, key, string(data)})
		}
		return number
	}

	ours := tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		compare(e.ID, e.Source, e.Type, e.Subject, e.PartitionKey(), e.Data)
		return nil
	})
	consumer := tt.Background(t, func(ctx context.Context) error { return topic.consume(ctx, ours) })
	theirs, receiver := tt.NewLedger(nil), topic.sdkReceiver(t)
	tt.Background(t, func(ctx context.Context) error {
		return receiver.StartReceiver(ctx, func(e cloudevents.Event) {
			key, _ := e.Extensions()["partitionkey"].(string)
			theirs.Record(compare(e.ID(), e.Source(), e.Type(), e.Subject(), key, e.Data()), "")
		})
	})
	ours.Await(t, len(sent))
	theirs.Await(t, len(sent))
	tt.Check(t, consumer.End())
	ours.WantExactly(t, len(sent))
}
