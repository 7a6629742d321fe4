package cedelivery

import (
	"fmt"
	"slices"
	"time"
)

// An event that ends the process is found in three stages, so that an ordinary
// kill costs nothing and no other event is blamed:
//
//  1. After two crashes in a row, the consumer has the broker record each call
//     before it begins.
//  2. An event whose recorded call never returned runs alone from then on.
//  3. When it has also ended the process twice alone, it is a dead letter.
const (
	interruptionsUntilWatched = 2
	crashesUntilDeadLetter    = 3

	// probation is how long a process has to survive for the earlier crashes of its
	// partitions to be forgotten.
	probation = 30 * time.Second
)

func errCrashes(crashes int) error {
	return fmt.Errorf("the process crashed or was killed %d times in a row while it handled this event", crashes)
}

// mayCrash reports whether a call for d has to be recorded. It needs the feed's lock.
func (d *Delivery) mayCrash() bool {
	return d.Retry.Crashes > 0 || max(d.Interruptions, d.partition.interruptions) >= interruptionsUntilWatched
}

// recordCallBegins counts a crash before the call, since nothing can be stored
// after one. If the call returns, judge resets the count.
func (f *Feed) recordCallBegins(d *Delivery) {
	d.Retry.Crashes++
	d.Message.SaveRetry(d.Retry)
	f.commitNow(d.partition)
}

// markOverdueCalls stops long calls from keeping others out. It needs the feed's lock.
func (f *Feed) markOverdueCalls() {
	for _, j := range f.running {
		if !j.overdue && j.age() > probation {
			j.overdue = true
			f.overdue++
			f.runningAlone = f.runningAlone && !j.alone
		}
	}
	f.dispatch()
}

// endProbations forgets a partition's earlier crashes once its probation is over.
// A call that began during the probation has to return first, because it could
// be slowly using up the memory. It needs the feed's lock.
func (f *Feed) endProbations() {
	for p := range f.partitions {
		end := p.claimed + probation
		if p.interruptions == 0 || f.clock() < end {
			continue
		}
		unproven := func(j *job) bool {
			called := time.Duration(j.called.Load())
			return j.delivery.partition == p && called != 0 && called < end
		}
		if !slices.ContainsFunc(f.running, unproven) {
			p.interruptions = 0
		}
	}
}
