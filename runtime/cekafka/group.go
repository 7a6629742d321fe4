package cekafka

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

const (
	// commitInterval bounds what a crash has handled again. An idle consumer commits nothing.
	commitInterval = 200 * time.Millisecond
	requestTimeout = 5 * time.Second
)

func (c *consumer) partition(id partitionID) *partition {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.partitions[id] == nil {
		c.partitions[id] = &partition{partitionID: id, scope: c.loop.NewScope()}
	}
	return c.partitions[id]
}

// assigned takes over what the previous owners of new partitions had settled.
func (c *consumer) assigned(_ context.Context, _ *kgo.Client, commits *kmsg.OffsetFetchResponse) error {
	for _, topic := range commits.Topics {
		for _, commit := range topic.Partitions {
			if commit.ErrorCode == 0 && commit.Metadata != nil {
				c.partition(partitionID{topic.Topic, commit.Partition}).inherit(parseProgress(commit.Offset, *commit.Metadata))
			}
		}
	}
	return nil
}

// revoked lets the running handlers of some partitions finish, and commits, so
// that the next owner neither repeats nor overtakes them. It gives up well before
// the group would expel this member.
func (c *consumer) revoked(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
	if len(partitions) > 0 {
		c.withdraw(partitions, min(c.policy.DrainTimeout, client.OptValue(kgo.RebalanceTimeout).(time.Duration)/2))
		c.commit(ctx)
		c.forget(partitions)
	}
}

// lost cancels handlers at once, as their partitions may have another owner already.
func (c *consumer) lost(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	c.withdraw(partitions, 0)
	c.forget(partitions)
}

func (c *consumer) withdraw(partitions map[string][]int32, timeout time.Duration) {
	var scopes []*delivery.Scope
	for topic, numbers := range partitions {
		for _, number := range numbers {
			scopes = append(scopes, c.partition(partitionID{topic, number}).scope)
		}
	}
	if c.loop.Withdraw(timeout, scopes...) != nil {
		c.policy.Logger.Warn("cancelled handlers whose partitions move to another consumer", "partitions", partitions)
	}
}

func (c *consumer) forget(partitions map[string][]int32) {
	c.commitMu.Lock()
	defer c.commitMu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for topic, numbers := range partitions {
		for _, number := range numbers {
			delete(c.partitions, partitionID{topic, number})
		}
	}
}

func (c *consumer) commitRegularly(ctx context.Context) {
	tick := time.NewTicker(commitInterval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			c.commit(context.WithoutCancel(ctx))
		case <-ctx.Done():
			return
		}
	}
}

// commit records the progress of every partition. A failure costs only
// duplicates, and only if no later commit makes up for it.
func (c *consumer) commit(ctx context.Context) {
	c.commitMu.Lock()
	defer c.commitMu.Unlock()
	c.mu.Lock()
	partitions := maps.Clone(c.partitions)
	c.mu.Unlock()

	offsets, metadata := map[string]map[int32]kgo.EpochOffset{}, map[partitionID]string{}
	for id, p := range partitions {
		if at, text, changed := p.checkpoint(); changed {
			if offsets[id.topic] == nil {
				offsets[id.topic] = map[int32]kgo.EpochOffset{}
			}
			offsets[id.topic][id.number], metadata[id] = at, text
		}
	}
	if len(offsets) == 0 {
		return
	}
	err := c.sendCommit(ctx, offsets, metadata)
	if errors.Is(err, kerr.OffsetMetadataTooLarge) {
		err = c.sendCommit(ctx, offsets, nil)
	}
	if err != nil {
		for id := range metadata {
			partitions[id].commitFailed()
		}
		c.policy.Logger.Warn("cannot commit offsets; some events may be delivered again", "error", err)
	}
}

func (c *consumer) sendCommit(ctx context.Context, offsets map[string]map[int32]kgo.EpochOffset, metadata map[partitionID]string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, topic := range request.Topics {
			for i, commit := range topic.Partitions {
				topic.Partitions[i].Metadata = new(metadata[partitionID{topic.Topic, commit.Partition}])
			}
		}
		return nil
	})
	c.client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, requestErr error) {
		if err = requestErr; err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, commit := range topic.Partitions {
				err = errors.Join(err, kerr.ErrorForCode(commit.ErrorCode))
			}
		}
	})
	return err
}
