package cehttp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const (
	// maxRetryWait is the longest that Send sleeps before a retry. If a target asks
	// for more, Send returns and leaves the wait to its caller.
	maxRetryWait = 30 * time.Second
	// maxPause keeps one absurd Retry-After from stopping a Sender for good.
	maxPause = 5 * time.Minute
	// gonePause is how long a Sender sends nothing after a 410. It then tries again,
	// because proxies and half-finished deployments answer 410 too.
	gonePause = 30 * time.Second
)

// throttle holds back the requests of every call on one Sender, as its target asks.
type throttle struct {
	pause atomic.Pointer[pause]
	// interval is the time.Duration between requests that keeps the rate allowed by
	// a handshake. It is zero if there is no limit.
	interval atomic.Int64
	// lastRequest holds the time of the last request. Taking it out is a lock for
	// which callers queue in order, and which they can stop waiting for.
	lastRequest chan time.Time
}

// pause is a response that stops all requests for a while.
type pause struct {
	cause *StatusError
	until time.Time
}

func newThrottle() *throttle {
	t := &throttle{lastRequest: make(chan time.Time, 1)}
	t.lastRequest <- time.Time{}
	return t
}

// setRate limits requests to perMinute. Zero removes the limit.
func (t *throttle) setRate(perMinute int) {
	var interval time.Duration
	if perMinute > 0 {
		interval = (time.Minute-1)/time.Duration(perMinute) + 1 // Rounded up.
	}
	t.interval.Store(int64(interval))
}

// noteRefusal starts a pause if the response calls for one. It never shortens a pause.
func (t *throttle) noteRefusal(status *StatusError) {
	var length time.Duration
	switch status.StatusCode {
	case http.StatusTooManyRequests:
		length = min(status.RetryAfter, maxPause)
	case http.StatusGone:
		length = gonePause
	}
	if length == 0 {
		return
	}
	next := &pause{cause: status, until: time.Now().Add(length)}
	for {
		current := t.pause.Load()
		if current != nil && current.until.After(next.until) || t.pause.CompareAndSwap(current, next) {
			return
		}
	}
}

// wait returns nil when a request may be made. After an error, the request can
// still be made later.
func (t *throttle) wait(ctx context.Context) error {
	if err := t.waitForPause(ctx); err != nil {
		return err
	}
	interval := time.Duration(t.interval.Load())
	if interval == 0 {
		return nil
	}
	var last time.Time
	select {
	case last = <-t.lastRequest:
	case <-ctx.Done():
		return rateError(ctx.Err())
	}
	defer func() { t.lastRequest <- last }()
	if err := sleep(ctx, time.Until(last.Add(interval))); err != nil {
		return runtime.RetryAfter(rateError(err), time.Until(last.Add(interval)))
	}
	if err := t.waitForPause(ctx); err != nil { // A pause may have begun meanwhile.
		return err
	}
	last = time.Now()
	return nil
}

func rateError(cause error) error {
	return fmt.Errorf("waiting to keep the rate that the target allows: %w", cause)
}

func (t *throttle) waitForPause(ctx context.Context) error {
	for {
		p := t.pause.Load()
		if p == nil {
			return nil
		}
		left := time.Until(p.until)
		if left <= 0 {
			return nil
		}
		// A target that is gone will probably stay gone, so no caller is kept waiting for it.
		err := errTargetGone
		if p.cause.StatusCode != http.StatusGone {
			err = sleepBeforeRetry(ctx, left)
		}
		if err != nil {
			return runtime.RetryAfter(fmt.Errorf("the sender is paused after %w: %w", p.cause, err), time.Until(p.until))
		}
	}
}

var (
	errTargetGone  = errors.New("the target may have been removed")
	errWaitTooLong = fmt.Errorf("the wait would be longer than %v", maxRetryWait)
)

// sleepBeforeRetry is like sleep, but fails at once for a delay above maxRetryWait.
func sleepBeforeRetry(ctx context.Context, delay time.Duration) error {
	if delay > maxRetryWait && ctx.Err() == nil {
		return errWaitTooLong
	}
	return sleep(ctx, delay)
}

// sleep waits for delay. It fails at once if the deadline of ctx comes sooner.
func sleep(ctx context.Context, delay time.Duration) error {
	if err := ctx.Err(); err != nil || delay <= 0 {
		return err
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < delay {
		return context.DeadlineExceeded
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}
