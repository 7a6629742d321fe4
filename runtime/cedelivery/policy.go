// Package cedelivery holds what the consumers of cemem, cenats and cekafka have
// in common: the [Policy] that steers them, and the [DeadLetter] they leave.
package cedelivery

import (
	"errors"
	"log/slog"
	"time"
)

// ErrDrainTimeout says that a consumer was still at work when
// [Policy.DrainTimeout] ran out. No unfinished event was acknowledged.
var ErrDrainTimeout = errors.New("the drain timeout ran out")

// Policy says how a consumer calls its handler. A zero field has its default,
// and the default retries go on for about 80 seconds.
type Policy struct {
	// Concurrency is the number of handler calls that may run at once. The default is 32.
	Concurrency int

	// MaxAttempts is the number of failed calls after which an event becomes a
	// dead letter. The default is 15.
	MaxAttempts int
	// FirstRetryDelay is the wait after an event's first failure. It doubles with
	// each further one, and varies by a fifth either way. The default is 100 ms.
	FirstRetryDelay time.Duration
	// MaxRetryDelay is where the doubling ends. The default is 10 s.
	MaxRetryDelay time.Duration

	// DrainTimeout is how long after the consumer is told to stop its handlers'
	// contexts are cancelled. The default is 25 s.
	DrainTimeout time.Duration

	// MaxHeldEvents and MaxHeldBytes bound what a consumer has taken from its
	// broker and not yet settled. The defaults are 10,000 events and 64 MiB. In
	// cemem the queue's capacity takes their place.
	MaxHeldEvents, MaxHeldBytes int

	// Logger reports failures. The default is [slog.Default].
	Logger *slog.Logger
}
