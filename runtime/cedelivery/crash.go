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
//  3. When it has also ended the process three times alone, it is a dead letter.
const (
	interruptionsUntilWatched = 2
	crashesUntilDeadLetter    = 4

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

// recordCallBegins stores a crash in advance. If the call returns, judge takes it back.
func (f *Feed) recordCallBegins(d *Delivery) {
	d.Retry.Crashes++
	d.Message.SaveRetry(d.Retry)
	f.commitNow(d.partition)
}

// endProbations forgets the crashes of partitions that have run for long
// enough, once the calls of that time have returned. It needs the feed's lock.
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
