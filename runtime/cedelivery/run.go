package cedelivery

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// requestTimeout limits each request that the consumer makes of a transport.
const requestTimeout = 10 * time.Second

// runSession fetches and handles until ctx ends or Fetch gives up, and then drains.
func (c *Consumer) runSession(ctx context.Context, f *Feed, session Session) error {
	// These go on through the drain, which begins when ctx ends.
	upkeepCtx, stopUpkeep := context.WithCancel(f.base)
	var upkeep sync.WaitGroup
	upkeep.Go(func() { f.commitRegularly(upkeepCtx, session) })
	upkeep.Go(func() { f.pingRegularly(upkeepCtx, session) })
	upkeep.Go(func() { f.watch(upkeepCtx) })

	fetchCtx, stopFetching := context.WithCancel(ctx)
	var fetchErr error
	var fetcher sync.WaitGroup
	c.feed.Store(f)
	fetcher.Go(func() {
		defer stopFetching()
		if err := session.Fetch(fetchCtx); ctx.Err() == nil { // Being told to stop is no failure.
			fetchErr = err
		}
	})
	<-fetchCtx.Done()
	c.feed.Store(nil)

	if c.description.Volatile {
		fetcher.Wait() // The drain has to include everything that is ever added.
	}
	drainErr := f.drain(c.description.Volatile)
	fetcher.Wait()
	stopUpkeep()
	upkeep.Wait()

	closeCtx, cancel := context.WithTimeout(f.base, requestTimeout)
	defer cancel()
	closeErr := session.Close(closeCtx)
	if closeErr == nil {
		return errors.Join(fetchErr, drainErr)
	}
	f.log.always(slog.LevelError, "the consumer could not stop cleanly", slog.Any("error", closeErr))
	if c.description.Volatile {
		return errors.Join(fetchErr, closeErr)
	}
	return errors.Join(fetchErr, drainErr)
}

// drain finishes what it can within the drain timeout, and revokes every partition.
func (f *Feed) drain(volatile bool) error {
	deadline := time.Now().Add(f.policy.DrainTimeout)
	if volatile {
		f.awaitFor(f.base, f.policy.DrainTimeout, func() bool { return f.held.Events == 0 })
	} else {
		// Calls start only in the first tenth, so that the last one has time to finish.
		f.awaitFor(f.base, f.policy.DrainTimeout/10, f.idle)
	}
	f.mu.Lock()
	f.stopped = true
	partitions := slices.Collect(maps.Keys(f.partitions))
	f.mu.Unlock()
	return f.Revoke(time.Until(deadline), partitions...)
}

// every calls do at each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			do()
		case <-ctx.Done():
			return
		}
	}
}
