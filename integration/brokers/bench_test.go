package brokers

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"buf.build/go/protovalidate"
	cloudevents "github.com/cloudevents/sdk-go/v2"
	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/bench/benchpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// The benchmarks move a ticket of 1 KB as JSON, and every implementation encodes
// or decodes it and checks its rules. sdk-go does that with protojson and
// protovalidate. bare is the broker's client with our generated code, the same
// headers and the same acknowledgements, but no order, retries or dead letters.

// benchKafka starts kfake or, with the build tag interop, Apache Kafka.
var benchKafka = func(t testing.TB) *kafkatest.Server { return kafkatest.StartFake(t) }

var ticket = benchpb.SampleTicket(1024)

// benchTopic is a topic with a bare client.
type benchTopic interface {
	sdkTopic
	bareSend(ctx context.Context, events []*runtime.Event) error
	// bareConsume passes on payloads until ctx ends.
	bareConsume(ctx context.Context, handle func(payload []byte) error) error
}

func eachBroker(b *testing.B, run func(b *testing.B, name string, fresh func(*testing.B) benchTopic)) {
	natsServer := sync.OnceValue(func() *natstest.Server { return natstest.Start(b) })
	kafkaServer := sync.OnceValue(func() *kafkatest.Server { return benchKafka(b) })
	run(b, "nats", func(b *testing.B) benchTopic { return newNATSStream(b, natsServer()) })
	run(b, "kafka", func(b *testing.B) benchTopic { return newKafkaTopic(b, kafkaServer(), 4) })
}

func newTickets(n int) []*benchpb.TicketEvent {
	events := make([]*benchpb.TicketEvent, n)
	for i := range events {
		events[i] = benchpb.NewTicketEvent(ticket, runtime.WithPartitionKey(uuid.NewString()[:3]))
	}
	return events
}

// sendFuncs make a function that sends so many events and waits for the broker.
var sendFuncs = []struct {
	name string
	open func(*testing.B, benchTopic) func(n int) error
}{
	{"ours", func(b *testing.B, topic benchTopic) func(int) error {
		return func(n int) error { return benchpb.SendTicket(b.Context(), topic, newTickets(n)...) }
	}},
	{"sdk-go", func(b *testing.B, topic benchTopic) func(int) error {
		client := topic.sdkSender(b)
		return func(n int) (err error) {
			for ; n > 0 && err == nil; n-- {
				err = sendTicketWithSDK(b.Context(), client)
			}
			return err
		}
	}},
	{"bare", func(b *testing.B, topic benchTopic) func(int) error {
		bare := runtime.SenderFunc(func(ctx context.Context, events ...*runtime.Event) error { return topic.bareSend(ctx, events) })
		return func(n int) error { return benchpb.SendTicket(b.Context(), bare, newTickets(n)...) }
	}},
}

func sendTicketWithSDK(ctx context.Context, client cloudevents.Client) (err error) {
	if err := protovalidate.Validate(ticket); err != nil {
		return err
	}
	e := cloudevents.NewEvent()
	e.SetID(uuid.NewString())
	e.SetSource("/bench")
	e.SetType(benchpb.TicketEventType)
	e.SetSubject(ticket.GetId())
	e.SetTime(time.Now())
	e.SetExtension("partitionkey", uuid.NewString()[:3])
	e.SetDataContentType(cloudevents.ApplicationJSON)
	if e.DataEncoded, err = protojson.Marshal(ticket); err != nil {
		return err
	}
	return client.Send(ctx, e)
}

func BenchmarkBrokerSend(b *testing.B) {
	eachBroker(b, func(b *testing.B, name string, fresh func(*testing.B) benchTopic) {
		for _, shape := range []struct {
			name             string
			senders, perCall int
		}{{"one-by-one", 1, 1}, {"16-senders", 16, 1}, {"100-per-call", 1, 100}} {
			for _, impl := range sendFuncs {
				b.Run(name+"-"+shape.name+"/"+impl.name, func(b *testing.B) {
					send := impl.open(b, fresh(b))
					tt.Check(b, send(1))
					b.ReportAllocs()
					b.ResetTimer()
					var claimed atomic.Int64
					var senders sync.WaitGroup
					for range shape.senders {
						senders.Go(func() {
							for {
								left := b.N + shape.perCall - int(claimed.Add(int64(shape.perCall)))
								if left <= 0 {
									return
								}
								if err := send(min(left, shape.perCall)); err != nil {
									b.Error(err)
									return
								}
							}
						})
					}
					senders.Wait()
					b.StopTimer()
				})
			}
		}
	})
}

// consumeFuncs call handled for each ticket, until ctx ends.
var consumeFuncs = []struct {
	name string
	run  func(ctx context.Context, b *testing.B, topic benchTopic, handled func()) error
}{
	{"ours", func(ctx context.Context, _ *testing.B, topic benchTopic, handled func()) error {
		mux := runtime.NewMux()
		benchpb.ReceiveTicket(mux, func(context.Context, *benchpb.TicketEvent) error { handled(); return nil })
		return topic.consume(ctx, mux)
	}},
	{"sdk-go", func(ctx context.Context, b *testing.B, topic benchTopic, handled func()) error {
		return topic.sdkReceiver(b).StartReceiver(ctx, func(e cloudevents.Event) error {
			var got benchpb.Ticket
			if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(e.Data(), &got); err != nil {
				return err
			}
			defer handled()
			return protovalidate.Validate(&got)
		})
	}},
	{"bare", func(ctx context.Context, _ *testing.B, topic benchTopic, handled func()) error {
		return topic.bareConsume(ctx, func(payload []byte) error {
			defer handled()
			_, err := benchpb.DecodeTicketEvent(&runtime.Event{
				Attributes: runtime.Attributes{ID: "1", Source: "/", Type: benchpb.TicketEventType},
				Data:       payload,
			})
			return err
		})
	}},
}

// BenchmarkBrokerConsume times a consumer from the first event of a backlog to the last.
func BenchmarkBrokerConsume(b *testing.B) {
	eachBroker(b, func(b *testing.B, name string, fresh func(*testing.B) benchTopic) {
		for _, impl := range consumeFuncs {
			b.Run(name+"/"+impl.name, func(b *testing.B) {
				topic := fresh(b)
				for left := b.N + 1; left > 0; left -= 1000 {
					tt.Check(b, benchpb.SendTicket(b.Context(), topic, newTickets(min(left, 1000))...))
				}
				b.ReportAllocs()
				var count atomic.Int64
				first, timing, last := make(chan struct{}), make(chan struct{}), make(chan struct{})
				consumer := tt.Background(b, func(ctx context.Context) error {
					return impl.run(ctx, b, topic, func() {
						switch count.Add(1) {
						case 1:
							close(first)
						case int64(b.N + 1):
							close(last)
						}
						<-timing
					})
				})
				await(b, consumer, first)
				b.ResetTimer()
				close(timing)
				await(b, consumer, last)
				b.StopTimer()
				_ = consumer.End()
			})
		}
	})
}

func await(b *testing.B, consumer *tt.Running, signal <-chan struct{}) {
	select {
	case <-signal:
	case <-time.After(tt.Patience):
		b.Fatal("events are missing, and the consumer ended with: ", consumer.End())
	}
}
