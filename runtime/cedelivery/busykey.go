package cedelivery

import (
	"fmt"
	"math"
)

// A key that fails for good loses only one event for each full round of retries.
// If it is busy, its events soon fill the consumer, and no other key's get in. The
// consumer then gives up on some of them early, but only when other keys are known
// to work, because an outage looks the same from inside a full consumer.
//
// The feed's lock is held for every function in this file.

// keyFailures is what a key has done since it last succeeded.
type keyFailures struct {
	// firstFailure is the number of the job in which the key began to fail, or 0.
	firstFailure uint64
	// exhausted is true once one of its events has used up its attempts.
	exhausted bool
	// toDrop is how many more of its events become dead letters without a call,
	// and dropCause is their cause.
	toDrop    int
	dropCause error
}

// crowdsOutOthers reports whether a key has failed through a whole round of
// retries, and takes three quarters of the consumer.
func (f *Feed) crowdsOutOthers(l *lane) bool {
	return l != nil && l.exhausted && l.load.Reaches(f.limit.eighths(6))
}

// othersWork reports whether the fault is with this key alone: a call that began
// after its first failed one has succeeded, and since the last success no other
// key has begun to fail.
func (f *Feed) othersWork(l *lane) bool {
	return f.newestSuccess > l.firstFailure && !f.failuresSpread
}

// capacity returns how much the consumer may hold now. When a key crowds out the
// others and it is not known whether those work, the only way to find out is to
// fetch some, so the limit is an eighth higher.
func (f *Feed) capacity() Load {
	if !f.crowdsOutOthers(f.suspect) || f.othersWork(f.suspect) {
		return f.limit
	}
	extra := f.limit.eighths(1)
	raise := func(limit, by int) int { return limit + min(by, math.MaxInt-limit) }
	return Load{raise(f.limit.Events, extra.Events), raise(f.limit.Bytes, extra.Bytes)}
}

// makeRoom is called when d has failed. If its key is starving the others, it
// returns the cause for giving up on d, and has the next eighth of the key's
// events follow. Those get no call, since each could take as long as a timeout.
func (f *Feed) makeRoom(d *Delivery) error {
	l := d.lane
	if !f.crowdsOutOthers(l) {
		return nil
	}
	f.suspect = l
	if !f.held.Reaches(f.limit) || !f.othersWork(l) {
		return nil
	}
	l.toDrop = l.load.Events / 8
	l.dropCause = fmt.Errorf("given up early, because its key keeps failing while other keys succeed, "+
		"and its events have filled the consumer: %w", d.Err)
	return l.dropCause
}

// dropIfDue gives up on d, which has become the oldest event of its key, if
// makeRoom asked for that and its reasons still hold.
func (f *Feed) dropIfDue(d *Delivery) {
	l := d.lane
	if l.toDrop == 0 || d.givenUp {
		return
	}
	if d.Retry.Requested || !f.othersWork(l) {
		l.toDrop = 0
		return
	}
	l.toDrop--
	d.giveUp(l.dropCause)
}
