package cedelivery

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const (
	// linesPerMinute is how often one message is logged. Further ones are counted.
	linesPerMinute = 10
	// reminderInterval is how often trouble that lasts is logged again.
	reminderInterval = 20 * time.Second
)

// limitedLog keeps a flood of failures from becoming a flood of log lines.
type limitedLog struct {
	ctx    context.Context
	logger *slog.Logger

	mu     sync.Mutex
	quotas map[string]logQuota // By message.
}

type logQuota struct {
	since            time.Time
	written, omitted int
}

func newLimitedLog(ctx context.Context, logger *slog.Logger) *limitedLog {
	return &limitedLog{ctx: ctx, logger: logger, quotas: map[string]logQuota{}}
}

func (l *limitedLog) always(level slog.Level, text string, details ...slog.Attr) {
	l.logger.LogAttrs(l.ctx, level, text, details...)
}

// limited logs at level within the message's quota, and at debug level beyond it.
func (l *limitedLog) limited(level slog.Level, text string, details ...slog.Attr) {
	l.mu.Lock()
	quota := l.quotas[text]
	if time.Since(quota.since) >= time.Minute {
		if quota.omitted > 0 {
			details = append(details, slog.Int("similar_lines_omitted", quota.omitted))
		}
		quota = logQuota{since: time.Now()}
	}
	if quota.written < linesPerMinute {
		quota.written++
	} else {
		quota.omitted++
		level = slog.LevelDebug
	}
	l.quotas[text] = quota
	l.mu.Unlock()
	l.always(level, text, details...)
}

// conditionLog reports one kind of trouble when it begins, at intervals while
// it lasts, and when it ends.
type conditionLog struct {
	log             *limitedLog
	level           slog.Level
	text, recovered string

	began, lastLogged time.Time // Zero while there is no trouble.
}

// update takes the current trouble, or nil.
func (c *conditionLog) update(err error, details ...slog.Attr) {
	if err == nil {
		if !c.began.IsZero() && c.recovered != "" {
			c.log.limited(slog.LevelInfo, c.recovered, slog.Duration("lasted", time.Since(c.began)))
		}
		c.began, c.lastLogged = time.Time{}, time.Time{}
		return
	}
	if c.began.IsZero() {
		c.began = time.Now()
	}
	if time.Since(c.lastLogged) >= reminderInterval {
		c.lastLogged = time.Now()
		c.log.limited(c.level, c.text, append(details, slog.Time("since", c.began), slog.Any("error", err))...)
	}
}

func identify(e *runtime.Event) []slog.Attr {
	if e == nil {
		return nil
	}
	return []slog.Attr{slog.String("type", e.Type), slog.String("source", e.Source), slog.String("id", e.ID)}
}

// describe returns the details of a delivery that has failed.
func describe(d *Delivery) []slog.Attr {
	details := append(identify(d.Event), slog.Int("attempts", d.Retry.Attempts), slog.Any("error", d.Err))
	if panicked, ok := errors.AsType[*runtime.PanicError](d.Err); ok {
		details = append(details, slog.String("stack", string(panicked.Stack)))
	}
	return details
}
