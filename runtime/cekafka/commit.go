package cekafka

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// defaultMetadataLimit is a broker's default for offset.metadata.max.bytes.
const defaultMetadataLimit = 4096

// storedProgress is what the broker has of a partition, from its current owner.
type storedProgress struct {
	// committed is true if the last checkpoint was stored in full.
	committed     bool
	interruptions int
	// handled is the last note on a partition of the resent topic.
	handled spans
	// snapshot is nil until the progress first outgrows a commit's metadata.
	snapshot   *checkpoint
	snapshotAt int64
}

// partitionCommit is one partition's part of a commit request.
type partitionCommit struct {
	at       kgo.EpochOffset
	metadata string
}

// commit stores the progress of every partition that has changed.
func (m *member) commit(ctx context.Context) error {
	m.commitMu.Lock()
	defer m.commitMu.Unlock()
	for {
		err := m.tryCommit(ctx)
		if !errors.Is(err, kerr.OffsetMetadataTooLarge) || m.metadataLimit == 0 {
			return err
		}
		m.metadataLimit /= 2 // This broker has a lower limit than the default.
	}
}

func (m *member) tryCommit(ctx context.Context) error {
	// Trouble with the state topic must not keep the offsets from being committed.
	stateCtx, cancel := context.WithTimeout(ctx, requestTimeout/2)
	defer cancel()
	var stateErr error
	var changed []*partition
	commits := map[partitionID]partitionCommit{}
	for _, p := range m.owned() {
		interruptions := p.interruptions()
		c, ok := p.checkpoint(!p.stored.committed || interruptions != p.stored.interruptions)
		if !ok {
			continue
		}
		c.Interruptions = interruptions
		metadata, err := m.fitMetadata(stateCtx, p, c)
		if p.topic == m.topics.resent {
			err = cmp.Or(err, m.noteHandled(stateCtx, p, c.progress))
		}
		p.stored.committed, p.stored.interruptions = err == nil, interruptions
		commits[p.partitionID] = partitionCommit{c.at, metadata}
		changed, stateErr = append(changed, p), cmp.Or(stateErr, err)
	}
	if len(commits) == 0 {
		return nil
	}
	if err := m.sendCommit(ctx, commits); err != nil {
		for _, p := range changed {
			p.stored.committed = false
		}
		return err
	}
	return stateErr
}

// fitMetadata returns metadata for c that the broker takes. A larger progress goes
// to the state topic as a snapshot, and later commits list what has changed since.
// With an error, the metadata has what could be stored without that topic.
func (m *member) fitMetadata(ctx context.Context, p *partition, c checkpoint) (string, error) {
	if whole := c.metadata(); len(whole) <= m.metadataLimit {
		return whole, nil
	}
	last := p.stored.snapshot
	if last != nil && last.rewinds == c.rewinds {
		if changes := c.since(last.progress, p.stored.snapshotAt).metadata(); len(changes) <= m.metadataLimit {
			return changes, nil
		}
	}
	least := progress{Offset: c.Offset, Epoch: c.Epoch, Interruptions: c.Interruptions, Snapshot: new(p.stored.snapshotAt)}
	if len(least.metadata()) > m.metadataLimit {
		return "", nil // This broker keeps next to no metadata.
	}
	r := snapshotRecord(m.logs[m.topics.state], p.partitionID, c.progress)
	err := produceOne(ctx, m.groupClient, r)
	if err == nil {
		p.stored.snapshot, p.stored.snapshotAt, least.Snapshot = &c, r.Offset, new(r.Offset)
	} else if last == nil || last.rewinds != c.rewinds {
		least.Snapshot = nil
	}
	return least.metadata(), err
}

// noteHandled stores which resent letters are acknowledged. Kafka forgets the
// offsets of an idle group, and they would otherwise all be handled again.
func (m *member) noteHandled(ctx context.Context, p *partition, now progress) error {
	handled := spans{}.add(0, now.Offset).union(now.Acknowledged)
	if slices.Equal(handled, p.stored.handled) {
		return nil
	}
	n := note{key: handledKeyOf(p.number), TopicID: m.logs[p.topic].id.String(), Offsets: map[int32]spans{p.number: handled}, Epoch: now.Epoch}
	if err := produceOne(ctx, m.groupClient, n.record(m.topics.state)); err != nil {
		return err
	}
	p.stored.handled = handled
	return nil
}

func (m *member) sendCommit(ctx context.Context, commits map[partitionID]partitionCommit) (err error) {
	offsets := map[string]map[int32]kgo.EpochOffset{}
	for id, c := range commits {
		if offsets[id.topic] == nil {
			offsets[id.topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[id.topic][id.number] = c.at
	}
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, topic := range request.Topics {
			for i, p := range topic.Partitions {
				topic.Partitions[i].Metadata = new(commits[partitionID{topic.Topic, p.Partition}].metadata)
			}
		}
		return nil
	})
	m.groupClient.CommitOffsetsSync(ctx, offsets,
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, requestErr error) {
			if err = requestErr; err != nil {
				return
			}
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
				}
			}
		})
	return err
}
