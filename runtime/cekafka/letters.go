package cekafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

var errUnknownConsumer = errors.New("the cluster does not know this consumer: it has never run, or a name is mistyped")

// letterStore implements [cedelivery.DeadLetterStore].
//
// Kafka can delete only the oldest records of a partition. So a letter is removed
// by a note in the state topic, and deleted once all older ones are removed too.
type letterStore struct {
	*transport
	dead  topicLog
	state *groupState
	// removed has the removed letters of each partition.
	removed []spans
	// writer is nil until something is written.
	writer *kgo.Client
	// cannotDelete is set once the cluster has refused DeleteRecords.
	cannotDelete bool
}

func (t *transport) OpenDeadLetters(ctx context.Context) (cedelivery.DeadLetterStore, error) {
	// The state comes first, because its notes are dropped after their letters are deleted.
	state, err := t.readState(ctx)
	if err != nil {
		return nil, err
	}
	dead, err := describeLog(ctx, t.client, t.topics.dead)
	if errors.Is(err, errNoTopic) {
		if state.start == nil {
			return nil, fmt.Errorf("%w (there is no topic %q)", errUnknownConsumer, dead.name)
		}
	} else if err != nil {
		return nil, err
	}
	s := &letterStore{transport: t, dead: dead, state: state}
	for number := range int32(len(dead.partitions)) {
		s.removed = append(s.removed, state.finished(t.topics, dead, number))
	}
	return s, nil
}

// letterID is the letter's offset. If its partition is not 0, that and a colon come first.
func letterID(r *kgo.Record) string {
	if r.Partition == 0 {
		return strconv.FormatInt(r.Offset, 10)
	}
	return fmt.Sprintf("%d:%d", r.Partition, r.Offset)
}

// locate undoes letterID, for a letter that is still there.
func (s *letterStore) locate(id string) (number int32, offset int64, err error) {
	partitionText, offsetText, found := strings.Cut(id, ":")
	if !found {
		partitionText, offsetText = "0", id
	}
	partition, partitionErr := strconv.ParseUint(partitionText, 10, 31)
	offset, offsetErr := strconv.ParseInt(offsetText, 10, 64)
	if partitionErr != nil || offsetErr != nil || int(partition) >= len(s.removed) || s.removed[partition].contains(offset) {
		return 0, 0, cedelivery.ErrNoSuchLetter
	}
	return int32(partition), offset, nil
}

func (s *letterStore) List(ctx context.Context) iter.Seq2[cedelivery.DeadLetter, error] {
	return func(yield func(cedelivery.DeadLetter, error) bool) {
		// New letters all go to partition 0, so any others are older.
		for number, p := range slices.Backward(s.dead.partitions) {
			offsets := span{s.removed[number].firstOutside(p.start), p.end}
			for letter, err := range s.read(ctx, int32(number), offsets, manyBatches) {
				if !yield(letter, err) || err != nil {
					return
				}
			}
		}
	}
}

// read yields the letters within offsets that are not removed.
func (s *letterStore) read(ctx context.Context, number int32, offsets span, fetchBytes int32) iter.Seq2[cedelivery.DeadLetter, error] {
	return func(yield func(cedelivery.DeadLetter, error) bool) {
		for r, err := range s.dead.read(ctx, number, offsets, fetchBytes) {
			if err != nil {
				yield(cedelivery.DeadLetter{}, err)
				return
			}
			if r.Attrs.IsControl() || s.removed[number].contains(r.Offset) {
				continue
			}
			letter := parseLetter(r)
			letter.ID = letterID(r)
			letter.Event, _ = protocol.Read(cedelivery.HeaderPairs(letter.Headers), letter.Body)
			if !yield(letter, nil) {
				return
			}
		}
	}
}

func (s *letterStore) Resend(ctx context.Context, letters []cedelivery.DeadLetter) error {
	if err := s.prepareWriting(ctx); err != nil {
		return err
	}
	copies := make([]*kgo.Record, len(letters))
	for i, letter := range letters {
		copies[i] = letterRecord(s.topics.resent, letter)
	}
	outcomes := producerFor(s.writer, s.topics.resent).produce(ctx, copies)
	var resent []cedelivery.DeadLetter
	for i, err := range outcomes {
		if err == nil {
			resent = append(resent, letters[i])
		}
	}
	return errors.Join(topicError(s.topics.resent, cmp.Or(outcomes...)), s.Discard(ctx, resent))
}

func (s *letterStore) Replace(ctx context.Context, letter cedelivery.DeadLetter, fixed *runtime.Event) error {
	r, err := eventRecord(s.topics.resent, fixed, cebinding.WriteOptions{})
	if err != nil {
		return err
	}
	number, offset, err := s.locate(letter.ID)
	if err != nil {
		return err
	}
	for stored, err := range s.read(ctx, number, span{offset, offset + 1}, oneBatch) {
		if err != nil {
			return err
		}
		if !letter.Time.IsZero() && !letter.Time.Equal(stored.Time) {
			break // The topic was made again, and another letter has the ID.
		}
		replacement := copyRecord(r)
		stored.Headers, stored.Body = replacement.Headers, replacement.Body
		if r.Key != nil {
			stored.Key = r.Key
		}
		return s.Resend(ctx, []cedelivery.DeadLetter{stored})
	}
	return cedelivery.ErrNoSuchLetter
}

func (s *letterStore) Discard(ctx context.Context, letters []cedelivery.DeadLetter) error {
	if len(letters) == 0 {
		return nil
	}
	if err := s.prepareWriting(ctx); err != nil {
		return err
	}
	n := note{key: uniqueKey(removedKey), TopicID: s.dead.id.String(), Offsets: map[int32]spans{}}
	for _, letter := range letters {
		if number, offset, err := s.locate(letter.ID); err == nil {
			n.Offsets[number] = append(n.Offsets[number], span{offset, offset + 1})
		}
	}
	for number, listed := range n.Offsets {
		n.Offsets[number] = listed.union(nil)
	}
	if err := produceOne(ctx, s.writer, n.record(s.topics.state)); err != nil {
		return err
	}
	s.state.notes[n.key] = n
	for number, listed := range n.Offsets {
		s.removed[number] = s.removed[number].union(listed)
	}
	s.deleteRemoved(ctx)
	return nil
}

// deleteRemoved frees the space of the removed letters that no other letter
// precedes, and of their notes. Nothing depends on it, as some clusters do not allow it.
func (s *letterStore) deleteRemoved(ctx context.Context) {
	var newStarts kadm.Offsets
	for number, p := range s.dead.partitions {
		if start := s.removed[number].firstOutside(p.start); start > p.start {
			newStarts.AddOffset(s.dead.name, int32(number), start, -1)
		}
	}
	if s.cannotDelete || len(newStarts) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout/2)
	defer cancel()
	deleted, err := kadm.NewClient(s.writer).DeleteRecords(ctx, newStarts)
	if s.cannotDelete = cmp.Or(err, deleted.Error()) != nil; s.cannotDelete {
		return
	}
	var tombstones []*kgo.Record
	for key, n := range s.state.notes {
		if strings.HasPrefix(key, removedKey) && n.TopicID == s.dead.id.String() && s.listsOnlyDeleted(n) {
			tombstones = append(tombstones, &kgo.Record{Topic: s.topics.state, Key: []byte(key)})
			delete(s.state.notes, key)
		}
	}
	producerFor(s.writer, s.topics.state).produce(ctx, tombstones)
}

func (s *letterStore) listsOnlyDeleted(n note) bool {
	for number, p := range s.dead.partitions {
		if len(n.Offsets[int32(number)].from(s.removed[number].firstOutside(p.start))) > 0 {
			return false
		}
	}
	return true
}

func (s *letterStore) prepareWriting(ctx context.Context) (err error) {
	if s.writer != nil {
		return nil
	}
	if err := s.createMissingTopics(ctx, s.topics.state, s.topics.resent); err != nil {
		return err
	}
	s.writer, err = deriveClient(s.client)
	return err
}

func (s *letterStore) Close() {
	if s.writer != nil {
		s.writer.Close()
	}
}
