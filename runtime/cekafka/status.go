package cekafka

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// Status counts offsets. It reads only the state topic, and the oldest
// unacknowledged record of each partition for its time.
func (t *transport) Status(ctx context.Context) (cedelivery.Status, error) {
	// The commits come first, so that the logs and the state are no older than they are.
	commits, err := t.fetchCommits(ctx)
	if err != nil {
		return cedelivery.Status{}, err
	}
	source, sourceErr := describeLog(ctx, t.client, t.topics.source)
	if sourceErr != nil {
		return cedelivery.Status{}, sourceErr
	}
	state, stateErr := t.readState(ctx)
	dead, deadErr := describeLogIfExists(ctx, t.client, t.topics.dead)
	resent, resentErr := describeLogIfExists(ctx, t.client, t.topics.resent)
	if err := errors.Join(stateErr, deadErr, resentErr); err != nil {
		return cedelivery.Status{}, err
	}
	if state.start == nil && len(dead.partitions) == 0 && !hasCommits(commits, source.name) {
		return cedelivery.Status{}, errUnknownConsumer
	}

	var status cedelivery.Status
	for number, p := range dead.partitions {
		status.DeadLetters += state.finished(t.topics, dead, int32(number)).countOutside(p.span)
	}
	var mu sync.Mutex
	var requests errgroup.Group
	requests.SetLimit(8)
	for _, log := range []topicLog{source, resent} {
		for number := range int32(len(log.partitions)) {
			stored := commit{offset: -1}
			if c, ok := commits.Lookup(log.name, number); ok {
				stored = commit{c.At, c.Metadata}
			}
			requests.Go(func() error {
				part, err := t.partitionStatus(ctx, state, log, number, stored)
				mu.Lock()
				defer mu.Unlock()
				status.Backlog += part.Backlog
				if status.Oldest.IsZero() || !part.Oldest.IsZero() && part.Oldest.Before(status.Oldest) {
					status.Oldest = part.Oldest
				}
				return err
			})
		}
	}
	if err := requests.Wait(); err != nil {
		return cedelivery.Status{}, err
	}
	return status, nil
}

// partitionStatus returns the backlog of one partition, and its oldest time.
func (t *transport) partitionStatus(
	ctx context.Context, state *groupState, log topicLog, number int32, c commit,
) (cedelivery.Status, error) {
	p, err := state.progress(ctx, t.topics, log, number, c)
	if err != nil {
		return cedelivery.Status{}, err
	}
	pending := log.partitions[number].span
	if p.Offset > pending.end {
		p = progress{} // The consumer will find this offset out of range, and start again.
	}
	pending.start = p.Acknowledged.firstOutside(max(pending.start, p.Offset))
	for r, err := range log.read(ctx, number, pending, oneBatch) {
		if err != nil {
			return cedelivery.Status{}, err
		}
		if !r.Attrs.IsControl() && !p.Acknowledged.contains(r.Offset) {
			return cedelivery.Status{Backlog: p.Acknowledged.countOutside(span{r.Offset, pending.end}), Oldest: r.Timestamp}, nil
		}
	}
	return cedelivery.Status{}, nil
}
