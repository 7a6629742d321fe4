package cedelivery

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"
)

// Policy says how a consumer calls its handler. A zero field has its default,
// and the default retries go on for about 80 seconds.
type Policy struct {
	// Concurrency is the number of handler calls that may run at once. The default is 32.
	Concurrency int

	// HandlerTimeout is how long one call may take. Its context then ends, and
	// unless it still returns nil it has failed and is retried. A call that ignores
	// its context is left behind after a further tenth of the timeout, or at least
	// a second. The default is 5 minutes, and a negative value means no limit.
	HandlerTimeout time.Duration

	// MaxAttempts is the number of failed calls after which an event becomes a
	// dead letter. Calls during an outage do not count. The default is 15.
	MaxAttempts int
	// FirstRetryDelay is the wait after an event's first failure. It doubles with
	// each further one, and varies by a fifth either way. The default is 100 ms.
	FirstRetryDelay time.Duration
	// MaxRetryDelay is where the doubling ends. The default is 10 s.
	MaxRetryDelay time.Duration

	// OutageThreshold is how many different events have to fail, with no success in
	// between, for the consumer to assume that something the handler needs is down.
	// Until the next success it then makes about one call a second, and no event
	// runs out of attempts. The default is 10, and a negative value turns this off.
	OutageThreshold int

	// DrainTimeout is how long after the consumer is told to stop its handlers'
	// contexts are cancelled. The default is 25 s.
	DrainTimeout time.Duration

	// MaxHeldEvents and MaxHeldBytes limit what a consumer has fetched and not yet
	// acknowledged. The defaults are 10,000 events and 64 MiB. In cemem the queue's
	// capacity takes their place.
	MaxHeldEvents, MaxHeldBytes int

	// Logger reports failures. The default is [slog.Default].
	Logger *slog.Logger
}

// The defaults of [Policy.MaxHeldEvents] and [Policy.MaxHeldBytes].
const (
	DefaultMaxHeldEvents = 10_000
	DefaultMaxHeldBytes  = 64 << 20
)

// withDefaults checks a user's policy and fills in its zero fields.
func (p Policy) withDefaults() (Policy, error) {
	for _, field := range []struct {
		name     string
		negative bool
	}{
		{"Concurrency", p.Concurrency < 0},
		{"MaxAttempts", p.MaxAttempts < 0},
		{"FirstRetryDelay", p.FirstRetryDelay < 0},
		{"MaxRetryDelay", p.MaxRetryDelay < 0},
		{"DrainTimeout", p.DrainTimeout < 0},
		{"MaxHeldEvents", p.MaxHeldEvents < 0},
		{"MaxHeldBytes", p.MaxHeldBytes < 0},
	} {
		if field.negative {
			return p, fmt.Errorf("the Policy's %s is negative; leave it zero for the default", field.name)
		}
	}
	p.Concurrency = cmp.Or(p.Concurrency, 32)
	p.HandlerTimeout = cmp.Or(p.HandlerTimeout, 5*time.Minute)
	p.MaxAttempts = cmp.Or(p.MaxAttempts, 15)
	p.MaxRetryDelay = cmp.Or(p.MaxRetryDelay, max(10*time.Second, p.FirstRetryDelay))
	p.FirstRetryDelay = cmp.Or(p.FirstRetryDelay, min(100*time.Millisecond, p.MaxRetryDelay))
	p.OutageThreshold = cmp.Or(p.OutageThreshold, 10)
	p.DrainTimeout = cmp.Or(p.DrainTimeout, 25*time.Second)
	p.MaxHeldEvents = cmp.Or(p.MaxHeldEvents, DefaultMaxHeldEvents)
	p.MaxHeldBytes = cmp.Or(p.MaxHeldBytes, DefaultMaxHeldBytes)
	p.Logger = cmp.Or(p.Logger, slog.Default())
	if p.FirstRetryDelay > p.MaxRetryDelay {
		return p, fmt.Errorf("the Policy's FirstRetryDelay of %v is above its MaxRetryDelay of %v", p.FirstRetryDelay, p.MaxRetryDelay)
	}
	return p, nil
}
