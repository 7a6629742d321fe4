package cekafka

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A consumer's state topic holds what a commit cannot: facts that must outlast
// the group's offsets, that an operator writes while the group is running, or
// that are too large. The topic is compacted, so each key keeps its last value.
//
// Partition 0 has notes, which are few and small and are always read together.
// The last partition has snapshots of a large [progress], each read by its offset.
const (
	// startKey begins the key of a note that says where the group began to read.
	// Members that start together each write one, and the first counts.
	startKey = "start/"
	// removedKey begins the key of a note that lists resent and discarded dead
	// letters. Each has a key of its own, so that two operators cannot undo each other's work.
	removedKey = "removed/"
	// handledKey begins the key of the note that lists the acknowledged records of
	// one partition of the resent topic.
	handledKey = "handled/"
	// snapshotKey begins the key of one partition's snapshot.
	snapshotKey = "snapshot/"
)

// note lists records of one topic that the consumer has no more to do with.
type note struct {
	key string
	// TopicID ties the note to a topic, and not to a later one with the same name.
	TopicID string          `json:"topicId"`
	Offsets map[int32]spans `json:"offsets,omitempty"`
	// Epoch is the [progress.Epoch] of a note on handled records.
	Epoch int32 `json:"epoch,omitempty"`
}

func uniqueKey(prefix string) string { return prefix + rand.Text() }

func handledKeyOf(number int32) string { return fmt.Sprint(handledKey, number) }

func (n note) record(stateTopic string) *kgo.Record {
	return &kgo.Record{Topic: stateTopic, Key: []byte(n.key), Value: toJSON(n)}
}

// groupState is the state topic at one moment.
type groupState struct {
	log   topicLog
	notes map[string]note
	// start is the first start note, or nil if the group has never run.
	start *note
}

func (t *transport) readState(ctx context.Context) (*groupState, error) {
	log, err := describeLogIfExists(ctx, t.client, t.topics.state)
	s := &groupState{log: log, notes: map[string]note{}}
	if err != nil || len(log.partitions) == 0 {
		return s, err
	}
	for r, err := range log.read(ctx, 0, log.partitions[0].span, manyBatches) {
		if err != nil {
			return nil, err
		}
		n := note{key: string(r.Key)}
		isStart := strings.HasPrefix(n.key, startKey)
		switch {
		case r.Value == nil:
			delete(s.notes, n.key)
		case isStart || strings.HasPrefix(n.key, removedKey) || strings.HasPrefix(n.key, handledKey):
			if err := json.Unmarshal(r.Value, &n); err != nil {
				return nil, fmt.Errorf("topic %q: the record at offset %d is damaged: %w", log.name, r.Offset, err)
			}
			if !isStart {
				s.notes[n.key] = n
			} else if s.start == nil {
				s.start = &n
			}
		}
	}
	return s, nil
}

// finished returns the records of a partition that the notes list: those before
// the group's start, the removed dead letters, or the handled resent ones.
func (s *groupState) finished(topics topicNames, log topicLog, number int32) (listed spans) {
	id := log.id.String()
	if log.name == topics.source {
		if s.start != nil && s.start.TopicID == id {
			return s.start.Offsets[number]
		}
		return nil
	}
	prefix := removedKey
	if log.name == topics.resent {
		prefix = handledKey
	}
	for _, n := range s.notes {
		if n.TopicID == id && strings.HasPrefix(n.key, prefix) {
			listed = append(listed, n.Offsets[number]...)
		}
	}
	return listed.union(nil)
}

// commit is a group's stored position in one partition. Its offset is negative if there is none.
type commit struct {
	offset   int64
	metadata string
}

// progress returns all that the group knows about a partition of the source or the resent topic.
func (s *groupState) progress(ctx context.Context, topics topicNames, log topicLog, number int32, c commit) (progress, error) {
	if c.offset < 0 {
		finished, epoch := s.finished(topics, log, number), s.notes[handledKeyOf(number)].Epoch
		var offset int64
		if int(number) < len(log.partitions) {
			offset = log.partitions[number].start
		}
		offset = finished.firstOutside(offset)
		return progress{Offset: offset, Acknowledged: finished.from(offset), Epoch: epoch}, nil
	}
	p := parseProgress(c.offset, c.metadata)
	if p.Snapshot == nil {
		return p, nil
	}
	snapshot, err := s.readSnapshot(ctx, partitionID{log.name, number}, *p.Snapshot)
	return p.onTopOf(snapshot), err
}

func snapshotRecord(stateLog topicLog, id partitionID, p progress) *kgo.Record {
	return &kgo.Record{Topic: stateLog.name, Partition: snapshotPartition(stateLog), Key: []byte(snapshotKeyOf(id)), Value: toJSON(p)}
}

func snapshotPartition(stateLog topicLog) int32 { return int32(len(stateLog.partitions) - 1) }

func snapshotKeyOf(id partitionID) string {
	return fmt.Sprintf("%s%s/%d", snapshotKey, id.topic, id.number)
}

// readSnapshot returns the partition's first snapshot from an offset on, since
// compaction may have replaced the one there with a newer one. If there is none
// the result is empty, and some records are handled again.
func (s *groupState) readSnapshot(ctx context.Context, id partitionID, offset int64) (progress, error) {
	number, key := snapshotPartition(s.log), snapshotKeyOf(id)
	if number < 0 {
		return progress{}, nil
	}
	for r, err := range s.log.read(ctx, number, span{offset, s.log.partitions[number].end}, oneBatch) {
		if err != nil {
			return progress{}, err
		}
		var snapshot progress
		if string(r.Key) == key && json.Unmarshal(r.Value, &snapshot) == nil {
			return snapshot, nil
		}
	}
	return progress{}, nil
}
