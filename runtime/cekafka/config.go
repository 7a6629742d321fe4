package cekafka

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// ConsumerConfig names a consumer. Only Topic and Group are required.
type ConsumerConfig struct {
	// Topic is the topic to read, which has to exist.
	Topic string
	// Group is the consumer group, whose members share the topic's partitions.
	Group string

	// StartAtEnd makes a new group skip the events that the topic has when the
	// group first runs. It has no effect on a group that has run before, and
	// partitions that are added later are read from their beginning.
	StartAtEnd bool

	// DeadLetterPrefix begins the names of the group's own three topics, which hold
	// its dead letters, its resent letters and its state. The names go on with
	// Topic and Group. The default is "deadletter". Missing topics are created so
	// that nothing in them expires.
	DeadLetterPrefix string

	// Policy sets concurrency, retries and timeouts.
	Policy cedelivery.Policy
}

var (
	topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)
	// Kafka takes '.' and '_' for the same character when it compares topic names.
	notPlain = regexp.MustCompile(`[^a-zA-Z0-9-]`)
)

// topicNames are the topics that one consumer works with.
type topicNames struct{ source, dead, resent, state string }

func (n topicNames) all() []string { return []string{n.source, n.dead, n.resent, n.state} }

// topicNames derives the names of the consumer's own topics. No two pairs of
// topic and group share them.
func (cfg ConsumerConfig) topicNames() (topicNames, error) {
	prefix := cmp.Or(cfg.DeadLetterPrefix, "deadletter")
	if cfg.Group == "" {
		return topicNames{}, errors.New("ConsumerConfig.Group is empty")
	}
	if !topicName.MatchString(prefix) {
		return topicNames{}, fmt.Errorf("ConsumerConfig.DeadLetterPrefix %q cannot begin a topic name", prefix)
	}
	const maxBase = 220
	base := prefix + "." + cfg.Topic + "." + notPlain.ReplaceAllString(cfg.Group, "-")
	if notPlain.MatchString(cfg.Group) || len(base) > maxBase {
		sum := sha256.Sum256([]byte(cfg.Topic + " " + cfg.Group))
		base = fmt.Sprintf("%.*s-%x", maxBase, base, sum[:6])
	}
	return topicNames{source: cfg.Topic, dead: base + ".dead", resent: base + ".resent", state: base + ".state"}, nil
}
