package cekafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// requestTimeout limits a request that has no deadline from its caller.
const requestTimeout = 10 * time.Second

// checkTopic refuses arguments with which no request can be made.
func checkTopic(client *kgo.Client, topic string) error {
	if client == nil {
		return errors.New("the client is nil")
	}
	if !topicName.MatchString(topic) {
		return fmt.Errorf("%q is no topic name, which has 1 to 249 letters, digits, dots, hyphens and underscores", topic)
	}
	return nil
}

// checkClient refuses a client with which the guarantees would not hold.
func checkClient(client *kgo.Client, topic string) error {
	if err := checkTopic(client, topic); err != nil {
		return err
	}
	value := client.OptValue
	partitioner := value(kgo.RecordPartitioner).(kgo.Partitioner).ForTopic(topic)
	ignoresKeys := !partitioner.RequiresConsistency(&kgo.Record{Key: []byte("key")})
	consumes := value(kgo.ConsumerGroup) != "" || value(kgo.ShareGroup) != "" ||
		len(value(kgo.ConsumeTopics).([]string)) > 0 ||
		len(value(kgo.ConsumePartitions).(map[string]map[int32]kgo.Offset)) > 0
	for _, option := range []struct {
		set          bool
		name, effect string
	}{
		// The client itself refuses weaker acks unless idempotency is off.
		{value(kgo.DisableIdempotentWrite) == true, "DisableIdempotentWrite", "can lose, repeat and reorder records"},
		{value(kgo.TransactionalID) != "", "TransactionalID", "would report events as sent before they are committed"},
		{value(kgo.ManualFlushing) == true, "ManualFlushing", "would hold records back"},
		{value(kgo.DefaultProduceTopicAlways) == true, "DefaultProduceTopicAlways", "would send records to another topic"},
		{ignoresKeys, "RecordPartitioner", "would spread one key over several partitions"},
		{consumes, "ConsumerGroup, ShareGroup, ConsumeTopics or ConsumePartitions", "would take records that nobody handles"},
	} {
		if option.set {
			return fmt.Errorf("the client has the option kgo.%s, which %s; use a client without it", option.name, option.effect)
		}
	}
	return nil
}

// deriveClient returns a new client that reaches the cluster as the user's does.
// It is for consuming, and for writing to a consumer's own topics.
func deriveClient(client *kgo.Client, opts ...kgo.Opt) (*kgo.Client, error) {
	const maxRequestBytes = 100 << 20 // A broker's default.
	// A partition that is ready while a fetch waits at the broker is only read after
	// that fetch. With the library's 5 s, each restart or rebalance would stall that long.
	defaults := []kgo.Opt{kgo.FetchMaxWait(500 * time.Millisecond)}
	return kgo.NewClient(slices.Concat(defaults, optionsWithSharedHooks(client), []kgo.Opt{
		kgo.WithContext(context.Background()), // The last commit comes after the user's context ends.
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // So that a position gets past a transaction's marker.
		kgo.FetchMaxBytes(4 << 20),

		// A record can be far larger than the compressed batch that it came in.
		kgo.BrokerMaxWriteBytes(maxRequestBytes),
		kgo.ProducerBatchMaxBytes(maxRequestBytes - 1<<20),
		kgo.MaxBufferedBytes(0),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
	}, opts)...)
}
