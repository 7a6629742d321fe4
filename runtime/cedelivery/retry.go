package cedelivery

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// failureHistory is what the consumer remembers in order to tell three things
// apart: one bad event, one bad key, and an outage. The feed's lock guards it.
type failureHistory struct {
	successes uint64
	// newestSuccess is the highest number of a job that succeeded.
	newestSuccess uint64
	// failedEvents is how many different events have failed since the last success.
	failedEvents int
	// failuresSpread is true if, since the last success, a key that was working
	// has begun to fail, or an event without a key has.
	failuresSpread bool

	exhaustedLanes map[*lane]struct{}
	// full is set when the consumer holds all that it may, and stays set until an
	// eighth of that is free again.
	full bool
}

// laneFailures is what a key has done since it last succeeded.
type laneFailures struct {
	// failingSince is the number of the newest job when the key began to fail, or 0.
	failingSince uint64
	// exhausted is true once one of its events has used up its attempts.
	exhausted bool
}

// judge decides what follows a handler call, and tells the transport.
func (f *Feed) judge(j *job, ignored bool, err error) step {
	d := j.delivery
	d.Retry.Crashes = 0
	if j.alone {
		// If the next event crashes the process, this one must not share the blame.
		defer f.commitNow(d.partition)
	}
	if err == nil {
		d.Message.Acknowledge()
		return step{done: true, succeeded: !ignored}
	}

	var next step
	d.detach()
	switch {
	case d.partition.ctx.Err() != nil:
		// The consumer cancelled the call, so the error says nothing about the event.
	case runtime.ShouldRetry(d.Event, err):
		next = f.retryOrGiveUp(d, err)
	default:
		d.giveUp(err)
	}
	if !d.givenUp || j.watchedForCrash {
		d.Message.SaveRetry(d.Retry)
	}
	return next
}

// retryOrGiveUp applies the retry policy to an event whose handler returned err.
func (f *Feed) retryOrGiveUp(d *Delivery, err error) step {
	d.Err = err
	requestedDelay, requested := runtime.RetryDelay(err)
	f.mu.Lock()
	cause := f.noteFailure(d, requested)
	inOutage := f.outage != nil
	f.mu.Unlock()
	if cause != nil {
		d.giveUp(cause)
		return step{failed: true}
	}

	firstHere := d.backOff == nil
	if firstHere {
		d.backOff = newBackOff(f.policy.FirstRetryDelay, f.policy.MaxRetryDelay)
		for range min(d.Retry.Attempts-1, 64) { // Carry on from an earlier consumer's delays.
			d.backOff.NextBackOff()
		}
	}
	delay := max(d.backOff.NextBackOff(), requestedDelay)
	d.Retry.NotBefore, d.Retry.Requested = time.Now().Add(delay), requested
	f.totals.retries.Add(1)

	const text = "handler failed; the event will be retried"
	if details := append(describe(d), slog.Duration("delay", delay)); firstHere && !inOutage {
		f.log.limited(slog.LevelWarn, text, details...)
	} else {
		f.log.always(slog.LevelDebug, text, details...)
	}
	return step{delay: delay, failed: true}
}

// noteFailure records a retryable failure, under the feed's lock. It returns the
// cause for a dead letter if the consumer gives up on d, and otherwise nil.
func (f *Feed) noteFailure(d *Delivery, delayRequested bool) error {
	if f.full && f.failsAlone(d.lane) {
		// No other event can get in to succeed, so this must not pass for an outage.
		f.endOutage()
		if !delayRequested && f.starvesOthers(d) {
			return fmt.Errorf("given up early, because its key keeps failing while other keys succeed, "+
				"and failing keys have filled the consumer: %w", d.Err)
		}
	} else if f.countTowardsOutage(d) {
		f.continueOutage(d.Err)
		return nil
	}
	if d.Retry.Failures++; d.Retry.Failures < f.policy.MaxAttempts {
		return nil
	}
	if d.lane != nil {
		d.lane.exhausted = true
		f.exhaustedLanes[d.lane] = struct{}{}
	}
	return d.Err
}

// countTowardsOutage counts a failure of d, and reports whether there is an outage.
func (f *Feed) countTowardsOutage(d *Delivery) bool {
	if d.lane == nil {
		f.failuresSpread = true
	} else if d.lane.failingSince == 0 {
		d.lane.failingSince, f.failuresSpread = f.jobsStarted, true
	}
	if d.failedSince != f.successes+1 {
		d.failedSince = f.successes + 1
		f.failedEvents++
	}
	return f.policy.OutageThreshold > 0 && f.failedEvents >= f.policy.OutageThreshold
}

// failsAlone reports whether it is clear that the fault is with this key: a call
// that began after the key's first failure has succeeded, and nothing has begun
// to fail since the last success.
func (f *Feed) failsAlone(l *lane) bool {
	return l != nil && l.failingSince != 0 && f.newestSuccess > l.failingSince && !f.failuresSpread
}

// starvesOthers reports whether d has to make room for other keys. A key that
// fails for good loses only one event for each full round of retries, so busy
// ones end up holding most of the consumer.
func (f *Feed) starvesOthers(d *Delivery) bool {
	if !d.lane.exhausted || d.nextInLane == nil {
		return false
	}
	var blocked Load
	for l := range f.exhaustedLanes {
		blocked.Events += l.load.Events
		blocked.Bytes += l.load.Bytes
	}
	return blocked.Reaches(f.limit.eighths(4))
}

// noteSuccess records that a handler took an event, under the feed's lock.
func (f *Feed) noteSuccess(j *job) {
	f.successes++
	f.newestSuccess = max(f.newestSuccess, j.number)
	f.failedEvents, f.failuresSpread = 0, false
	if l := j.delivery.lane; l != nil && l.failingSince != 0 {
		l.laneFailures = laneFailures{}
		delete(f.exhaustedLanes, l)
	}
	f.endOutage()
}

func newBackOff(first, limit time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: limit, Multiplier: 2, RandomizationFactor: 0.2}
}
