package cekafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// noteStart stores where the group begins, the first time that it runs. Kafka
// forgets the offsets of an idle group, so they cannot tell whether it is new.
func (t *transport) noteStart(ctx context.Context, source topicLog) error {
	state, err := t.readState(ctx)
	if err != nil || state.start != nil {
		return err
	}
	start, err := t.chooseStart(ctx, source)
	if err != nil {
		return err
	}
	writer, err := deriveClient(t.client)
	if err != nil {
		return err
	}
	defer writer.Close()
	return produceOne(ctx, writer, start.record(t.topics.state))
}

// chooseStart returns the note for a group that has none. It lists the records to skip.
func (t *transport) chooseStart(ctx context.Context, source topicLog) (note, error) {
	start := note{key: uniqueKey(startKey), TopicID: source.id.String(), Offsets: map[int32]spans{}}
	if !t.startAtEnd {
		return start, nil
	}
	commits, err := t.fetchCommits(ctx)
	if err != nil || hasCommits(commits, source.name) {
		return start, err
	}
	// This end is before any open transaction, whose events have yet to appear.
	ends, err := kadm.NewClient(t.client).ListCommittedOffsets(ctx, source.name)
	for number, end := range ends[source.name] {
		start.Offsets[number] = spans{}.add(0, end.Offset)
	}
	return start, topicError(source.name, cmp.Or(err, ends.Error()))
}

// fetchCommits returns the group's commits, for every topic.
func (t *transport) fetchCommits(ctx context.Context) (commits kadm.OffsetResponses, err error) {
	err = retryBriefly(ctx, isTransient, func() error {
		commits, err = kadm.NewClient(t.client).FetchOffsets(ctx, t.group)
		return cmp.Or(err, commits.Error())
	})
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("reading the group's offsets: %w", err)
	}
	return commits, nil
}

func hasCommits(commits kadm.OffsetResponses, topic string) bool {
	for _, c := range commits[topic] {
		if c.At >= 0 {
			return true
		}
	}
	return false
}
