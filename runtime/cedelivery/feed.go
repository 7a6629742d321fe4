package cedelivery

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Feed is the consumer's side of one call of [Consumer.Run]. A transport claims
// a [Partition] on it, waits for [Feed.Room], fetches that much, and adds it to
// the partition. Like [Transport], it may still change between releases.
//
// It is safe for concurrent use. A transport may hold a lock of its own around
// any call but Room and Revoke, which wait.
type Feed struct {
	// base has the values of Run's context, but not its cancellation.
	base    context.Context
	began   time.Time
	handler runtime.Handler
	policy  Policy
	totals  *totals
	log     *limitedLog

	commits    commitRequests
	health     health
	standingBy atomic.Bool
	// abandoned counts the calls that were left behind and have still not returned.
	abandoned atomic.Int64

	// mu guards the fields below, and the progress of every delivery.
	mu         sync.Mutex
	stopped    bool
	partitions map[*Partition]struct{}
	limit      Load
	held       Load
	schedule
	failureHistory
	outage  *outage // Nil unless there is one.
	waiters []*waiter
}

func newFeed(ctx context.Context, h runtime.Handler, policy Policy, totals *totals) *Feed {
	base := context.WithoutCancel(ctx)
	return &Feed{
		base:       base,
		began:      time.Now(),
		handler:    h,
		policy:     policy,
		totals:     totals,
		log:        newLimitedLog(base, policy.Logger),
		commits:    commitRequests{wake: make(chan struct{}, 1)},
		partitions: map[*Partition]struct{}{},
		limit:      Load{policy.MaxHeldEvents, policy.MaxHeldBytes},
		schedule:   schedule{lanes: map[string]*lane{}, sleeping: map[*Delivery]*time.Timer{}},
	}
}

// Load is an amount of messages.
type Load struct{ Events, Bytes int }

// Add counts one more message.
func (l *Load) Add(size int) { l.Events++; l.Bytes += size }

// Remove undoes Add.
func (l *Load) Remove(size int) { l.Events--; l.Bytes -= size }

// Reaches reports whether l is at or over limit, in either measure.
func (l Load) Reaches(limit Load) bool { return l.Events >= limit.Events || l.Bytes >= limit.Bytes }

// eighths returns a fraction of l, rounded up.
func (l Load) eighths(n int) Load {
	part := func(whole int) int { return whole - whole/8*(8-n) }
	return Load{part(l.Events), part(l.Bytes)}
}

// Policy returns the consumer's policy, with its defaults filled in. Its Logger
// names the consumer.
func (f *Feed) Policy() Policy { return f.policy }

// LimitHeld lowers [Policy.MaxHeldEvents], for a broker that delivers no more
// than that many unacknowledged messages.
func (f *Feed) LimitHeld(events int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.limit.Events = min(f.limit.Events, events)
}

// Capacity returns the most that the consumer wants to hold at the moment. It is
// for a transport that cannot wait in [Feed.Room].
func (f *Feed) Capacity() Load {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.capacity()
}

// StandBy tells the consumer whether another process is doing all of its work.
func (f *Feed) StandBy(standingBy bool) {
	if f.standingBy.Swap(standingBy) == standingBy {
		return
	}
	if standingBy {
		f.log.limited(slog.LevelInfo, "standing by, because another process is reading")
	} else {
		f.log.limited(slog.LevelInfo, "no longer standing by")
	}
}

const (
	// prefetchPerWorker is how many events may wait for each worker before
	// fetching pauses. Events that wait behind their key, or for a retry, do not
	// count, so that a slow or failing key does not hide the others.
	prefetchPerWorker = 8
	// fetchDelay is how long a nearly full consumer waits for more room, so that
	// it does not fetch one event for each that it acknowledges.
	fetchDelay = 20 * time.Millisecond
)

// Room waits until the consumer wants more messages, and returns the most that
// it can take. The transport chooses a batch size within that. Room returns
// false when ctx ends first.
func (f *Feed) Room(ctx context.Context) (room Load, ok bool) {
	f.awaitFor(ctx, fetchDelay, func() bool { return !f.held.Reaches(f.limit.eighths(7)) })
	ok = f.await(ctx, func() bool {
		capacity := f.capacity()
		room = Load{capacity.Events - f.held.Events, capacity.Bytes - f.held.Bytes}
		// An outage reads on, because newer events may be the ones that succeed.
		wanted := len(f.untried)/prefetchPerWorker < f.policy.Concurrency || f.outage != nil
		return wanted && !f.held.Reaches(capacity)
	})
	return room, ok && ctx.Err() == nil
}
