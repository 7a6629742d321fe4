package kafka

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

func TestMain(m *testing.M) {
	tt.ChildMain(func(address string, cfg tt.Config) (*cedelivery.Consumer, error) {
		server, name, _ := strings.Cut(address, "/")
		client, err := kafkatest.NewClient(server, kgo.SessionTimeout(2*time.Second))
		if err != nil {
			return nil, err
		}
		return (&topic{client: client, name: name}).NewConsumer(cfg)
	})
	os.Exit(m.Run())
}

// broker implements [tt.Broker].
type broker struct{ *kafkatest.Server }

func (b broker) NewTopic(t *testing.T) tt.Topic { return b.newTopic(t, 4, nil) }
func (b broker) Start(t *testing.T)             { b.Server.Start(t) }
func (b broker) Stop(*testing.T)                { b.Server.Stop() }

// topic implements [tt.RawTopic].
type topic struct {
	*cekafka.Sender
	broker broker
	client *kgo.Client
	admin  *kadm.Client
	name   string
}

// newTopic makes a topic, and a client with the options for its sender and consumers.
func (b broker) newTopic(t *testing.T, partitions int32, settings map[string]string, opts ...kgo.Opt) *topic {
	k := &topic{broker: b, client: b.Connect(t, opts...), admin: kadm.NewClient(b.Connect(t)), name: tt.UniqueName()}
	b.CreateTopic(t, k.name, partitions, settings)
	var err error
	k.Sender, err = cekafka.NewSender(k.client, k.name)
	tt.Check(t, err)
	return k
}

// group gives each test's consumers groups of their own.
func (k *topic) group(consumer string) string { return consumer + "-" + k.name }

// ownTopic names the "dead", "resent" or "state" topic of the consumer [tt.Billing].
func (k *topic) ownTopic(kind string) string {
	return "deadletter." + k.name + "." + k.group(tt.Billing) + "." + kind
}

func (k *topic) NewConsumer(cfg tt.Config) (*cedelivery.Consumer, error) {
	return cekafka.NewConsumer(k.client, cekafka.ConsumerConfig{
		Topic: k.name, Group: k.group(cfg.Name), StartAtEnd: cfg.StartAtEnd, Policy: cfg.Policy,
	})
}

func (k *topic) Address() string { return k.broker.Address + "/" + k.name }

func (k *topic) RefuseDeadLetters(t *testing.T, _ string) (allow func()) {
	k.set(t, k.ownTopic("dead"), "max.message.bytes", "64")
	return func() { k.set(t, k.ownTopic("dead"), "max.message.bytes", "8388608") }
}

func (k *topic) SendRaw(t *testing.T, headers []cedelivery.Header, body []byte) {
	client := k.broker.Connect(t, kgo.ProducerBatchMaxBytes(2<<20))
	tt.Check(t, client.ProduceSync(t.Context(), newRecord(k.name, []byte("raw"), headers, body)).FirstErr())
}

func (k *topic) LargestBody() int { return 1<<20 - 128 }

func newRecord(topic string, key []byte, headers []cedelivery.Header, body []byte) *kgo.Record {
	r := &kgo.Record{Topic: topic, Key: key, Value: body}
	for _, h := range headers {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Name, Value: []byte(h.Value)})
	}
	return r
}

// settings returns the configuration of any topic, which is empty if there is no such topic.
func (k *topic) settings(t *testing.T, name string) map[string]string {
	described, err := k.admin.DescribeTopicConfigs(t.Context(), name)
	tt.Check(t, err)
	settings := map[string]string{}
	for _, entry := range described[0].Configs {
		settings[entry.Key] = entry.MaybeValue()
	}
	return settings
}

func (k *topic) set(t *testing.T, name, setting, value string) {
	_, err := k.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: setting, Value: &value}}, name)
	tt.Check(t, err)
	tt.Eventually(t, "the setting applies", func() bool { return k.settings(t, name)[setting] == value })
}

// committed returns the commit of the consumer [tt.Billing] for partition 0.
func (k *topic) committed(t *testing.T) kadm.Offset {
	commits, _ := k.admin.FetchOffsets(t.Context(), k.group(tt.Billing))
	return commits[k.name][0].Offset
}

// commit stores an offset for the consumer [tt.Billing], which is not running.
func (k *topic) commit(t *testing.T, offset kadm.Offset) {
	offset.LeaderEpoch = -1
	var offsets kadm.Offsets
	offsets.Add(offset)
	tt.Eventually(t, "the offset is committed", func() bool {
		return k.admin.CommitAllOffsets(t.Context(), k.group(tt.Billing), offsets) == nil
	})
}

// expireOffsets does to the consumer [tt.Billing] what Kafka does to a group that is idle for a week.
func (k *topic) expireOffsets(t *testing.T) {
	tt.Eventually(t, "the group is deleted", func() bool {
		_, err := k.admin.DeleteGroup(t.Context(), k.group(tt.Billing))
		return err == nil
	})
}

func (k *topic) addPartitions(t *testing.T, total int) {
	_, err := k.admin.UpdatePartitions(t.Context(), total, k.name)
	tt.Check(t, err)
	tt.Eventually(t, "the partitions have leaders", func() bool {
		ends, err := k.admin.ListEndOffsets(t.Context(), k.name)
		return err == nil && ends.Error() == nil && len(ends[k.name]) == total
	})
}

// deleteTopic waits until the broker has caught up, as until then it still takes records.
func (k *topic) deleteTopic(t *testing.T, name string) {
	before, err := k.admin.ListTopics(t.Context(), name)
	tt.Check(t, err)
	_, err = k.admin.DeleteTopic(t.Context(), name)
	tt.Check(t, err)
	tt.Eventually(t, "the topic is gone", func() bool {
		after, err := k.admin.ListTopics(t.Context(), name)
		return err == nil && after[name].ID != before[name].ID
	})
}

// structuredRecord is an event as another producer writes it, with no partitionkey attribute.
func structuredRecord(topic string, partition int32, number int) *kgo.Record {
	body := fmt.Appendf(nil, `{"specversion":"1.0","id":"%d","source":"/shop","type":"t"}`, number)
	return &kgo.Record{Topic: topic, Partition: partition, Key: []byte("key"), Value: body}
}

func (k *topic) sendToPartition(t *testing.T, partition int32, number int) {
	client := k.broker.Connect(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	tt.Check(t, client.ProduceSync(t.Context(), structuredRecord(k.name, partition, number)).FirstErr())
}

// refuseUnless returns a handler that refuses every event for good, until it is fixed.
func refuseUnless(fixed *atomic.Bool) *tt.Ledger {
	return tt.NewLedger(func(context.Context, *runtime.Event, int) error {
		if fixed.Load() {
			return nil
		}
		return runtime.Permanent(tt.ErrDown)
	})
}

// numbered chooses the dead letters of some events.
func numbered(numbers ...int) func(cedelivery.DeadLetter) bool {
	return func(letter cedelivery.DeadLetter) bool { return slices.Contains(numbers, tt.NumberOf(letter.Event)) }
}

// withNoise gives events payloads that do not compress.
func withNoise(size int, events ...*runtime.Event) []*runtime.Event {
	for _, e := range events {
		e.DataContentType, e.Data = "application/octet-stream", tt.Noise(tt.NumberOf(e), size)
	}
	return events
}

// drain runs the consumer [tt.Billing] until its backlog is down to left.
func drain(t *testing.T, k *topic, h runtime.Handler, left int) *cedelivery.Consumer {
	t.Helper()
	consumer := tt.Start(t, k, tt.Billing, h, tt.Quick)
	consumer.AwaitReady(t)
	tt.AwaitBacklog(t, consumer.Consumer, left)
	consumer.Stop(t)
	return consumer.Consumer
}
