package cekafka

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const (
	describeTimeout = 4 * time.Second
	// troubleLasts is how long a failure to fetch or to join counts. The client
	// does not say when it recovers, but tries again, and fails again, within that time.
	troubleLasts = 6 * time.Second
)

type trouble struct {
	err  error
	time time.Time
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
	if certain, err := m.deletions.check(topics); err != nil {
		if certain {
			m.outdated(err)
		}
		return err
	}
	// By itself, the client takes up to five minutes to notice new partitions.
	if count := len(topics[m.topics.source].Partitions); count != m.sourcePartitions {
		m.sourcePartitions = count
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
