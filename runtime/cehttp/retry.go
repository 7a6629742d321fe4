package cehttp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/answer"
)

// deliver sends events in one request, and retries until each is accepted or
// refused for good, or the attempts are used up. A retry leaves out the events that
// need none. It returns how many events failed in a way that a retry could fix.
func (s *Sender) deliver(ctx context.Context, events []*outgoing) (retryable int) {
	m := s.messageFor(events)
	delays := backoff.ExponentialBackOff{
		InitialInterval:     s.config.firstDelay,
		Multiplier:          2,
		MaxInterval:         maxRetryWait,
		RandomizationFactor: backoff.DefaultRandomizationFactor,
	}
	for failedAttempts := 0; ; {
		if err := s.throttle.wait(ctx); err != nil {
			return giveUp(events, err)
		}
		retry, err := s.post(ctx, m, len(events))
		again := recordAttempt(events, err, retry)
		if len(again) == 0 {
			return 0
		}
		if len(again) < len(events) {
			events, m = again, s.messageFor(again)
			// A receiver that only ran out of time for a long batch is making progress.
			if !slices.ContainsFunc(again, func(o *outgoing) bool { return !o.notStarted }) {
				continue
			}
		}
		if failedAttempts++; failedAttempts == s.config.attempts {
			return len(events)
		}
		delay := max(min(delays.NextBackOff(), maxRetryWait), requestedDelay(err))
		s.config.log().DebugContext(ctx, "delivery failed", "events", len(events), "attempt", failedAttempts, "delay", delay, "error", err)
		if err := sleepBeforeRetry(ctx, delay); err != nil {
			return giveUp(events, err)
		}
	}
}

func (s *Sender) messageFor(events []*outgoing) message {
	if s.config.batchSize == 0 {
		return events[0].message
	}
	return s.config.batchMessage(events)
}

// post makes one attempt to send m, which holds count events. With an error it
// reports whether another attempt can help.
func (s *Sender) post(ctx context.Context, m message, count int) (retry bool, err error) {
	if m, err = s.config.sign(m); err != nil {
		return true, err
	}
	attemptCtx, cancel := s.target.withTimeout(ctx)
	defer cancel()
	response, err := s.target.do(attemptCtx, http.MethodPost, m)
	if err != nil {
		return true, err
	}
	defer drain(response)
	if succeeded(response) {
		return s.handleReply(ctx, response)
	}
	status := s.target.statusError(response, count)
	s.throttle.noteRefusal(status)
	return answer.Retryable(status.StatusCode), status
}

// recordAttempt stores the result of an attempt in each event, and returns those to try again.
func recordAttempt(events []*outgoing, err error, retry bool) (again []*outgoing) {
	var perEvent map[int]*StatusError
	// Not errors.As: a StatusError inside a reply handler's error is about another request.
	if status, ok := err.(*StatusError); ok { //nolint:errorlint // See above.
		perEvent = status.perEvent
	}
	for i, o := range events {
		o.attempts++
		switch own := perEvent[i]; {
		case perEvent == nil:
			o.err, o.retryable, o.notStarted = err, retry, false
		case own == nil:
			o.err, o.retryable = nil, false
		default:
			o.err, o.retryable, o.notStarted = own, answer.Retryable(own.StatusCode), own.notStarted
		}
		if o.retryable {
			again = append(again, o)
		}
	}
	return again
}

// giveUp records why events get no further attempt, and returns how many they are.
func giveUp(events []*outgoing, reason error) int {
	for _, o := range events {
		o.retryable = true
		if o.err == nil {
			o.err = fmt.Errorf("not sent: %w", reason)
		} else if !errors.Is(o.err, reason) {
			o.err = fmt.Errorf("%w (not retried: %w)", o.err, reason)
		}
	}
	return len(events)
}

// requestedDelay returns the wait that the receiver or the reply handler asked for, or zero.
func requestedDelay(err error) time.Duration {
	if delay, ok := runtime.RetryDelay(err); ok {
		return delay
	}
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.RetryAfter
	}
	return 0
}
