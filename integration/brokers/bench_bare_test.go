package brokers

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// bareHeaders yields the attributes of a ticket.
func bareHeaders(e *runtime.Event, prefix string, set func(name, value string)) {
	set(prefix+"specversion", "1.0")
	set(prefix+"id", e.ID)
	set(prefix+"source", e.Source)
	set(prefix+"type", e.Type)
	set(prefix+"subject", e.Subject)
	set(prefix+"time", e.Time.Format(time.RFC3339Nano))
	set(prefix+"partitionkey", e.PartitionKey())
}

func (n *natsStream) bareSend(ctx context.Context, events []*runtime.Event) error {
	var futures []jetstream.PubAckFuture
	for _, e := range events {
		msg := &nats.Msg{Subject: n.name + "." + e.Type, Data: e.Data, Header: nats.Header{}}
		bareHeaders(e, "ce-", msg.Header.Set)
		msg.Header.Set("ce-datacontenttype", e.DataContentType)
		msg.Header.Set(jetstream.MsgIDHeader, e.ID)
		if len(events) == 1 {
			_, err := n.js.PublishMsg(ctx, msg)
			return err
		}
		future, err := n.js.PublishMsgAsync(msg)
		if err != nil {
			return err
		}
		futures = append(futures, future)
	}
	for _, future := range futures {
		select {
		case <-future.Ok():
		case err := <-future.Err():
			return err
		}
	}
	return nil
}

func (n *natsStream) bareConsume(ctx context.Context, handle func([]byte) error) error {
	durable, err := n.js.CreateConsumer(ctx, n.name, jetstream.ConsumerConfig{Durable: tt.Billing, MaxAckPending: -1})
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	consuming, err := durable.Consume(func(msg jetstream.Msg) {
		if err := errors.Join(handle(msg.Data()), msg.Ack()); err != nil {
			fail(err)
		}
	})
	if err != nil {
		return err
	}
	defer consuming.Stop()
	<-ctx.Done()
	return context.Cause(ctx)
}

func (k *kafkaTopic) bareSend(ctx context.Context, events []*runtime.Event) error {
	records := make([]*kgo.Record, len(events))
	for i, e := range events {
		r := &kgo.Record{Topic: k.name, Key: []byte(e.PartitionKey()), Value: e.Data, Headers: make([]kgo.RecordHeader, 0, 8)}
		set := func(name, value string) {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
		bareHeaders(e, "ce_", set)
		set("content-type", e.DataContentType)
		records[i] = r
	}
	return k.client.ProduceSync(ctx, records...).FirstErr()
}

func (k *kafkaTopic) bareConsume(ctx context.Context, handle func([]byte) error) error {
	client, err := kafkatest.NewClient(k.address, kgo.ConsumerGroup(tt.UniqueName()), kgo.ConsumeTopics(k.name), kgo.AutoCommitInterval(time.Second))
	if err != nil {
		return err
	}
	defer client.Close()
	for err == nil {
		fetches := client.PollFetches(ctx)
		err = fetches.Err()
		fetches.EachRecord(func(r *kgo.Record) { err = errors.Join(err, handle(r.Value)) })
	}
	return err
}
