package cedelivery

import (
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// schedule decides which delivery runs next. The feed's lock guards it, and is
// held for every function in this file.
//
// Only the oldest delivery of a key is ever active, and the others wait in the
// key's lane. An active delivery is in one of the queues, is running as a job,
// or is sleeping on a timer, which takes no worker.
type schedule struct {
	lanes map[string]*lane

	untried     queue // Ready for their first call.
	retries     queue // Due for another call.
	isolated    queue // Have to run alone, because they may have crashed the process.
	deadLetters queue // Have to be stored as dead letters.
	// retryIsNext makes untried events and retries take turns, so that neither
	// starves, and a run of failures of one kind does not look like an outage.
	retryIsNext bool

	sleeping map[*Delivery]*time.Timer

	running []*job
	// Storing dead letters has its own workers, so that a destination that hangs
	// takes none from the handler.
	calls, stores int
	// runningAlone is true while a call has to be the only one. Calls that are
	// overdue do not count for that, so that one which hangs cannot stop all others.
	runningAlone bool
	overdue      int
	jobsStarted  uint64
}

// progress is the consumer's own part of a [Delivery].
type progress struct {
	partition  *Partition
	lane       *lane
	nextInLane *Delivery
	// givenUp is true when only storing the dead letter is left.
	givenUp bool
	backOff *backoff.ExponentialBackOff
	// lastFailedIn is the period in which it last failed, or 0. The first period
	// is number 1, and each success begins the next.
	lastFailedIn uint64
}

// lane is the deliveries of one key, linked from the oldest on.
type lane struct {
	first, last *Delivery
	load        Load
	keyFailures
}

type queue []*Delivery

func (q *queue) push(d *Delivery) { *q = append(*q, d) }

func (q *queue) takeFirst() *Delivery {
	d := (*q)[0]
	(*q)[0], *q = nil, (*q)[1:]
	return d
}

func (q *queue) take(i int) *Delivery {
	d := (*q)[i]
	*q = slices.Delete(*q, i, i+1)
	return d
}

func (d *Delivery) detach() {
	if detacher, ok := d.Message.(Detacher); ok {
		detacher.Detach()
	}
}

// admit takes charge of a new delivery.
func (f *Feed) admit(d *Delivery) {
	if d.Event == nil {
		d.giveUp(d.Err)
	} else if d.Retry.Crashes >= crashesUntilDeadLetter {
		d.giveUp(errCrashes(d.Retry.Crashes))
	}
	f.held.Add(d.Size)
	if d.Retry.Outage && f.successes == 0 {
		// An earlier consumer saw an outage, and nothing shows that it is over.
		f.failedEvents = max(f.failedEvents, f.policy.OutageThreshold)
	}
	if d.Key == "" {
		f.activate(d)
		return
	}
	if d.lane = f.lanes[d.Key]; d.lane == nil {
		d.lane = &lane{first: d}
		f.lanes[d.Key] = d.lane
		f.activate(d)
	} else {
		d.detach()
		d.lane.last.nextInLane = d
	}
	d.lane.last = d
	d.lane.load.Add(d.Size)
}

func (d *Delivery) giveUp(cause error) {
	d.detach()
	d.Err, d.givenUp, d.backOff = cause, true, nil
}

// activate is called when d has become the oldest delivery of its key.
func (f *Feed) activate(d *Delivery) {
	if d.givenUp || d.Retry.NotBefore.IsZero() {
		f.enqueue(d)
		return
	}
	d.detach()
	f.sleep(d, time.Until(d.Retry.NotBefore))
}

func (f *Feed) enqueue(d *Delivery) {
	switch {
	case d.givenUp:
		f.deadLetters.push(d)
	case d.Retry.Crashes > 0:
		f.isolated.push(d)
	case d.Retry.Attempts > 0:
		f.retries.push(d)
	default:
		f.untried.push(d)
	}
}

func (f *Feed) sleep(d *Delivery, delay time.Duration) {
	if delay <= 0 {
		f.enqueue(d)
		return
	}
	f.sleeping[d] = time.AfterFunc(delay, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.sleeping[d] != nil {
			delete(f.sleeping, d)
			f.enqueue(d)
			f.dispatch()
		}
	})
}

// release forgets an active delivery, and activates the next one of its key.
func (f *Feed) release(d *Delivery) {
	f.forget(d)
	if d.lane == nil {
		return
	}
	next := d.nextInLane
	d.lane.first, d.nextInLane = next, nil
	if next == nil {
		delete(f.lanes, d.Key)
		return
	}
	f.dropIfDue(next)
	f.activate(next)
}

func (f *Feed) forget(d *Delivery) {
	f.held.Remove(d.Size)
	if f.held.Events == 0 {
		f.endOutage() // Nothing is left that could end it.
	}
	if d.lane != nil {
		d.lane.load.Remove(d.Size)
	}
}

// dropRevoked forgets every delivery of a revoked partition that is not running.
func (f *Feed) dropRevoked() {
	// Those that wait in a lane go first, so that none of them is activated below.
	for _, l := range f.lanes {
		l.last = l.first
		for d := l.first.nextInLane; d != nil; d = d.nextInLane {
			if d.partition.revoked {
				f.forget(d)
			} else {
				l.last.nextInLane, l.last = d, d
			}
		}
		l.last.nextInLane = nil
	}
	var dropped []*Delivery
	drop := func(d *Delivery) bool {
		if d.partition.revoked {
			dropped = append(dropped, d)
		}
		return d.partition.revoked
	}
	for _, q := range []*queue{&f.untried, &f.retries, &f.isolated, &f.deadLetters} {
		*q = slices.DeleteFunc(*q, drop)
	}
	for d, timer := range f.sleeping {
		if drop(d) {
			timer.Stop()
			delete(f.sleeping, d)
		}
	}
	for _, d := range dropped {
		f.release(d)
	}
}

// dispatch follows every change. It starts a worker for each job that can run now.
func (f *Feed) dispatch() {
	for j := f.nextJob(); j != nil; j = f.nextJob() {
		go f.work(j)
	}
	f.wakeWaiters()
}

// nextJob returns a job that can run now, and counts it as running, or nil.
func (f *Feed) nextJob() *job {
	var j *job
	if len(f.deadLetters) > 0 && f.stores < f.policy.Concurrency {
		j = &job{delivery: f.deadLetters.takeFirst(), storesLetter: true}
		f.stores++
	} else if d := f.nextCall(); d != nil {
		j = &job{delivery: d, watchedForCrash: d.mayCrash(), alone: f.runningAlone}
		f.calls++
	} else {
		return nil
	}
	f.jobsStarted++
	j.feed, j.number, j.index = f, f.jobsStarted, len(f.running)
	f.running = append(f.running, j)
	return j
}

func (f *Feed) nextCall() *Delivery {
	switch {
	case f.runningAlone || f.calls >= f.policy.Concurrency:
		return nil
	case len(f.isolated) > 0:
		if f.calls > f.overdue {
			return nil
		}
		f.runningAlone = true
		return f.isolated.takeFirst()
	case len(f.untried) == 0 && len(f.retries) == 0:
		return nil
	case f.outage != nil && !f.startProbe():
		return nil
	case len(f.untried) == 0 || f.retryIsNext && len(f.retries) > 0:
		f.retryIsNext = false
		return f.retries.takeFirst()
	case f.outage != nil:
		f.retryIsNext = true
		return f.untried.take(f.outage.chooseUntried(len(f.untried)))
	default:
		f.retryIsNext = true
		return f.untried.takeFirst()
	}
}

// endJob frees the worker of j.
func (f *Feed) endJob(j *job) {
	last := len(f.running) - 1
	moved := f.running[last]
	f.running[j.index], moved.index = moved, j.index
	f.running[last], f.running = nil, f.running[:last]
	switch {
	case j.storesLetter:
		f.stores--
	case j.overdue:
		f.calls--
		f.overdue--
	default:
		f.calls--
		f.runningAlone = false
	}
}

// idle reports whether nothing runs. Since dispatch starts all that can, whatever
// is still held then waits for a retry, or for the next probe of an outage.
func (f *Feed) idle() bool { return len(f.running) == 0 }
