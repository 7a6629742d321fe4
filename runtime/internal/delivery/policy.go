package delivery

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// DefaultLimit is how much a consumer holds unless told otherwise.
var DefaultLimit = Load{Events: 10_000, Bytes: 64 << 20}

// Load is an amount of events.
type Load struct{ Events, Bytes int }

// Add counts one more event.
func (l *Load) Add(size int) { l.Events++; l.Bytes += size }

// Remove undoes Add.
func (l *Load) Remove(size int) { l.Events--; l.Bytes -= size }

// Reaches reports whether l is at or over limit, in either measure.
func (l Load) Reaches(limit Load) bool { return l.Events >= limit.Events || l.Bytes >= limit.Bytes }

func (l Load) eighths(n int) Load { return Load{l.Events * n / 8, l.Bytes / 8 * n} }

// Resolve checks a user's policy and fills in its defaults.
func Resolve(p cedelivery.Policy) (cedelivery.Policy, error) {
	if min(p.Concurrency, p.MaxAttempts, p.MaxHeldEvents, p.MaxHeldBytes) < 0 ||
		min(p.FirstRetryDelay, p.MaxRetryDelay, p.DrainTimeout) < 0 {
		return p, fmt.Errorf("the Policy has a negative field: %+v", p)
	}
	p.Concurrency = cmp.Or(p.Concurrency, 32)
	p.MaxAttempts = cmp.Or(p.MaxAttempts, 15)
	p.MaxRetryDelay = cmp.Or(p.MaxRetryDelay, max(10*time.Second, p.FirstRetryDelay))
	p.FirstRetryDelay = cmp.Or(p.FirstRetryDelay, min(100*time.Millisecond, p.MaxRetryDelay))
	p.DrainTimeout = cmp.Or(p.DrainTimeout, 25*time.Second)
	p.MaxHeldEvents = cmp.Or(p.MaxHeldEvents, DefaultLimit.Events)
	p.MaxHeldBytes = cmp.Or(p.MaxHeldBytes, DefaultLimit.Bytes)
	p.Logger = cmp.Or(p.Logger, slog.Default())
	if p.FirstRetryDelay > p.MaxRetryDelay {
		return p, fmt.Errorf("the Policy's FirstRetryDelay of %v is above its MaxRetryDelay of %v", p.FirstRetryDelay, p.MaxRetryDelay)
	}
	return p, nil
}

func newBackOff(first, limit time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: limit, Multiplier: 2, RandomizationFactor: 0.2}
}
