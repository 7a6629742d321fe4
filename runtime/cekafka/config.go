package cekafka

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// ConsumerConfig names a consumer. Topic and Group suffice.
type ConsumerConfig struct {
	// Topic is the topic to read, which has to exist.
	Topic string
	// Group is the consumer group, whose members share the topic's partitions. A
	// new group starts from the earliest offset.
	Group string

	// DeadLetterPrefix begins the names of the two topics that hold the group's
	// dead and resent letters, which go on with Topic and Group. The default is
	// "deadletter". Missing topics are created so that nothing in them expires.
	DeadLetterPrefix string

	// Policy sets concurrency, retries and the drain timeout.
	Policy cedelivery.Policy
}

var (
	topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)
	// Kafka takes '.' and '_' for the same character when it compares topic names.
	notPlain = regexp.MustCompile(`[^a-zA-Z0-9-]`)
)

// letterTopics returns the topics for dead and resent letters. No two pairs of
// topic and group share them.
func (cfg ConsumerConfig) letterTopics() (dead, resent string, err error) {
	prefix := cmp.Or(cfg.DeadLetterPrefix, "deadletter")
	if cfg.Group == "" {
		return "", "", errors.New("ConsumerConfig.Group is empty")
	}
	if !topicName.MatchString(prefix) {
		return "", "", fmt.Errorf("ConsumerConfig.DeadLetterPrefix %q cannot begin a topic name", prefix)
	}
	const maxBase = 220
	base := prefix + "." + cfg.Topic + "." + notPlain.ReplaceAllString(cfg.Group, "-")
	if notPlain.MatchString(cfg.Group) || len(base) > maxBase {
		sum := sha256.Sum256([]byte(cfg.Topic + " " + cfg.Group))
		base = fmt.Sprintf("%.*s-%x", maxBase, base, sum[:6])
	}
	return base + ".dead", base + ".resent", nil
}

// checkClient refuses a client with which the guarantees would not hold.
func checkClient(client *kgo.Client, topic string) error {
	if client == nil {
		return errors.New("the client is nil")
	}
	if !topicName.MatchString(topic) {
		return fmt.Errorf("%q is no topic name, which has 1 to 249 letters, digits, dots, hyphens and underscores", topic)
	}
	is := client.OptValue
	partitioner := is(kgo.RecordPartitioner).(kgo.Partitioner).ForTopic(topic)
	for _, option := range []struct {
		set          bool
		name, effect string
	}{
		// The client itself refuses weaker acks unless idempotency is off.
		{is(kgo.DisableIdempotentWrite) == true, "DisableIdempotentWrite", "can lose, repeat and reorder records"},
		{is(kgo.TransactionalID) != "", "TransactionalID", "would report events as sent before they are committed"},
		{is(kgo.ManualFlushing) == true, "ManualFlushing", "would hold records back"},
		{is(kgo.DefaultProduceTopicAlways) == true, "DefaultProduceTopicAlways", "would send records to another topic"},
		{!partitioner.RequiresConsistency(&kgo.Record{Key: []byte("key")}), "RecordPartitioner", "would spread one key over several partitions"},
		{
			is(kgo.ConsumerGroup) != "" || is(kgo.ShareGroup) != "" || len(is(kgo.ConsumeTopics).([]string)) > 0 ||
				len(is(kgo.ConsumePartitions).(map[string]map[int32]kgo.Offset)) > 0,
			"ConsumerGroup, ShareGroup, ConsumeTopics or ConsumePartitions", "would take records that nobody handles",
		},
	} {
		if option.set {
			return fmt.Errorf("the client has the option kgo.%s, which %s; use a client without it", option.name, option.effect)
		}
	}
	return nil
}

// derive returns a new client for reading, and for writing dead letters, that
// reaches the cluster as the user's does.
func derive(client *kgo.Client, opts ...kgo.Opt) (*kgo.Client, error) {
	const maxRequestBytes = 100 << 20 // A broker's default.
	return kgo.NewClient(slices.Concat(client.Opts(), []kgo.Opt{
		kgo.WithContext(context.Background()), // The last commit comes after the user's context ends.
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // So that a position gets past a transaction's marker.
		kgo.FetchMaxBytes(4 << 20),

		// A record can be far larger than the compressed batch that it came in.
		kgo.BrokerMaxWriteBytes(maxRequestBytes),
		kgo.ProducerBatchMaxBytes(maxRequestBytes - 1<<20),
		kgo.ProducerBatchCompression(kgo.ZstdCompression(), kgo.GzipCompression()),
		kgo.MaxBufferedBytes(0),
		kgo.ProducerLinger(0),
	}, opts)...)
}
