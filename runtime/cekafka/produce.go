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
	// handOverMu keeps other records from coming between those of a round. See [recordContext].
	handOverMu sync.Mutex
	// topicKnown is set once the client has the topic's partitions, and sendsMany
	// once a round has had more than one record.
	topicKnown, sendsMany atomic.Bool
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
	pending := make([]int, len(records)) // The indexes of the records that are still to be sent.
	for i := range pending {
		pending[i] = i
	}
	roundSize, alone, adopted := maxRoundRecords, false, false
	for len(pending) > 0 {
		size := min(roundSize, len(pending))
		failed, causes := p.tryRound(ctx, records, pending[:size], alone, outcomes)
		pending = pending[size:]
		switch {
		case len(failed) == 0:
			roundSize, alone = min(2*roundSize, maxRoundRecords), false
			continue
		case ctx.Err() != nil || p.client.Context().Err() != nil:
			return outcomes
		case !adopted && slices.ContainsFunc(causes, isUnknownTopicID):
			if adopted = true; !p.adoptNewTopic(ctx) {
				return outcomes
			}
		case slices.ContainsFunc(causes, func(err error) bool { return !isBatchRefusal(err) && !isWithdrawn(err) }):
			return withoutWithdrawals(outcomes)
		case alone && isBatchRefusal(causes[0]):
			// This record is to blame. The later ones of its key are not sent.
			key := records[failed[0]].Key
			pending = slices.DeleteFunc(pending, func(i int) bool { return key != nil && slices.Equal(records[i].Key, key) })
			alone = false
			continue
		case slices.ContainsFunc(causes, isBatchRefusal):
			roundSize, alone = max(size/2, 1), size == 1
		}
		// The failed records are known not to be stored, so they can be sent again.
		for _, i := range failed {
			outcomes[i] = runtime.ErrNotSent
		}
		pending = append(failed, pending...)
	}
	return outcomes
}

// tryRound runs the chosen records as a round, and sets their outcomes. It returns
// those that failed, and why.
func (p *producer) tryRound(
	ctx context.Context, records []*kgo.Record, chosen []int, alone bool, outcomes []error,
) (failed []int, causes []error) {
	round := make([]*kgo.Record, len(chosen))
	for position, i := range chosen {
		round[position] = records[i]
	}
	for position, err := range p.runRound(ctx, round, alone) {
		if outcomes[chosen[position]] = err; err != nil {
			failed, causes = append(failed, chosen[position]), append(causes, err)
		}
	}
	return failed, causes
}

// withoutWithdrawals keeps the records that were held back from looking as if the caller had cancelled them.
func withoutWithdrawals(outcomes []error) []error {
	for i, err := range outcomes {
		if isWithdrawn(err) {
			outcomes[i] = runtime.ErrNotSent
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
