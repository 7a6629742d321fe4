package cekafka

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// Consume passes a topic's events to h until ctx ends, and commits past an event
// only once it is handled or stored as a dead letter. It rides out broker
// restarts, and never sees the records of aborted transactions. It reads through
// a client of its own, made with the options of the one given.
//
// When ctx ends it drains, commits, leaves the group and returns nil, or
// [cedelivery.ErrDrainTimeout] if it had to cancel a handler. It returns early,
// after the same steps, if the cluster refuses it the topic or the group.
func Consume(ctx context.Context, client *kgo.Client, h runtime.Handler, cfg ConsumerConfig) error {
	c, err := openConsumer(ctx, client, h, cfg)
	if err == nil {
		err = c.run(ctx)
	} else if errors.Is(err, ctx.Err()) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cekafka: %w", err)
	}
	return nil
}

// consumer is one call of Consume.
type consumer struct {
	client  *kgo.Client
	policy  cedelivery.Policy
	letters *letterStore
	loop    *delivery.Loop

	// commitMu keeps commits in order, and none outlasts a partition's revocation.
	// It is taken before mu.
	commitMu sync.Mutex

	mu         sync.Mutex
	partitions map[partitionID]*partition
}

func openConsumer(ctx context.Context, client *kgo.Client, h runtime.Handler, cfg ConsumerConfig) (*consumer, error) {
	if h == nil {
		return nil, errors.New("the handler is nil")
	}
	policy, err := delivery.Resolve(cfg.Policy)
	if err != nil {
		return nil, err
	}
	letters, err := newLetterStore(client, cfg)
	if err != nil {
		return nil, err
	}
	if err := letters.create(ctx); err != nil {
		return nil, err
	}
	policy.Logger = policy.Logger.With("topic", cfg.Topic, "group", cfg.Group)
	c := &consumer{policy: policy, letters: letters, loop: delivery.Start(ctx, h, policy), partitions: map[partitionID]*partition{}}
	c.client, err = derive(client,
		kgo.ConsumerGroup(cfg.Group),
		kgo.ConsumeTopics(cfg.Topic, letters.resent),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
		kgo.AdjustFetchOffsetsFn(nil),
		kgo.OnOffsetsFetched(c.assigned),
		kgo.OnPartitionsRevoked(c.revoked),
		kgo.OnPartitionsLost(c.lost),
	)
	if err != nil {
		return nil, errors.Join(err, c.loop.Stop())
	}
	letters.client = c.client
	return c, nil
}

func (c *consumer) run(ctx context.Context) error {
	commitCtx, stopCommits := context.WithCancel(context.WithoutCancel(ctx))
	var committer sync.WaitGroup
	committer.Go(func() { c.commitRegularly(commitCtx) })

	readErr := c.read(ctx)
	drainErr := c.loop.Stop()
	stopCommits()
	committer.Wait()
	c.commit(context.Background())
	c.mu.Lock()
	clear(c.partitions) // Leaving revokes them, and there is no more to wait for.
	c.mu.Unlock()

	leaveCtx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	if err := c.client.LeaveGroupContext(leaveCtx); err != nil {
		c.policy.Logger.Warn("cannot leave the group; the partitions move when the session times out", "error", err)
	}
	c.client.Close()
	return errors.Join(readErr, drainErr)
}

// read feeds the loop until ctx ends, or until trying again cannot help. It takes
// whole fetches, so that the client makes the next one in the meantime.
func (c *consumer) read(ctx context.Context) error {
	for ctx.Err() == nil {
		fetches := c.client.PollFetches(ctx)
		var runs []run
		fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
			if len(fetched.Records) > 0 {
				runs = append(runs, run{c.partition(partitionID{fetched.Topic, fetched.Partition}), fetched.Records})
			}
		})
		// If a partition is revoked from now on, the loop drops what is left of its run.
		c.client.AllowRebalance()
		for _, failure := range fetches.Errors() {
			if isRefusal(failure.Err) {
				return failure.Err
			} else if ctx.Err() == nil {
				c.policy.Logger.Warn("cannot read from Kafka; trying again", "from", failure.Topic, "partition", failure.Partition, "error", failure.Err)
			}
		}
		c.feed(ctx, runs)
	}
	return nil
}

// run is records that were fetched from one partition.
type run struct {
	*partition
	records []*kgo.Record
}

// feed hands records to the loop as it has room, from each partition in turn.
func (c *consumer) feed(ctx context.Context, runs []run) {
	const maxTurn = 128
	tasks := make([]*delivery.Task, 0, maxTurn)
	for len(runs) > 0 {
		room, ok := c.loop.Room(ctx)
		if !ok {
			return
		}
		for fed := (delivery.Load{}); len(runs) > 0 && !fed.Reaches(room); {
			turn := runs[0]
			for tasks = tasks[:0]; len(turn.records) > 0 && len(tasks) < maxTurn && !fed.Reaches(room); turn.records = turn.records[1:] {
				if m := newMessage(turn.records[0], turn.partition, c.letters); turn.admit(turn.records[0], m) {
					tasks = append(tasks, &m.Task)
					fed.Add(m.Size)
				}
			}
			c.loop.Add(tasks...)
			if runs = runs[1:]; len(turn.records) > 0 {
				runs = append(runs, turn)
			}
		}
	}
}

func isRefusal(err error) bool {
	for _, refusal := range []error{
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.SaslAuthenticationFailed, kerr.FencedInstanceID,
		kerr.InvalidGroupID, kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol,
	} {
		if errors.Is(err, refusal) {
			return true
		}
	}
	return false
}
