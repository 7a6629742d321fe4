package cehttp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/answer"
)

const (
	// maxWait is the longest that Send sleeps at a time. Asked for more, it returns.
	maxWait = 30 * time.Second
	// maxPause keeps one wild Retry-After from stopping a Sender for good.
	maxPause = 5 * time.Minute
)

// deliver tries events in one request until each is settled or the attempts are
// used up, and returns how many are left that another attempt could get through.
// A retry has the same bytes, less any events that the receiver has settled.
func (s *Sender) deliver(ctx context.Context, events []*outgoing) (left int) {
	m := s.messageFor(events)
	delays := backoff.ExponentialBackOff{
		InitialInterval: s.config.firstDelay, Multiplier: 2, MaxInterval: maxWait,
		RandomizationFactor: backoff.DefaultRandomizationFactor,
	}
	for attempt := 1; ; attempt++ {
		if retry, err := s.waitOutPause(ctx); err != nil {
			return len(settle(events, err, retry))
		}
		retry, err := s.post(ctx, m, len(events))
		again := settle(events, err, retry)
		if len(again) == 0 || attempt == s.config.attempts {
			return len(again)
		}
		delay := max(min(delays.NextBackOff(), maxWait), askedDelay(err))
		s.config.log().DebugContext(ctx, "delivery failed", "events", len(again), "attempt", attempt, "delay", delay, "error", err)
		if err := sleep(ctx, delay); err != nil {
			for _, o := range again {
				if !errors.Is(o.err, err) {
					o.err = fmt.Errorf("%w (not retried: %w)", o.err, err)
				}
			}
			return len(again)
		}
		if len(again) < len(events) {
			events, m = again, s.messageFor(again)
		}
	}
}

// askedDelay returns the wait that the reply handler or the receiver asked for, or zero.
func askedDelay(err error) time.Duration {
	delay, _ := runtime.RetryDelay(err)
	if status, ok := errors.AsType[*StatusError](err); ok {
		return max(delay, status.RetryAfter)
	}
	return delay
}

func (s *Sender) messageFor(events []*outgoing) message {
	if s.config.batchSize == 0 {
		return events[0].message
	}
	envelopes := make([][]byte, len(events))
	for i, o := range events {
		envelopes[i] = o.body
	}
	return s.config.batchMessage(envelopes)
}

// post makes one attempt. With an error it says whether another can help.
func (s *Sender) post(ctx context.Context, m message, count int) (retry bool, err error) {
	attemptCtx, cancel := s.target.attempt(ctx)
	defer cancel()
	response, err := s.target.do(attemptCtx, http.MethodPost, m)
	if err != nil {
		return true, err
	}
	defer drain(response)
	switch {
	case !succeeded(response):
		status := s.target.statusError(response, count)
		s.startPause(status)
		return answer.Retryable(status.StatusCode), status
	case s.config.replies != nil:
		return s.handleReply(ctx, response)
	default:
		return false, nil
	}
}

// settle records the outcome of an attempt, and returns the events to try again.
func settle(events []*outgoing, err error, retry bool) (again []*outgoing) {
	// Not errors.As: a StatusError inside another error is about another request.
	status, _ := err.(*StatusError) //nolint:errorlint // See above.
	for i, o := range events {
		o.err, o.retryable = err, retry
		if status != nil && status.perEvent != nil {
			o.err, o.retryable = nil, false
			if own := status.perEvent[i]; own != nil {
				o.err, o.retryable = own, answer.Retryable(own.StatusCode)
			}
		}
		if o.retryable {
			again = append(again, o)
		}
	}
	return again
}

// pause is a response that holds back every request: 429 for a while, 410 for good.
type pause struct {
	cause *StatusError
	until time.Time
}

func (s *Sender) startPause(status *StatusError) {
	if status.StatusCode != http.StatusGone && (status.StatusCode != http.StatusTooManyRequests || status.RetryAfter == 0) {
		return
	}
	next := &pause{cause: status, until: time.Now().Add(min(status.RetryAfter, maxPause))}
	for {
		current := s.pause.Load()
		outlasted := current != nil && !next.final() && (current.final() || current.until.After(next.until))
		if outlasted || s.pause.CompareAndSwap(current, next) {
			return
		}
	}
}

func (p *pause) final() bool { return p.cause.StatusCode == http.StatusGone }

// waitOutPause returns nil once requests may be made. With an error it says whether they ever may.
func (s *Sender) waitOutPause(ctx context.Context) (retry bool, err error) {
	for {
		p := s.pause.Load()
		if p == nil || !p.final() && !time.Now().Before(p.until) {
			return false, nil
		}
		if p.final() {
			return false, fmt.Errorf("not sent, as the target is retired: %w", p.cause)
		}
		if err := sleep(ctx, time.Until(p.until)); err != nil {
			return true, fmt.Errorf("not sent, as the target asked for a pause (%w): %w", err, p.cause)
		}
	}
}

var errWaitTooLong = fmt.Errorf("the wait would be longer than %v", maxWait)

// sleep waits for delay. It fails at once if it could not see the wait through.
func sleep(ctx context.Context, delay time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if delay > maxWait {
		return errWaitTooLong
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
