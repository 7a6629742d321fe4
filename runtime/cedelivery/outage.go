package cedelivery

import (
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// The first probes of an outage follow each other quickly, because a short run
// of bad events looks the same at first, and should cost the others little time.
const (
	firstProbeDelay = 2 * time.Millisecond
	maxProbeDelay   = time.Second
)

// outage is a time in which every call fails. The only calls are then probes,
// which are spaced out. The feed's lock guards it.
type outage struct {
	lastErr error

	probeDue      bool
	probeDelay    *backoff.ExponentialBackOff
	probeTimer    *time.Timer
	newestWasLast bool
}

// continueOutage notes a failure during an outage, which begins if there was none.
func (f *Feed) continueOutage(err error) {
	if f.outage == nil {
		limit := min(maxProbeDelay, f.policy.MaxRetryDelay)
		f.outage = &outage{probeDue: true, probeDelay: newBackOff(min(firstProbeDelay, limit), limit)}
		f.retryIsNext = false // New events go first.
	}
	f.outage.lastErr = err
}

// startProbe reports whether a call may start now. If so, the next has to wait.
func (f *Feed) startProbe() bool {
	o := f.outage
	if !o.probeDue {
		return false
	}
	o.probeDue = false
	o.stopTimer()
	o.probeTimer = time.AfterFunc(o.probeDelay.NextBackOff(), func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		o.probeDue = true
		f.dispatch()
	})
	return true
}

// chooseUntried returns the index of the next of count untried events to probe
// with. What looks like an outage may be a run of bad events. The newest event
// finds the end of such a run, and a random one finds a gap between two runs.
func (o *outage) chooseUntried(count int) int {
	if o.newestWasLast = !o.newestWasLast; o.newestWasLast {
		return count - 1
	}
	return rand.IntN(count)
}

func (o *outage) stopTimer() {
	if o.probeTimer != nil {
		o.probeTimer.Stop()
	}
}

func (f *Feed) endOutage() {
	if f.outage != nil {
		f.outage.stopTimer()
		f.outage = nil
	}
}

// logOutage says when an outage begins, goes on and ends.
func (f *Feed) logOutage(log *conditionLog) {
	var err error
	f.mu.Lock()
	held := f.held.Events
	if f.outage != nil {
		err = f.outage.lastErr
	}
	f.mu.Unlock()
	log.update(err, slog.Int("held", held))
}
