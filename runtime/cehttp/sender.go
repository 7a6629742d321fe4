package cehttp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const (
	// maxBatchBytes keeps a batch within the body limits that receivers commonly have.
	maxBatchBytes = 1 << 20
	// After this many requests in a row have used up their attempts, a call takes
	// the target to be down, so that a long list of events does not fail one by one.
	maxExhausted = 16
)

// Sender is a [runtime.Sender] that posts events to one URL. It is safe for
// concurrent use, and needs no closing.
type Sender struct {
	config *config
	target *target
	pause  atomic.Pointer[pause]
}

// NewSender returns a Sender for an http or https URL. By default it writes
// version 1.0 in binary mode, and structured JSON for an event that not every
// receiver would read right from headers.
func NewSender(url string, opts ...SenderOption) (*Sender, error) {
	c := *configure(opts, SenderOption.applyToSender)
	if c.err != nil {
		return nil, c.err
	}
	if c.batchSize > 0 {
		if c.write.Binary {
			return nil, errors.New("cehttp: WithBatch and WithBinary exclude each other")
		}
		if !c.write.HasBatches() {
			return nil, fmt.Errorf("cehttp: WithBatch cannot go with WithSpecVersion(%q), which has no batches", c.write.SpecVersion)
		}
	}
	t, err := newTarget(url, &c)
	if err != nil {
		return nil, err
	}
	return &Sender{config: &c, target: t}, nil
}

// outgoing is one event of a Send call, and what has become of it.
type outgoing struct {
	// message is the event's request, or only its part of the body when batching.
	message
	index int
	key   string

	err       error
	retryable bool
}

// Send delivers events, and returns nil if all were accepted. Otherwise its error
// is a [*runtime.SendError]. If one event is invalid, none is sent.
//
// Events that share a partition key are sent in order, and those after a failed
// one are held back. Others are sent concurrently.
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
	if perRequest := max(s.config.batchSize, 1); len(all) <= perRequest {
		s.sendLane(ctx, all, new(atomic.Int32))
	} else {
		s.sendLanes(ctx, splitIntoLanes(all, perRequest))
	}
	var failures []runtime.SendFailure
	for i := range prepared {
		if o := &prepared[i]; o.err != nil {
			failures = append(failures, runtime.SendFailure{Index: i, Event: events[i], Err: o.err, Retryable: o.retryable})
		}
	}
	if failures != nil {
		return &runtime.SendError{Failures: failures}
	}
	return nil
}

func (s *Sender) prepare(e *runtime.Event) (o outgoing, err error) {
	o.key = e.PartitionKey()
	if s.config.batchSize > 0 {
		o.body, err = s.config.write.Envelope(e)
	} else {
		o.message, err = s.config.eventMessage(e, nil)
	}
	return o, err
}

// splitIntoLanes makes lanes that can be sent independently, as each has all the
// events of its keys, in order. Keys share a lane as far as they fit in one request.
func splitIntoLanes(all []*outgoing, perRequest int) (lanes [][]*outgoing) {
	byKey := map[string][]*outgoing{}
	for _, o := range all {
		if o.key != "" {
			byKey[o.key] = append(byKey[o.key], o)
		}
	}
	for i, o := range all {
		group := all[i : i+1]
		if o.key != "" {
			if group = byKey[o.key]; group[0] != o {
				continue
			}
		}
		if len(lanes) == 0 || len(lanes[len(lanes)-1])+len(group) > perRequest {
			lanes = append(lanes, nil)
		}
		lanes[len(lanes)-1] = append(lanes[len(lanes)-1], group...)
	}
	for _, lane := range lanes {
		slices.SortFunc(lane, func(a, b *outgoing) int { return a.index - b.index })
	}
	return lanes
}

func (s *Sender) sendLanes(ctx context.Context, lanes [][]*outgoing) {
	var taken, exhausted atomic.Int32
	var workers sync.WaitGroup
	for range min(len(lanes), s.config.concurrency) {
		workers.Go(func() {
			for n := int(taken.Add(1)); n <= len(lanes); n = int(taken.Add(1)) {
				s.sendLane(ctx, lanes[n-1], &exhausted)
			}
		})
	}
	workers.Wait()
}

// sendLane sends events one request after another, and reorders lane. Exhausted
// counts the call's requests in a row that no attempt got through.
func (s *Sender) sendLane(ctx context.Context, lane []*outgoing, exhausted *atomic.Int32) {
	failedKeys := map[string]bool{}
	for len(lane) > 0 {
		request, size := lane[:0], 0
		for ; len(lane) > 0 && len(request) < max(s.config.batchSize, 1); lane = lane[1:] {
			o := lane[0]
			if size += len(o.body); size > maxBatchBytes && len(request) > 0 {
				break
			}
			if failedKeys[o.key] || exhausted.Load() >= maxExhausted {
				o.err, o.retryable, size = runtime.ErrNotSent, true, size-len(o.body)
			} else {
				request = append(request, o)
			}
		}
		if len(request) == 0 {
			return
		}
		if left := s.deliver(ctx, request); left == len(request) {
			exhausted.Add(1)
		} else {
			exhausted.Store(0)
		}
		for _, o := range request {
			if o.err != nil && o.key != "" {
				failedKeys[o.key] = true
			}
		}
	}
}
