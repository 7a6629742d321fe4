package cedelivery

import (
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
	// failuresSpread is true if something new has begun to fail since the last
	// success: a key that worked until then, or an event without a key.
	failuresSpread bool
	// suspect is the key that last crowded out the others, or nil.
	suspect *lane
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
		next = f.retryOrGiveUp(j, err)
	default:
		d.giveUp(err)
	}
	if !d.givenUp || j.watchedForCrash {
		d.Message.SaveRetry(d.Retry)
	}
	return next
}

// retryOrGiveUp applies the retry policy to an event whose handler returned err.
func (f *Feed) retryOrGiveUp(j *job, err error) step {
	d := j.delivery
	d.Err = err
	requestedDelay, requested := runtime.RetryDelay(err)
	f.mu.Lock()
	cause := f.noteFailure(j, requested)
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
	if details := append(describe(d), slog.Duration("delay", delay)); firstHere && !d.Retry.Outage {
		f.log.limited(slog.LevelWarn, text, details...)
	} else {
		f.log.always(slog.LevelDebug, text, details...)
	}
	return step{delay: delay, failed: true}
}

// noteFailure records a retryable failure, under the feed's lock. It returns the
// cause for a dead letter if the consumer gives up on the event, and otherwise nil.
func (f *Feed) noteFailure(j *job, delayRequested bool) error {
	d := j.delivery
	if d.lane == nil {
		f.failuresSpread = true
	} else if d.lane.firstFailure == 0 {
		d.lane.firstFailure, f.failuresSpread = j.number, true
	}
	if period := f.successes + 1; d.lastFailedIn != period {
		d.lastFailedIn = period
		f.failedEvents++
	}
	d.Retry.Outage = f.policy.OutageThreshold > 0 && f.failedEvents >= f.policy.OutageThreshold
	if d.Retry.Outage {
		f.continueOutage(d.Err)
		return nil
	}

	d.Retry.Failures++
	if d.lane != nil && !delayRequested {
		if cause := f.makeRoom(d); cause != nil {
			return cause
		}
	}
	if d.Retry.Failures < f.policy.MaxAttempts {
		return nil
	}
	if d.lane != nil {
		d.lane.exhausted = true
	}
	return d.Err
}

// noteSuccess records that a handler took an event, under the feed's lock.
func (f *Feed) noteSuccess(j *job) {
	f.successes++
	f.newestSuccess = max(f.newestSuccess, j.number)
	f.failedEvents, f.failuresSpread = 0, false
	if l := j.delivery.lane; l != nil {
		l.keyFailures = keyFailures{}
	}
	f.endOutage()
}

func newBackOff(first, limit time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: limit, Multiplier: 2, RandomizationFactor: 0.2}
}
