package cekafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	describeTimeout = 4 * time.Second
	// troubleLasts is how long a failure to fetch or to join counts. The client
	// does not say when it recovers, but tries again, and fails again, within that time.
	troubleLasts = 6 * time.Second
	// pingsUntilDeleted allows for a broker that has just started and does not know every topic yet.
	pingsUntilDeleted = 3
)

type trouble struct {
	err  error
	time time.Time
}

// topicWatch is what one ping remembers for the next.
type topicWatch struct {
	pingsWithMissingTopic int
	sourcePartitions      int
}

// ping checks that the member can do its work, and that its topics are still those that it joined with.
func (m *member) ping(ctx context.Context) error {
	describeCtx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	topics, err := describeTopics(describeCtx, m.groupClient, m.topics.all()...)
	if err != nil {
		// The client retries a request until it times out. Ping does not, so its error has the cause.
		return cmp.Or(m.groupClient.Ping(ctx), err)
	}
	if err := m.checkTopicsExist(topics); err != nil {
		return err
	}
	// By itself, the client takes up to five minutes to notice new partitions.
	if count := len(topics[m.topics.source].Partitions); count != m.watch.sourcePartitions {
		m.watch.sourcePartitions = count
		m.groupClient.ForceMetadataRefresh()
	}
	for name, topic := range topics {
		for _, p := range topic.Partitions {
			if p.Leader < 0 && m.partition(partitionID{name, p.Partition}) != nil {
				return fmt.Errorf("partition %d of topic %q has no leader", p.Partition, name)
			}
		}
	}
	if last := m.fetchTrouble.Load(); last != nil && time.Since(last.time) < troubleLasts {
		return last.err
	}
	return nil
}

// checkTopicsExist marks the member as outdated if one of its topics is gone.
func (m *member) checkTopicsExist(topics map[string]kmsg.MetadataResponseTopic) error {
	var missing error
	for name, topic := range topics {
		if topic.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			missing = cmp.Or(missing, topicError(name, errNoTopic))
		} else if topic.ErrorCode == 0 && topic.TopicID != m.logs[name].id {
			m.outdated(fmt.Errorf("topic %q was deleted and made again", name))
		}
	}
	if missing == nil {
		m.watch.pingsWithMissingTopic = 0
	} else if m.watch.pingsWithMissingTopic++; m.watch.pingsWithMissingTopic >= pingsUntilDeleted {
		m.outdated(missing)
	}
	return missing
}
