package cectl

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

var quietPolicy = cedelivery.Policy{Logger: slog.New(slog.DiscardHandler)}

// topic is a new topic of some broker, as a program that uses the library sees it.
type topic struct {
	url, name string
	sender    runtime.Sender
	consumer  func(name string) (*cedelivery.Consumer, error)
	// putOther stores a message that is no event.
	putOther func(body string)
	// footprint describes what is on the broker for this topic, besides its messages.
	footprint func() string
	// startsWithFirstEvent is true if a topic needs no creating.
	startsWithFirstEvent bool
}

func (tp *topic) cectl(t testing.TB, command string, args ...string) *process {
	return cectl(t, append([]string{command, tp.url, "--topic", tp.name}, args...)...)
}

func (tp *topic) dead(t testing.TB, verb string, args ...string) *process {
	return cectl(t, append([]string{"dead", verb, tp.url, "--topic", tp.name, "--consumer", tp.billing()}, args...)...)
}

// billing is a consumer's name. It has the topic's in it, as a Kafka group spans all topics.
func (tp *topic) billing() string { return "billing-" + tp.name }

func (tp *topic) send(t testing.TB, events ...*runtime.Event) {
	t.Helper()
	tt.Check(t, tp.sender.Send(t.Context(), events...))
}

func (tp *topic) run(t testing.TB, name string, h runtime.Handler) *tt.Running {
	t.Helper()
	consumer, err := tp.consumer(name)
	tt.Check(t, err)
	return tt.Run(t, consumer, h)
}

func TestNATS(t *testing.T) {
	t.Parallel()
	testBroker(t, natsTopics(natstest.Start(t)))
}

func TestKafka(t *testing.T) {
	t.Parallel()
	testBroker(t, kafkaTopics(kafkatest.StartFake(t), 2))
}

func natsTopics(server *natstest.Server) func(testing.TB) *topic {
	return func(t testing.TB) *topic {
		name, js := tt.UniqueName(), server.Connect(t)
		stream := server.CreateStream(t, "STREAM_"+name, name)
		// A connection's first request starts a goroutine, which must not pass for one that a consumer left.
		_, err := js.AccountInfo(t.Context())
		tt.Check(t, err)
		sender, err := cenats.NewSender(js, name)
		tt.Check(t, err)
		return &topic{
			url: server.URL(), name: name, sender: sender,
			consumer: func(durable string) (*cedelivery.Consumer, error) {
				return cenats.NewConsumer(js, cenats.ConsumerConfig{Stream: "STREAM_" + name, Durable: durable, Policy: quietPolicy})
			},
			putOther: func(body string) {
				_, err := js.Publish(t.Context(), name+".other", []byte(body))
				tt.Check(t, err)
			},
			footprint: func() string {
				info, err := stream.Info(t.Context(), jetstream.WithDeletedDetails(false))
				tt.Check(t, err)
				return fmt.Sprint(info.State.Consumers, " consumers")
			},
		}
	}
}

func kafkaTopics(server *kafkatest.Server, partitions int32) func(testing.TB) *topic {
	return func(t testing.TB) *topic {
		name, client := tt.UniqueName(), server.Connect(t)
		server.CreateTopic(t, name, partitions, nil)
		sender, err := cekafka.NewSender(client, name)
		tt.Check(t, err)
		return &topic{
			url: "kafka://" + server.Address, name: name, sender: sender,
			consumer: func(group string) (*cedelivery.Consumer, error) {
				return cekafka.NewConsumer(client, cekafka.ConsumerConfig{Topic: name, Group: group, Policy: quietPolicy})
			},
			putOther: func(body string) {
				tt.Check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: name, Value: []byte(body)}).FirstErr())
			},
			footprint: func() string {
				groups, err := kadm.NewClient(client).ListGroups(t.Context())
				tt.Check(t, err)
				topics, err := kadm.NewClient(client).ListTopics(t.Context())
				tt.Check(t, err)
				return fmt.Sprint(groups.Groups(), topics.Names())
			},
		}
	}
}
