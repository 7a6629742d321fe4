package brokers

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

// kafkaServer is kfake or Apache Kafka.
type kafkaServer struct {
	address string
	start   func(testing.TB)
	stop    func()
}

func startKfake(t testing.TB) *kafkaServer {
	dir, port := t.TempDir(), freePort(t)
	s := &kafkaServer{address: "127.0.0.1:" + strconv.Itoa(port)}
	s.start = func(t testing.TB) {
		cluster, err := kfake.NewCluster(kfake.Ports(port), kfake.DataDir(dir), kfake.GroupMinSessionTimeout(time.Second))
		check(t, err)
		s.stop = cluster.Close
	}
	s.start(t)
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *kafkaServer) restart(t *testing.T) {
	s.stop()
	s.start(t)
}

// connectKafka returns a client that notices changes sooner than the default one.
func connectKafka(address string, opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(address),
		kgo.HeartbeatInterval(200 * time.Millisecond),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.FetchMaxWait(500 * time.Millisecond),
	}, opts...)...)
}

type kafkaTopic struct {
	*cekafka.Sender
	client        *kgo.Client
	admin         *kadm.Client
	address, name string
	consumerOpts  []kgo.Opt
}

func (s *kafkaServer) connect(t testing.TB, opts ...kgo.Opt) *kgo.Client {
	client, err := connectKafka(s.address, opts...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func (s *kafkaServer) newTopic(t testing.TB) topic { return s.newPartitions(t, 4, nil) }

func (s *kafkaServer) newPartitions(t testing.TB, partitions int32, config map[string]*string) *kafkaTopic {
	k := &kafkaTopic{client: s.connect(t), address: s.address, name: uniqueName()}
	k.admin = kadm.NewClient(k.client)
	_, err := k.admin.CreateTopic(t.Context(), partitions, 1, config, k.name)
	check(t, err)
	eventually(t, "the topic has its leaders", func() bool {
		ends, err := k.admin.ListEndOffsets(t.Context(), k.name)
		return err == nil && ends.Error() == nil && len(ends[k.name]) == int(partitions)
	})
	k.Sender, err = cekafka.NewSender(k.client, k.name)
	check(t, err)
	return k
}

// config gives each test's consumers groups of their own.
func (k *kafkaTopic) config(name string) cekafka.ConsumerConfig {
	return cekafka.ConsumerConfig{Topic: k.name, Group: name + "-" + k.name}
}

func (k *kafkaTopic) deadTopic(name string) string {
	return "deadletter." + k.name + "." + k.config(name).Group + ".dead"
}

func (k *kafkaTopic) consume(ctx context.Context, name string, h runtime.Handler, policy cedelivery.Policy) error {
	client, err := connectKafka(k.address, k.consumerOpts...)
	if err != nil {
		return err
	}
	defer client.Close()
	cfg := k.config(name)
	cfg.Policy = policy
	return cekafka.Consume(ctx, client, h, cfg)
}

func (k *kafkaTopic) deadLetters(ctx context.Context, name string) iter.Seq2[cedelivery.DeadLetter, error] {
	return cekafka.DeadLetters(ctx, k.client, k.config(name))
}

func (k *kafkaTopic) resend(ctx context.Context, name string) (int, error) {
	return cekafka.Resend(ctx, k.client, k.config(name))
}

func newRecord(topic string, key []byte, headers []cedelivery.Header, body []byte) *kgo.Record {
	r := &kgo.Record{Topic: topic, Key: key, Value: body}
	for _, h := range headers {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Name, Value: []byte(h.Value)})
	}
	return r
}

func (k *kafkaTopic) sendRaw(t *testing.T, headers []cedelivery.Header, body []byte) {
	client, err := connectKafka(k.address, kgo.ProducerBatchMaxBytes(2<<20))
	check(t, err)
	defer client.Close()
	check(t, client.ProduceSync(t.Context(), newRecord(k.name, []byte("raw"), headers, body)).FirstErr())
}

func (k *kafkaTopic) largestBody() int { return 1<<20 - 128 }

func (k *kafkaTopic) unsettled(name string) (int, error) {
	ends, endErr := k.admin.ListEndOffsets(context.Background(), k.name)
	commits, err := k.admin.FetchOffsets(context.Background(), k.config(name).Group)
	left := 0
	for number, end := range ends[k.name] {
		left += int(end.Offset - max(commits[k.name][number].At, 0))
	}
	return left, errors.Join(endErr, ends.Error(), err)
}

func (k *kafkaTopic) blockLetters(t *testing.T, name string) (mend func()) {
	limitTo := func(maxBytes string) {
		_, err := k.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: &maxBytes}}, k.deadTopic(name))
		check(t, err)
		eventually(t, "the limit applies", func() bool { return k.topicConfig(t, k.deadTopic(name))["max.message.bytes"] == maxBytes })
	}
	limitTo("64")
	return func() { limitTo("8388608") }
}

func (k *kafkaTopic) topicConfig(t *testing.T, topic string) map[string]string {
	described, err := k.admin.DescribeTopicConfigs(t.Context(), topic)
	check(t, err)
	config := map[string]string{}
	for _, entry := range described[0].Configs {
		config[entry.Key] = entry.MaybeValue()
	}
	return config
}

func (k *kafkaTopic) child() childOrder { return childOrder{Kafka: k.address, Topic: k.name} }
