package cekafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

const (
	maxBytesConfig = "max.message.bytes"
	// letterHeadroom is what a dead letter's own headers can take.
	letterHeadroom = 8 << 10
)

// letterStore is where one group's dead letters of one topic are kept.
type letterStore struct {
	client               *kgo.Client
	source, dead, resent string
}

func newLetterStore(client *kgo.Client, cfg ConsumerConfig) (*letterStore, error) {
	if err := checkClient(client, cfg.Topic); err != nil {
		return nil, err
	}
	dead, resent, err := cfg.letterTopics()
	return &letterStore{client: client, source: cfg.Topic, dead: dead, resent: resent}, err
}

// create makes the topics that are missing, and checks the others.
func (s *letterStore) create(ctx context.Context) error {
	source, err := describe(ctx, s.client, s.source)
	if err != nil {
		return err
	}
	sourceLimit, _ := strconv.Atoi(source[maxBytesConfig])
	for _, topic := range []string{s.dead, s.resent} {
		config, err := describe(ctx, s.client, topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			err = s.createTopic(ctx, topic, sourceLimit)
		} else if err == nil {
			err = checkLetterTopic(topic, config, sourceLimit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// describe returns a topic's configuration.
func describe(ctx context.Context, client *kgo.Client, topic string) (map[string]string, error) {
	configs, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, topic)
	var described kadm.ResourceConfig
	if err == nil {
		described, err = configs.On(topic, func(c *kadm.ResourceConfig) error { return c.Err })
	}
	if err != nil {
		return nil, fmt.Errorf("topic %q: %w", topic, err)
	}
	config := map[string]string{}
	for _, entry := range described.Configs {
		config[entry.Key] = entry.MaybeValue()
	}
	return config, nil
}

func (s *letterStore) createTopic(ctx context.Context, topic string, sourceLimit int) error {
	// One partition keeps the letters in order. The size leaves room for an
	// original that was compressed better than its letter is.
	const partitions, defaultReplication = 1, -1
	_, err := kadm.NewClient(s.client).CreateTopic(ctx, partitions, defaultReplication, map[string]*string{
		"cleanup.policy":  new("delete"),
		"retention.ms":    new("-1"),
		"retention.bytes": new("-1"),
		maxBytesConfig:    new(strconv.Itoa(min(max(2*sourceLimit, 8<<20), 1<<30))),
	}, topic)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("creating the dead-letter topic %q (you can create it yourself): %w", topic, err)
	}
	return nil
}

func checkLetterTopic(topic string, config map[string]string, sourceLimit int) error {
	if policy := config["cleanup.policy"]; policy != "" && policy != "delete" {
		return fmt.Errorf("dead-letter topic %q has cleanup.policy=%s, which would drop letters that share a key; set it to delete", topic, policy)
	}
	needed := min(sourceLimit+letterHeadroom, 1<<30)
	if limit, err := strconv.Atoi(config[maxBytesConfig]); err == nil && limit < needed {
		return fmt.Errorf("dead-letter topic %q has %s=%d, too little for the largest event; set it to %d or more", topic, maxBytesConfig, limit, needed)
	}
	return nil
}

func (s *letterStore) store(ctx context.Context, letter cedelivery.DeadLetter) error {
	r := &kgo.Record{Topic: s.dead, Key: letter.Key, Value: letter.Body}
	for _, h := range delivery.LetterHeaders(letter) {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Name, Value: []byte(h.Value)})
	}
	err := produce(ctx, s.client, []*kgo.Record{r}, false)[0]
	if err == nil {
		return nil
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID) {
		// It was deleted. The client has to forget it to take to a new one of that name.
		s.client.PurgeTopicsFromProducing(s.dead)
		err = errors.Join(err, s.create(ctx))
	}
	return fmt.Errorf("topic %q: %w", s.dead, err)
}
