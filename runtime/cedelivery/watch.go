package cedelivery

import (
	"context"
	"fmt"
	"log/slog"
	"time"
)

const (
	watchInterval = 100 * time.Millisecond
	// slowCall is when a running call is logged, unless the handler timeout is short.
	slowCall = 30 * time.Second
)

// watch does what depends only on time passing: it deals with calls that take
// too long, and logs trouble that lasts.
func (f *Feed) watch(ctx context.Context) {
	broker := &conditionLog{
		log: f.log, level: slog.LevelError,
		text:      "the consumer has trouble with its broker, and keeps trying",
		recovered: "the broker is working again",
	}
	outage := &conditionLog{
		log: f.log, level: slog.LevelError,
		text:      "outage: every handler call fails, so events wait and none runs out of attempts",
		recovered: "the outage is over",
	}
	slow := &conditionLog{log: f.log, level: slog.LevelWarn, text: "a handler call is slow or stuck"}
	every(ctx, watchInterval, func() {
		broker.update(f.health.err())
		f.logOutage(outage)
		f.logSlowCalls(slow)
		if timeout := f.policy.HandlerTimeout; timeout > 0 {
			grace := max(timeout/10, cancelGrace)
			f.abandonCalls(func(j *job) bool { return j.age()-timeout > grace })
		}
		f.mu.Lock()
		f.markOverdueCalls()
		f.endProbations()
		f.mu.Unlock()
	})
}

// age returns how long the handler of j has been running, or 0.
func (j *job) age() time.Duration {
	if called := j.called.Load(); called != 0 {
		return j.feed.clock() - time.Duration(called)
	}
	return 0
}

// logSlowCalls names the call that has run longest, if it is slow.
func (f *Feed) logSlowCalls(log *conditionLog) {
	threshold := slowCall
	if f.policy.HandlerTimeout > 0 {
		threshold = min(threshold, f.policy.HandlerTimeout/4)
	}
	var slowest time.Duration
	var details []slog.Attr
	count := 0
	f.mu.Lock()
	for _, j := range f.running {
		if age := j.age(); age > threshold {
			count++
			if age > slowest {
				slowest, details = age, identify(j.delivery.Event)
			}
		}
	}
	f.mu.Unlock()
	if count == 0 {
		log.update(nil)
		return
	}
	log.update(fmt.Errorf("it has not returned after %v", slowest.Round(time.Millisecond)), append(details, slog.Int("slow_calls", count))...)
}

// abandonCalls stops waiting for the chosen calls, whose contexts have ended
// without effect. Each counts as a failure, and its worker is replaced.
func (f *Feed) abandonCalls(chosen func(*job) bool) {
	var abandoned []*job
	f.mu.Lock()
	for _, j := range f.running {
		if j.age() > 0 && chosen(j) && j.ended.CompareAndSwap(false, true) {
			f.abandoned.Add(1)
			abandoned = append(abandoned, j)
		}
	}
	f.mu.Unlock()
	for _, j := range abandoned {
		f.log.limited(slog.LevelError, "a handler call ignores its cancelled context, and is left running", identify(j.delivery.Event)...)
		go f.endFromOutside(j, f.errTimeout())
	}
}
