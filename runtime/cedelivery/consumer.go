// Package cedelivery holds the [Consumer], which passes events from a broker to
// a handler. It does the same on every transport: it keeps order per key,
// retries, rides out outages, stores dead letters and drains at shutdown. A
// [Policy] steers it.
//
// To get a Consumer, call NewConsumer in package cemem, cenats, cekafka or cepg.
// To connect another broker, implement [Transport].
package cedelivery

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

var (
	// ErrDrainTimeout says that a consumer was still at work when
	// [Policy.DrainTimeout] ran out. No unfinished event was acknowledged.
	ErrDrainTimeout = errors.New("the drain timeout ran out")

	// ErrNotRunning is the cause when [Consumer.Ready] is called before Run has
	// connected, or after Run was told to stop.
	ErrNotRunning = errors.New("the consumer is not running")
)

// Consumer is one named consumer of one topic. It is safe for concurrent use.
type Consumer struct {
	transport   Transport
	description Description
	policy      Policy

	running atomic.Bool
	// feed is set while Run is connected and has not been told to stop.
	feed   atomic.Pointer[Feed]
	totals totals
}

// totals are the counters that outlast one call of Run.
type totals struct{ retries, deadLetters atomic.Int64 }

// NewConsumer returns a consumer that works through transport. It is for the
// authors of transports, whose packages each have a NewConsumer of their own.
func NewConsumer(transport Transport, policy Policy) (*Consumer, error) {
	policy, err := policy.withDefaults()
	if err != nil {
		return nil, err
	}
	d := transport.Describe()
	policy.Logger = policy.Logger.With("system", d.System, "topic", d.Topic, "consumer", d.Consumer)
	return &Consumer{transport: transport, description: d, policy: policy}, nil
}

// Describe names the consumer and its topic.
func (c *Consumer) Describe() Description { return c.description }

// Run passes events to h until ctx ends. It acknowledges an event only once it
// is handled or stored as a dead letter, and it rides out broker restarts.
//
// When ctx ends, Run lets running handlers finish, hands the other events back
// and returns nil. If it had to cancel a handler, its error wraps
// [ErrDrainTimeout]. It returns early, after the same steps, only if the broker
// refuses the consumer for good. A Consumer has one call of Run at a time.
func (c *Consumer) Run(ctx context.Context, h runtime.Handler) error {
	if h == nil {
		return c.explain(errors.New("the handler is nil"))
	}
	if !c.running.CompareAndSwap(false, true) {
		return c.explain(errors.New("it is already running; for more calls at once, raise Policy.Concurrency"))
	}
	defer c.running.Store(false)

	feed := newFeed(ctx, h, c.policy, &c.totals)
	session, err := c.transport.Open(ctx, feed)
	if err != nil {
		if errors.Is(err, ctx.Err()) {
			return nil // It was told to stop before it had started.
		}
		return c.explain(err)
	}
	return c.explain(c.runSession(ctx, feed, session))
}

// Ready is for a readiness probe. It returns nil while Run is connected to the
// broker and working, or is standing by for another process. It does not wait.
//
// Failing handlers do not make a consumer unready, since stopping its traffic
// or its deployment would not help. [Stats.Outage] reports those.
func (c *Consumer) Ready() error {
	feed := c.feed.Load()
	if feed == nil {
		return c.explain(ErrNotRunning)
	}
	return c.explain(feed.ready())
}

// Status is what the broker knows about a consumer, across all its processes.
type Status struct {
	// Backlog is the number of events that are not acknowledged, in flight or not.
	// It includes resent dead letters.
	Backlog int64
	// DeadLetters is the number of stored dead letters.
	DeadLetters int64
	// Oldest is when the broker stored the oldest event of the backlog. It is zero
	// without a backlog.
	Oldest time.Time
}

// Age returns how long the oldest event of the backlog has waited, or 0.
func (s Status) Age() time.Duration {
	if s.Oldest.IsZero() {
		return 0
	}
	return max(time.Since(s.Oldest), 0)
}

// Status asks the broker about the consumer. It works without Run.
func (c *Consumer) Status(ctx context.Context) (Status, error) {
	status, err := c.transport.Status(ctx)
	return status, c.explain(err)
}

// Stats is what one process knows about its own consumer.
type Stats struct {
	// Retries is the number of failed calls that were followed by a retry, and
	// DeadLettered the number of dead letters stored, since the Consumer was made.
	Retries, DeadLettered int64
	// Held is the number of events that are fetched and not yet acknowledged.
	Held int
	// Outage is true while every handler call fails. See [Policy.OutageThreshold].
	Outage bool
	// StandingBy is true while another process does this consumer's work.
	StandingBy bool
}

// Stats returns this process's own figures. It does not contact the broker.
func (c *Consumer) Stats() Stats {
	stats := Stats{Retries: c.totals.retries.Load(), DeadLettered: c.totals.deadLetters.Load()}
	if f := c.feed.Load(); f != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		stats.Held, stats.Outage, stats.StandingBy = f.held.Events, f.outage != nil, f.standingBy.Load()
	}
	return stats
}

// explain adds the consumer's name to an error. It leaves nil as it is.
func (c *Consumer) explain(err error) error {
	if err == nil {
		return nil
	}
	d := c.description
	return fmt.Errorf("%s consumer %q of %q: %w", d.System, d.Consumer, d.Topic, err)
}
