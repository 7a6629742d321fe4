package cekafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	maxBytesSetting  = "max.message.bytes"
	cleanupSetting   = "cleanup.policy"
	minInSyncSetting = "min.insync.replicas"

	// letterHeadroom is what a dead letter's own headers can take.
	letterHeadroom  = 8 << 10
	largestMaxBytes = 1 << 30
)

// topicSettings is a topic's configuration. It is empty if the cluster would not say.
type topicSettings map[string]kadm.Config

func (s topicSettings) text(name string) string { return new(s[name]).MaybeValue() }

// maxBytes returns the size limit for a batch, or 0.
func (s topicSettings) maxBytes() int {
	limit, _ := strconv.Atoi(s.text(maxBytesSetting))
	return limit
}

// isSetOnTopic reports whether a setting is the topic's own, and not the broker's default.
func (s topicSettings) isSetOnTopic(name string) bool {
	return s[name].Source == kmsg.ConfigSourceDynamicTopicConfig
}

// describeSettings returns what it can, since some Kafka-compatible services have no DescribeConfigs.
func (t *transport) describeSettings(ctx context.Context, topics ...string) (map[string]topicSettings, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout/2)
	defer cancel()
	described, err := kadm.NewClient(t.client).DescribeTopicConfigs(ctx, topics...)
	settings := map[string]topicSettings{}
	for _, topic := range described {
		err = errors.Join(err, topicError(topic.Name, topic.Err))
		settings[topic.Name] = topicSettings{}
		for _, entry := range topic.Configs {
			settings[topic.Name][entry.Key] = entry
		}
	}
	return settings, err
}

// createMissingTopics makes those of the named topics that do not exist. They
// are among the consumer's own three.
func (t *transport) createMissingTopics(ctx context.Context, names ...string) error {
	described, err := describeTopics(ctx, t.client, names...)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return described[name].ErrorCode != kerr.UnknownTopicOrPartition.Code
	})
	if len(missing) == 0 {
		return nil
	}
	source, err := describeLog(ctx, t.client, t.topics.source)
	if err != nil {
		return err
	}
	settings, _ := t.describeSettings(ctx, source.name) // Without them, the defaults apply.
	for _, name := range missing {
		if err := t.createTopic(ctx, name, source, settings[source.name]); err != nil {
			return fmt.Errorf("creating the topic %q (you can create it yourself): %w", name, err)
		}
	}
	// Brokers learn of a new topic a moment after it is created.
	for _, name := range missing {
		log := topicLog{client: t.client, name: name}
		if err := retryBriefly(ctx, kerr.IsRetriable, func() error { return log.refresh(ctx) }); err != nil {
			return topicError(name, err)
		}
	}
	return nil
}

// createTopic makes one of the consumer's own topics, as durable as its source.
func (t *transport) createTopic(ctx context.Context, name string, source topicLog, sourceSettings topicSettings) error {
	// The size leaves room for an original that was compressed better than its letter is.
	maxBytes := min(max(2*sourceSettings.maxBytes(), 8<<20), largestMaxBytes)
	partitions, settings := int32(1), map[string]*string{
		maxBytesSetting:   new(strconv.Itoa(maxBytes)),
		cleanupSetting:    new("delete"),
		"retention.ms":    new("-1"),
		"retention.bytes": new("-1"),
	}
	if name == t.topics.state {
		// Kafka compacts only full segments, so small ones keep the topic small.
		partitions, settings[cleanupSetting], settings["segment.bytes"] = 2, new("compact"), new(strconv.Itoa(maxBytes))
	}
	if sourceSettings.isSetOnTopic(minInSyncSetting) {
		settings[minInSyncSetting] = sourceSettings[minInSyncSetting].Value
	}
	// A partition that is being moved has extra replicas, so the smallest number is the real one.
	replicas := slices.MinFunc(source.partitions, func(a, b partitionLog) int { return cmp.Compare(a.replicas, b.replicas) }).replicas
	if replicas == 0 {
		replicas = -1 // The service does not list replicas, and chooses for itself.
	}
	_, err := kadm.NewClient(t.client).CreateTopic(ctx, partitions, int16(replicas), settings, name)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}

// checkTopics refuses topics that would lose letters or state.
func (t *transport) checkTopics(ctx context.Context, logger *slog.Logger) error {
	settings, err := t.describeSettings(ctx, t.topics.all()...)
	if err != nil && ctx.Err() == nil {
		logger.WarnContext(ctx, "cannot read the settings of the consumer's topics, so they are not checked", "error", err)
	}
	if policy := settings[t.topics.state].text(cleanupSetting); policy != "" && policy != "compact" {
		return fmt.Errorf("state topic %q has %s=%s, which would drop the consumer's state; set it to compact",
			t.topics.state, cleanupSetting, policy)
	}
	for _, topic := range []string{t.topics.dead, t.topics.resent} {
		if err := checkLetterTopic(settings[topic], settings[t.topics.source]); err != nil {
			return fmt.Errorf("dead-letter topic %q %w", topic, err)
		}
	}
	return nil
}

// checkLetterTopic returns an error that reads on from the topic's name.
func checkLetterTopic(settings, source topicSettings) error {
	if policy := settings.text(cleanupSetting); policy != "" && policy != "delete" {
		return fmt.Errorf("has %s=%s, which would drop letters that share a key; set it to delete", cleanupSetting, policy)
	}
	needed := min(source.maxBytes()+letterHeadroom, largestMaxBytes)
	if limit := settings.maxBytes(); limit != 0 && limit < needed {
		return fmt.Errorf("has %s=%d, too little for the largest event; set it to %d or more", maxBytesSetting, limit, needed)
	}
	for _, name := range []string{"retention.ms", "retention.bytes"} {
		if limit := settings.text(name); limit != "" && limit != "-1" && !settings.isSetOnTopic(name) {
			return fmt.Errorf("has the broker's default of %s=%s, so its letters would expire unnoticed; "+
				"set %[1]s on the topic itself, to -1 or to the limit that you want", name, limit)
		}
	}
	return nil
}
