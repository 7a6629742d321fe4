package cekafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// member is one membership of the consumer group, with the partitions that it owns.
type member struct {
	*transport
	feed        *cedelivery.Feed
	groupClient *kgo.Client

	// logs are the consumer's topics as they were when the member joined, and
	// current ends, with the reason, when one of them no longer exists.
	logs     map[string]topicLog
	current  context.Context
	outdated context.CancelCauseFunc

	fetchTrouble atomic.Pointer[trouble]
	// Only ping uses these.
	deletions        deletionWatch
	sourcePartitions int

	// commitMu keeps commits in order, and none outlasts a partition's revocation.
	// It is taken before mu.
	commitMu      sync.Mutex
	metadataLimit int

	mu         sync.Mutex
	partitions map[partitionID]*partition
	// deadline is when handler calls stop starting, unless a heartbeat gets through.
	deadline time.Time
}

// join prepares the consumer's topics, and begins to join the group.
func (t *transport) join(ctx context.Context, feed *cedelivery.Feed) (*member, error) {
	logs, err := t.prepareTopics(ctx, feed)
	if err != nil {
		return nil, err
	}
	m := &member{transport: t, feed: feed, logs: logs, metadataLimit: defaultMetadataLimit, partitions: map[partitionID]*partition{}}
	m.deletions.logs = logs
	m.current, m.outdated = context.WithCancelCause(context.Background())

	// The callbacks can begin before the client is returned, and wait for this lock.
	m.mu.Lock()
	defer m.mu.Unlock()
	m.groupClient, err = deriveClient(t.client,
		kgo.ConsumerGroup(t.group),
		kgo.ConsumeTopics(t.topics.source, t.topics.resent),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsAssigned(m.assigned),
		kgo.OnOffsetsFetched(m.claim),
		kgo.AdjustFetchOffsetsFn(m.startOffsets),
		kgo.OnPartitionsRevoked(m.revoked),
		kgo.OnPartitionsLost(m.lost),
		kgo.WithHooks(heartbeatHook{m}),
	)
	return m, err
}

func (t *transport) prepareTopics(ctx context.Context, feed *cedelivery.Feed) (map[string]topicLog, error) {
	if err := t.createMissingTopics(ctx, t.topics.state, t.topics.resent, t.topics.dead); err != nil {
		return nil, err
	}
	logs, err := t.describeLogs(ctx, t.topics.all()...)
	if err != nil {
		return nil, err
	}
	if err := t.checkTopics(ctx, feed.Policy().Logger); err != nil {
		return nil, err
	}
	return logs, t.noteStart(ctx, logs[t.topics.source])
}

func (t *transport) describeLogs(ctx context.Context, names ...string) (logs map[string]topicLog, err error) {
	logs = map[string]topicLog{}
	for _, name := range names {
		if logs[name], err = describeLog(ctx, t.client, name); err != nil {
			return nil, err
		}
	}
	return logs, nil
}

// assigned ends every rebalance. It gets the partitions that are new to this member.
func (m *member) assigned(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	m.fetchTrouble.Store(nil)
	m.feed.StandBy(len(added) == 0 && len(m.owned()) == 0)
}

// claim takes over new partitions, with what their previous owners stored.
func (m *member) claim(ctx context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	state, err := m.readState(ctx)
	if err != nil {
		return err
	}
	for _, topic := range response.Groups[0].Topics {
		log, err := m.logForClaim(ctx, topic)
		if err != nil {
			return err
		}
		for _, fetched := range topic.Partitions {
			if fetched.ErrorCode != 0 {
				continue // The client reports this one, and does not read it.
			}
			stored := commit{offset: fetched.Offset}
			if fetched.Metadata != nil {
				stored.metadata = *fetched.Metadata
			}
			inherited, err := state.progress(ctx, m.topics, log, fetched.Partition, stored)
			if err != nil {
				return err
			}
			m.add(partitionID{topic.Topic, fetched.Partition}, inherited, fetched.LeaderEpoch)
		}
	}
	return nil
}

// logForClaim describes a topic again if one of its partitions has no commit, and so starts where the log does.
func (m *member) logForClaim(ctx context.Context, topic kmsg.OffsetFetchResponseGroupTopic) (topicLog, error) {
	if slices.ContainsFunc(topic.Partitions, func(p kmsg.OffsetFetchResponseGroupTopicPartition) bool { return p.Offset < 0 }) {
		return describeLog(ctx, m.client, topic.Topic)
	}
	return m.logs[topic.Topic], nil
}

func (m *member) add(id partitionID, inherited progress, leaderEpoch int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.partitions[id] != nil {
		return // A rebalance interrupted the first attempt to claim it.
	}
	m.partitions[id] = &partition{
		partitionID: id,
		member:      m,
		claim:       m.feed.Claim(inherited.Interruptions),
		next:        kgo.EpochOffset{Epoch: leaderEpoch, Offset: inherited.Offset},
		inherited:   inherited,
	}
	m.partitions[id].claim.SetDeadline(m.deadline)
}

// startOffsets tells the client where to read the partitions that have no commit.
func (m *member) startOffsets(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for _, p := range m.owned() {
		if offset, isNew := offsets[p.topic][p.number]; isNew && offset.EpochOffset().Offset < 0 {
			offsets[p.topic][p.number] = kgo.NewOffset().At(p.inherited.Offset)
		}
	}
	return offsets, nil
}

// revoked lets the running handlers of some partitions finish, and commits, so
// that the next owner neither repeats nor overtakes them. It gives up well before
// the group would expel this member.
func (m *member) revoked(ctx context.Context, client *kgo.Client, numbers map[string][]int32) {
	partitions := m.ownedAmong(numbers)
	if len(partitions) == 0 {
		return
	}
	m.stopHandling(min(m.feed.Policy().DrainTimeout, client.OptValue(kgo.RebalanceTimeout).(time.Duration)/2), partitions)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := m.handOver(ctx, partitions); err != nil {
		m.feed.Policy().Logger.WarnContext(ctx, "cannot commit partitions that move to another member, so some events may be handled again",
			"error", err)
	}
}

// lost cancels handlers at once, as their partitions may have another owner already.
func (m *member) lost(_ context.Context, _ *kgo.Client, numbers map[string][]int32) {
	partitions := m.ownedAmong(numbers)
	m.stopHandling(0, partitions)
	m.forget(partitions)
}

// stopHandling takes the events of some partitions away from the consumer.
func (m *member) stopHandling(timeout time.Duration, partitions []*partition) {
	claims := make([]*cedelivery.Partition, len(partitions))
	for i, p := range partitions {
		claims[i] = p.claim
	}
	if m.feed.Revoke(timeout, claims...) != nil {
		m.feed.Policy().Logger.Warn("cancelled handlers whose partitions this member no longer owns")
	}
}

// handOver makes the last commit for partitions whose handlers have stopped.
func (m *member) handOver(ctx context.Context, partitions []*partition) error {
	defer m.forget(partitions)
	for _, p := range partitions {
		p.release()
	}
	return retryBriefly(ctx, isRebalancing, func() error { return m.commit(ctx) })
}

func (m *member) forget(partitions []*partition) {
	m.commitMu.Lock()
	defer m.commitMu.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range partitions {
		delete(m.partitions, p.partitionID)
	}
}

// leave commits, leaves the group and closes the client. All handlers have stopped.
func (m *member) leave(ctx context.Context) error {
	defer m.groupClient.Close()
	m.outdated(nil)
	var commitErr, leaveErr error
	if err := m.handOver(ctx, m.owned()); err != nil {
		commitErr = fmt.Errorf("the last commit failed, so some events may be handled again: %w", err)
	}
	if err := m.groupClient.LeaveGroupContext(ctx); err != nil {
		leaveErr = fmt.Errorf("cannot leave the group, so the partitions move only when the session times out: %w", err)
	}
	return errors.Join(commitErr, leaveErr)
}

func (m *member) owned() []*partition {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.partitions))
}

func (m *member) ownedAmong(numbers map[string][]int32) []*partition {
	return slices.DeleteFunc(m.owned(), func(p *partition) bool { return !slices.Contains(numbers[p.topic], p.number) })
}

// partition returns nil if the member does not own that partition.
func (m *member) partition(id partitionID) *partition {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.partitions[id]
}
