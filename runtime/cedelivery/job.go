package cedelivery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// job is one step for one delivery: a handler call, or an attempt to store the
// dead letter. A worker runs it without the feed's lock.
type job struct {
	feed     *Feed
	delivery *Delivery
	number   uint64 // Jobs are numbered in the order in which they start.
	index    int    // In schedule.running.

	storesLetter    bool
	watchedForCrash bool
	alone           bool
	overdue         bool // It has run for longer than a probation.

	// attempt is the number of the handler call, and called is when it began, on
	// the feed's clock. Both are zero until then.
	attempt int
	called  atomic.Int64
	context callContext
	// ended is set by whoever ends a call: its worker, or abandonCalls.
	ended atomic.Bool
}

// clock returns the time since the feed was made, which is never 0.
func (f *Feed) clock() time.Duration { return time.Since(f.began) + 1 }

// step says what follows a job: the delivery is done, or is tried again after a delay.
type step struct {
	done  bool
	delay time.Duration
	// succeeded is true if a handler took the event, and failed if it asked for a
	// retry. An event that is ignored, or refused for good, is neither.
	succeeded, failed bool
}

// work runs j, and then further jobs for as long as there are any.
func (f *Feed) work(j *job) {
	defer func() {
		// j is only left set if the handler called runtime.Goexit, as testing.T's Fatal does.
		if j != nil && f.claimResult(j) {
			f.endFromOutside(j, errors.New("the handler ended its goroutine"))
		}
	}()
	for j != nil {
		var next step
		if j.storesLetter {
			next = f.storeDeadLetter(j.delivery)
		} else if ignored, err := f.callHandler(j); f.claimResult(j) {
			next = f.judge(j, ignored, err)
		} else {
			j = nil
			return
		}
		f.mu.Lock()
		f.finish(j, next)
		j = f.nextJob()
		f.dispatch()
		f.mu.Unlock()
	}
}

// claimResult reports whether the result of a call still counts. It does not if
// the call was abandoned.
func (f *Feed) claimResult(j *job) bool {
	if j.ended.CompareAndSwap(false, true) {
		return true
	}
	f.abandoned.Add(-1)
	return false
}

// endFromOutside fails a call whose worker cannot.
func (f *Feed) endFromOutside(j *job, cause error) {
	next := f.judge(j, false, cause)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.finish(j, next)
	f.dispatch()
}

// finish ends a job, under the feed's lock.
func (f *Feed) finish(j *job, next step) {
	d := j.delivery
	f.endJob(j)
	if next.succeeded {
		f.noteSuccess(j)
	} else if f.outage != nil && !next.failed && !j.storesLetter {
		f.outage.probeDue = true // This call showed nothing about the outage.
	}
	if next.done || d.partition.revoked {
		f.release(d)
	} else {
		f.sleep(d, next.delay)
	}
}

func (f *Feed) callHandler(j *job) (ignored bool, err error) {
	d := j.delivery
	d.Retry.Attempts++
	if j.watchedForCrash {
		f.recordCallBegins(d)
	}
	d.partition.awaitDeadline()
	if err := d.partition.ctx.Err(); err != nil {
		return false, err
	}
	// The handler may keep or change its event, and a retry needs the original.
	e := *d.Event
	e.Data = bytes.Clone(e.Data)
	j.attempt = d.Retry.Attempts
	j.called.Store(int64(f.clock()))

	ctx := &j.context
	ctx.job = j
	defer ctx.end()
	ignored, err = runtime.Invoke(ctx, f.handler, &e)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		// This hides err from errors.As, because a timeout is never permanent.
		err = fmt.Errorf("%w: %s", f.errTimeout(), fmt.Sprint(err))
	}
	return ignored, err
}

func (f *Feed) errTimeout() error {
	return fmt.Errorf("the handler did not finish within its timeout of %v", f.policy.HandlerTimeout)
}

const (
	maxCauseBytes = 1024

	firstStoreDelay = 100 * time.Millisecond
	maxStoreDelay   = 5 * time.Second
)

// storeDeadLetter makes one attempt to store d as a dead letter.
func (f *Feed) storeDeadLetter(d *Delivery) step {
	ctx, cancel := context.WithTimeout(d.partition.ctx, requestTimeout)
	defer cancel()
	cause := fmt.Sprint(d.Err) // Unlike Error, this copes with a nil pointer in the interface.
	if len(cause) > maxCauseBytes {
		cause = strings.Clone(strings.ToValidUTF8(cause[:maxCauseBytes], ""))
	}
	attempts := max(d.Retry.Attempts, d.Retry.Crashes)
	if err := d.Message.StoreDeadLetter(ctx, DeadLetter{Cause: cause, Attempts: attempts, Time: time.Now()}); err != nil {
		f.log.limited(slog.LevelError, "cannot store a dead letter; its event and its key wait until that works",
			append(describe(d), slog.Any("store_error", err))...)
		if d.backOff == nil {
			d.backOff = newBackOff(firstStoreDelay, maxStoreDelay)
		}
		return step{delay: d.backOff.NextBackOff()}
	}
	f.totals.deadLetters.Add(1)
	f.log.always(slog.LevelError, "event dead-lettered", describe(d)...)
	d.Message.Acknowledge()
	if d.Retry.Crashes > 0 {
		f.commitNow(d.partition) // Otherwise another bad event could have this one stored twice.
	}
	return step{done: true}
}
