package cekafka

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const (
	defaultSendTimeout = 30 * time.Second
	// maxRoundRecords is the most records that one call hands to the client before
	// it waits for their outcomes.
	maxRoundRecords = 1000

	// The weights with which a round takes [producer.access].
	sharedAccess, soleAccess = 1, math.MaxInt64
)

// producer stores records in one topic, through one client.
//
// A broker takes or refuses whole batches, and the client fills a batch with the
// records of every caller. So when a batch is refused, the producer tries its
// records again in smaller rounds, and blames only one that is refused all alone.
type producer struct {
	client *kgo.Client
	topic  string
	access *semaphore.Weighted
	// topicKnown is set once the client has the topic's partitions.
	topicKnown atomic.Bool
	// adoptedID is the topic that the client was last made to accept. It needs sole access.
	adoptedID [16]byte
}

type producerKey struct {
	client *kgo.Client
	topic  string
}

// producers has a producer for each producerKey whose client is open, because
// senders that share a client and a topic also share batches.
var producers sync.Map

func producerFor(client *kgo.Client, topic string) *producer {
	key := producerKey{client, topic}
	p, existed := producers.LoadOrStore(key, &producer{client: client, topic: topic, access: semaphore.NewWeighted(soleAccess)})
	if !existed {
		context.AfterFunc(client.Context(), func() { producers.Delete(key) })
	}
	return p.(*producer)
}

func produceOne(ctx context.Context, client *kgo.Client, r *kgo.Record) error {
	return topicError(r.Topic, producerFor(client, r.Topic).produce(ctx, []*kgo.Record{r})[0])
}

// produce stores records in order, and returns the outcome of each. It does not
// send a record after an earlier one with its key has failed. Unlike ProduceSync,
// it returns when ctx ends, even with a request in flight.
func (p *producer) produce(ctx context.Context, records []*kgo.Record) []error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultSendTimeout)
		defer cancel()
	}
	outcomes := slices.Repeat([]error{runtime.ErrNotSent}, len(records))
	pending := make([]int, len(records))
	for i := range pending {
		pending[i] = i
	}
	roundSize, alone, adopted := maxRoundRecords, false, false
	for len(pending) > 0 {
		round := pending[:min(roundSize, len(pending))]
		p.runRound(ctx, records, round, alone, outcomes)
		failed := slices.DeleteFunc(slices.Clone(round), func(i int) bool { return outcomes[i] == nil })
		anyFailedWith := func(is func(error) bool) bool {
			return slices.ContainsFunc(failed, func(i int) bool { return is(outcomes[i]) })
		}
		pending = pending[len(round):]
		switch {
		case len(failed) == 0:
			roundSize, alone = min(roundSize+1+roundSize/2, maxRoundRecords), false
		case ctx.Err() != nil:
			return outcomes
		case anyFailedWith(isUnknownTopicID) && !adopted:
			if adopted = true; !p.adoptNewTopic(ctx) {
				return outcomes
			}
			pending = append(failed, pending...)
		case anyFailedWith(func(err error) bool { return !isBatchRefusal(err) && !isWithdrawn(err) }):
			return outcomes
		case alone && anyFailedWith(isBatchRefusal):
			key := records[failed[0]].Key
			pending = slices.DeleteFunc(pending, func(i int) bool { return key != nil && slices.Equal(records[i].Key, key) })
			alone = false
		default:
			for _, i := range failed {
				outcomes[i] = runtime.ErrNotSent
			}
			pending = append(failed, pending...)
			roundSize, alone = max(len(round)/2, 1), len(round) == 1
		}
	}
	return outcomes
}

// adoptNewTopic makes the client accept a topic that was deleted and made again,
// and reports whether the topic exists. That resets the client's sequence numbers,
// so it is done only once for each topic ID.
func (p *producer) adoptNewTopic(ctx context.Context) bool {
	if p.access.Acquire(ctx, soleAccess) != nil {
		return false
	}
	defer p.access.Release(soleAccess)
	topics, err := describeTopics(ctx, p.client, p.topic)
	if err != nil || topics[p.topic].ErrorCode != 0 {
		return false
	}
	if id := topics[p.topic].TopicID; id != p.adoptedID {
		p.adoptedID = id
		p.topicKnown.Store(false)
		p.client.PurgeTopicsFromProducing(p.topic)
	}
	return true
}

func isUnknownTopicID(err error) bool { return errors.Is(err, kerr.UnknownTopicID) }

// isBatchRefusal reports whether a broker has refused a batch for what is in it.
func isBatchRefusal(err error) bool {
	return isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.CorruptMessage)
}

// isWithdrawn reports whether the client dropped a record because a context
// ended. It then drops all that waits for the partition, whoever sent it.
func isWithdrawn(err error) bool { return isAny(err, context.Canceled, context.DeadlineExceeded) }
