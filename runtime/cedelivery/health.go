package cedelivery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

const pingInterval = time.Second

// health is the trouble that a consumer currently has with its broker.
type health struct {
	mu      sync.Mutex
	trouble map[string]error // By activity.
}

// Report says how an activity of the transport, such as "fetching", last went.
// From an error until a nil for the same activity, [Consumer.Ready] fails and
// the consumer logs the error at intervals.
func (f *Feed) Report(activity string, err error) {
	f.health.mu.Lock()
	defer f.health.mu.Unlock()
	if err == nil {
		delete(f.health.trouble, activity)
		return
	}
	if f.health.trouble == nil {
		f.health.trouble = map[string]error{}
	}
	f.health.trouble[activity] = err
}

func (h *health) err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.trouble) == 0 {
		return nil
	}
	activity := slices.Min(slices.Collect(maps.Keys(h.trouble)))
	return fmt.Errorf("%s: %w", activity, h.trouble[activity])
}

func (f *Feed) ready() error {
	if stuck := f.abandoned.Load(); stuck >= int64(f.policy.Concurrency) {
		return fmt.Errorf("%d handler calls ignore their cancelled contexts and have not returned", stuck)
	}
	return f.health.err()
}

func (f *Feed) pingRegularly(ctx context.Context, session Session) {
	every(ctx, pingInterval, func() {
		f.request(ctx, "reaching the broker", func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout/2) // A probe should not learn of it late.
			defer cancel()
			return session.Ping(ctx)
		})
	})
}

// request makes one request of the transport, and reports how it went.
func (f *Feed) request(ctx context.Context, activity string, do func(context.Context) error) {
	requestCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := do(requestCtx); ctx.Err() == nil {
		f.Report(activity, err)
	}
}
