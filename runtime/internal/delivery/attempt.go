package delivery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

const (
	maxCauseBytes = 1024

	burialTimeout    = 10 * time.Second
	firstBurialDelay = 100 * time.Millisecond
	maxBurialDelay   = 5 * time.Second
)

// Copy returns an event that shares nothing changeable with e.
func Copy(e *runtime.Event) *runtime.Event {
	return &runtime.Event{Attributes: e.Attributes, Data: bytes.Clone(e.Data)}
}

// call makes one attempt at a task.
func (l *Loop) call(t *Task) (settled bool, delay time.Duration) {
	t.attempts++
	_, t.Err = runtime.Invoke(t.Scope.ctx, l.handler, Copy(t.Event))
	if t.Err == nil {
		if t.lane != nil {
			t.lane.failing = false
		}
		if !l.healthy.Load() {
			l.healthy.Store(true)
		}
		t.Message.Settle()
		return true, 0
	}
	return false, l.failed(t)
}

// failed decides what follows a failed attempt, and returns how soon.
func (l *Loop) failed(t *Task) (delay time.Duration) {
	t.detach()
	if !runtime.ShouldRetry(t.Event, t.Err) || l.givesUp(t) {
		t.hopeless, t.backOff = true, nil
		return 0
	}
	if t.backOff == nil {
		t.backOff = newBackOff(l.policy.FirstRetryDelay, l.policy.MaxRetryDelay)
	}
	asked, _ := runtime.RetryDelay(t.Err)
	delay = max(t.backOff.NextBackOff(), asked)
	level := slog.LevelDebug
	if t.attempts == 1 {
		level = slog.LevelWarn
	}
	l.log(t, level, "handler failed; the event will be retried", slog.Duration("delay", delay))
	return delay
}

// givesUp reports whether a task that has just failed is out of attempts.
//
// A key that fails for good sheds one event per round of retries, so busy ones
// would fill the loop and shut out all others. When the loop is close to that,
// a key that has failed through a whole round gets one attempt per event. That
// would turn a long outage into a flood of dead letters, so the key also has to
// stand out: by its size, or by failing while others succeed.
func (l *Loop) givesUp(t *Task) bool {
	exhausted := t.attempts >= l.policy.MaxAttempts
	if t.lane == nil || !t.lane.failing {
		l.healthy.Store(false)
		if t.lane != nil {
			t.lane.failing = exhausted
		}
		return exhausted
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	standsOut := l.healthy.Load() || t.lane.load.Reaches(l.limit.eighths(1))
	return exhausted || standsOut && t.nextInLane != nil && l.held.Reaches(l.limit.eighths(6))
}

// bury makes one attempt to store a task as a dead letter.
func (l *Loop) bury(t *Task) (settled bool, delay time.Duration) {
	ctx, cancel := context.WithTimeout(t.Scope.ctx, burialTimeout)
	defer cancel()
	cause := fmt.Sprint(t.Err) // Unlike Error, it copes with a nil pointer in the interface.
	if len(cause) > maxCauseBytes {
		cause = strings.Clone(strings.ToValidUTF8(cause[:maxCauseBytes], ""))
	}
	err := t.Message.Bury(ctx, cedelivery.DeadLetter{Cause: cause, Attempts: t.attempts, Time: time.Now()})
	if err == nil {
		l.log(t, slog.LevelError, "event dead-lettered")
		t.Message.Settle()
		return true, 0
	}
	level := slog.LevelDebug
	if t.backOff == nil {
		level, t.backOff = slog.LevelError, newBackOff(firstBurialDelay, maxBurialDelay)
	}
	l.log(t, level, "cannot store a dead letter; the event stays unsettled until it can be", slog.Any("store_error", err))
	return false, t.backOff.NextBackOff()
}

func (l *Loop) log(t *Task, level slog.Level, text string, attrs ...slog.Attr) {
	if !l.policy.Logger.Enabled(t.Scope.ctx, level) {
		return
	}
	if e := t.Event; e != nil {
		attrs = append(attrs, slog.String("type", e.Type), slog.String("source", e.Source), slog.String("id", e.ID))
	}
	attrs = append(attrs, slog.Int("attempts", t.attempts), slog.Any("error", t.Err))
	if panicked, ok := errors.AsType[*runtime.PanicError](t.Err); ok {
		attrs = append(attrs, slog.String("stack", string(panicked.Stack)))
	}
	l.policy.Logger.LogAttrs(t.Scope.ctx, level, text, attrs...)
}
