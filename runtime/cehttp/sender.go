package cehttp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const (
	// maxBatchBytes keeps a batch within the body limits that receivers commonly have.
	maxBatchBytes = 1 << 20
	// maxFailuresInARow is how many requests of one call may use up their attempts, one
	// after another, before the call takes the target to be down and sends no more.
	maxFailuresInARow = 16
	// maxReportedDelay caps the Retry-After that a failed Send passes on, so that a
	// target cannot park a consumer's events for years.
	maxReportedDelay = 24 * time.Hour
)

// Sender is a [runtime.Sender] that posts events to one URL. It is safe for
// concurrent use, and does not have to be closed.
type Sender struct {
	config   *config
	target   *target
	throttle *throttle

	warnOfDroppedReply sync.Once
}

// NewSender returns a Sender for an http or https URL. By default it writes version
// 1.0 in binary mode. It uses structured JSON for an event whose attributes some
// receiver would misread from headers.
func NewSender(url string, opts ...SenderOption) (*Sender, error) {
	c := *configure(opts, SenderOption.applyToSender)
	switch {
	case c.err != nil:
		return nil, c.err
	case c.batchSize > 0 && c.write.Binary:
		return nil, errors.New("cehttp: WithBatch cannot be used with WithBinary")
	case c.batchSize > 0 && !c.write.HasBatches():
		return nil, fmt.Errorf("cehttp: WithBatch cannot be used with WithSpecVersion(%q), which has no batches", c.write.SpecVersion)
	}
	t, err := newTarget(url, &c)
	if err != nil {
		return nil, err
	}
	if c.batchSize > 0 {
		c.addHeader("Prefer", waitPreference(t.timeout))
	}
	return &Sender{config: &c, target: t, throttle: newThrottle()}, nil
}

// outgoing is one event of a Send call, and the result of sending it so far.
type outgoing struct {
	// message is the event's request. When batching, its body is the event's part
	// of the batch, and it has no headers.
	message
	index int
	key   string

	attempts  int
	err       error
	retryable bool
	// notStarted is true if the receiver ran out of time before it reached the event.
	notStarted bool
}

// Send delivers events, and returns nil if all were accepted. Otherwise its error
// is a [*runtime.SendError]. If one event is invalid, none is sent.
//
// Events that share a partition key are sent in order, and those after a failed
// one are held back. Other events are sent concurrently.
//
// If the target asked for a delay, [runtime.RetryDelay] finds it in the error.
func (s *Sender) Send(ctx context.Context, events ...*runtime.Event) error {
	prepared, err := runtime.PrepareSend(events, s.prepare)
	if err != nil {
		return err
	}
	all := make([]*outgoing, len(prepared))
	for i := range prepared {
		prepared[i].index = i
		all[i] = &prepared[i]
	}
	if len(all) <= s.eventsPerRequest() {
		s.sendLane(ctx, all, new(atomic.Int32))
	} else {
		var failuresInARow atomic.Int32
		runLanes(splitIntoLanes(all, s.eventsPerRequest()), s.config.concurrency, func(lane []*outgoing) {
			s.sendLane(ctx, lane, &failuresInARow)
		})
	}
	var failures []runtime.SendFailure
	for i := range prepared {
		if o := &prepared[i]; o.err != nil {
			failures = append(failures, o.failure(events[i]))
		}
	}
	if failures != nil {
		return &runtime.SendError{Failures: failures}
	}
	return nil
}

func (s *Sender) eventsPerRequest() int { return max(s.config.batchSize, 1) }

func (s *Sender) prepare(e *runtime.Event) (o outgoing, err error) {
	e = s.config.withOverrides(e)
	o.key = e.PartitionKey()
	if s.config.batchSize == 0 {
		o.message, err = s.config.eventMessage(e, nil)
		return o, err
	}
	if s.config.signer != nil {
		o.id = eventMessageID(e)
	}
	o.body, err = s.config.write.Envelope(e)
	return o, err
}

func (o *outgoing) failure(e *runtime.Event) runtime.SendFailure {
	err := o.err
	_, hasDelay := runtime.RetryDelay(err)
	if delay := requestedDelay(err); o.retryable && delay > 0 && !hasDelay {
		err = runtime.RetryAfter(err, min(delay, maxReportedDelay))
	}
	return runtime.SendFailure{Index: o.index, Event: e, Err: err, Retryable: o.retryable, Attempts: o.attempts}
}

// splitIntoLanes divides events into lanes that can be sent concurrently. All the
// events of a key are in one lane, in order. Several keys share a lane if their
// events fit in one request together.
func splitIntoLanes(all []*outgoing, perRequest int) (lanes [][]*outgoing) {
	for _, group := range groupByKey(all, func(o *outgoing) string { return o.key }) {
		if last := len(lanes) - 1; last >= 0 && len(lanes[last])+len(group) <= perRequest {
			lanes[last] = append(lanes[last], group...)
		} else {
			lanes = append(lanes, group)
		}
	}
	for _, lane := range lanes {
		slices.SortFunc(lane, func(a, b *outgoing) int { return a.index - b.index })
	}
	return lanes
}

// sendLane sends the events of a lane, one request after another, and overwrites
// the lane's elements as it does so. All lanes of a call share failuresInARow.
func (s *Sender) sendLane(ctx context.Context, lane []*outgoing, failuresInARow *atomic.Int32) {
	failedKeys := map[string]bool{}
	for len(lane) > 0 {
		request, size := lane[:0], 0
		for ; len(lane) > 0 && len(request) < s.eventsPerRequest(); lane = lane[1:] {
			o := lane[0]
			if failedKeys[o.key] || failuresInARow.Load() >= maxFailuresInARow {
				o.err, o.retryable = runtime.ErrNotSent, true
				continue
			}
			if size += len(o.body); size > maxBatchBytes && len(request) > 0 {
				break
			}
			request = append(request, o)
		}
		if len(request) == 0 {
			return
		}
		if retryable := s.deliver(ctx, request); retryable == len(request) {
			failuresInARow.Add(1)
		} else {
			failuresInARow.Store(0)
		}
		for _, o := range request {
			if o.err != nil && o.key != "" {
				failedKeys[o.key] = true
			}
		}
	}
}
