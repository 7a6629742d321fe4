package transporttest

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// faultSuite runs with the default policy, on events of 1 KB.
var faultSuite = Suite[Topic]{
	"handlers fail":             testHandlersFail,
	"poison":                    testPoison,
	"SIGKILL":                   testKill,
	"an event ends the process": testCrashLoop,
	"a rolling deploy":          testRollingDeploy,
	"dead letters are refused":  testLettersRefused,
	"memory with a big backlog": testMemory,
}

var (
	defaults cedelivery.Policy
	manyKeys = Keys(997)
)

// finish stops a consumer once it has nothing left, and accounts for every event.
func finish(t *testing.T, consumer *Running, l *Ledger, total int, deserved func(int) bool) {
	t.Helper()
	dead := 0
	for number := range total {
		if deserved != nil && deserved(number) {
			dead++
		}
	}
	l.Await(t, total-dead)
	AwaitBacklog(t, consumer.Consumer, 0)
	consumer.Stop(t)
	l.Account(t, consumer.Consumer, total, deserved)
}

func testHandlersFail(t *testing.T, topic Topic) {
	l := NewLedger(FailOnce)
	Fill(t, topic, 0, *eventCount, manyKeys)
	finish(t, Start(t, topic, Billing, l, defaults), l, *eventCount, nil)
	l.WantExactly(t, *eventCount)
}

func everyFiftieth(number int) bool { return number%50 == 49 }

func refuseEveryFiftieth(_ context.Context, e *runtime.Event, _ int) error {
	if everyFiftieth(NumberOf(e)) {
		return runtime.Permanent(errors.New("poison"))
	}
	return nil
}

func testPoison(t *testing.T, topic Topic) {
	l := NewLedger(refuseEveryFiftieth)
	Fill(t, topic, 0, *eventCount, manyKeys)
	finish(t, Start(t, topic, Billing, l, defaults), l, *eventCount, everyFiftieth)
	l.WantExactly(t, *eventCount-*eventCount/50)
}

// testKill kills the only consumer while it holds as many events as it may.
func testKill(t *testing.T, topic Topic) {
	total := max(*eventCount, 12_000)
	l, journal := NewLedger(nil), newJournal(t)
	Fill(t, topic, 0, total, Keys(50))
	child := startProcess(t, childOrder{Address: topic.Address(), Journal: journal.path, HangAfter: 500})
	t.Log("killed while holding", child.readNumber(t))
	child.kill()
	journal.copyTo(t, l)
	finish(t, Start(t, topic, Billing, l, defaults), l, total, nil)
}

func testCrashLoop(t *testing.T, topic Topic) {
	const total, culprit, maxRestarts = 600, 150, 10
	l, journal := NewLedger(nil), newJournal(t)
	Fill(t, topic, 0, total, Keys(50))
	order := childOrder{Address: topic.Address(), Journal: journal.path, CrashOn: strconv.Itoa(culprit)}
	observer := Open(t, topic, Billing, defaults)
	for restarts := 0; ; restarts++ {
		child := startProcess(t, order)
		Eventually(t, "the process has crashed, or has handled everything else", func() bool {
			journal.copyTo(t, l)
			return child.hasEnded() || l.Count() == total-1
		})
		if !child.hasEnded() {
			t.Log("restarts:", restarts)
			AwaitBacklog(t, observer, 0)
			child.stop(t)
			break
		}
		if code := child.command.ProcessState.ExitCode(); code != crashExitCode || restarts == maxRestarts {
			t.Fatalf("the process exited with %d after %d restarts", code, restarts)
		}
	}
	l.Account(t, observer, total, func(number int) bool { return number == culprit })
	if cause := AwaitLetters(t, observer, 1)[0].Cause; !strings.Contains(cause, "crashed") {
		t.Errorf("the dead letter's cause is %q", cause)
	}
}

// testRollingDeploy starts each consumer before it stops the one before.
func testRollingDeploy(t *testing.T, topic Topic) {
	const deploys = 3
	total := *eventCount
	l := NewLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		time.Sleep(2 * time.Millisecond) // This keeps events in flight during each change.
		return FailOnce(ctx, e, attempt)
	})
	policy := cedelivery.Policy{Concurrency: 4, FirstRetryDelay: 20 * time.Millisecond, DrainTimeout: 5 * time.Second}
	old := Start(t, topic, Billing, l, policy)
	for deploy := range deploys {
		from, to := total*deploy/deploys, total*(deploy+1)/deploys
		middle := (from + to) / 2
		Fill(t, topic, from, middle, Keys(20))
		l.Await(t, from+1)
		next := Start(t, topic, Billing, l, policy)
		next.AwaitReady(t)
		Fill(t, topic, middle, to, Keys(20))
		l.Await(t, middle+1)
		old.Stop(t)
		old = next
	}
	finish(t, old, l, total, nil)
	l.WantExactly(t, total)
}

func testLettersRefused(t *testing.T, topic Topic) {
	total := *eventCount
	l := NewLedger(refuseEveryFiftieth)
	var log Log
	consumer := Start(t, topic, Billing, l, cedelivery.Policy{Logger: log.Logger()})
	Fill(t, topic, 0, 1, NoKey)
	l.Await(t, 1)
	allow := topic.RefuseDeadLetters(t, Billing)
	Fill(t, topic, 1, 1000, NoKey)
	l.Await(t, 980)
	Eventually(t, "storing a letter has failed", func() bool { return log.Count("cannot store a dead letter") > 0 })
	AwaitBacklog(t, consumer.Consumer, 20)
	Fill(t, topic, 1000, total, manyKeys)
	allow()
	finish(t, consumer, l, total, everyFiftieth)
	l.WantExactly(t, total-total/50)
}

func testMemory(t *testing.T, topic Topic) {
	var peaks []int
	// The large backlog has to take far more memory than the consumer's buffers may.
	sent, small := 0, max(*eventCount, 3000)
	for _, backlog := range []int{small, 10 * small} {
		Fill(t, topic, sent, sent+backlog, manyKeys)
		sent += backlog
		child := startProcess(t, childOrder{Address: topic.Address(), Journal: newJournal(t).path, Weigh: backlog})
		peak := child.readNumber(t)
		child.stop(t)
		peaks = append(peaks, peak)
		t.Logf("backlog %d, peak live heap %.1f MiB", backlog, float64(peak)/(1<<20))
	}
	// A client may hold a few fetches of several MiB that a small backlog does not fill.
	if peaks[1]-peaks[0] > 30<<20 {
		t.Errorf("the heap grows with the backlog: %d", peaks)
	}
}

func testBrokerGoesAway(t *testing.T, b Broker) {
	total, topic := *eventCount, b.NewTopic(t)
	var back atomic.Bool
	l := NewLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		if NumberOf(e) > total/5 && !back.Load() {
			time.Sleep(50 * time.Millisecond) // This keeps events in flight.
		}
		return FailOnce(ctx, e, attempt)
	})
	var log Log
	Fill(t, topic, 0, total/2, Keys(50))
	consumer := Start(t, topic, Billing, l, cedelivery.Policy{Logger: log.Logger()})
	l.Await(t, total/5)
	consumer.AwaitReady(t)

	filled := Background(t, func(context.Context) error { Fill(t, topic, total/2, total, Keys(50)); return nil })
	b.Stop(t)
	Eventually(t, "the consumer is not ready, and logs why", func() bool {
		return consumer.Ready() != nil && log.Count("trouble with its broker") > 0
	})
	b.Start(t)
	back.Store(true)
	consumer.AwaitReady(t)
	Eventually(t, "the recovery is logged", func() bool { return log.Count("working again") > 0 })
	Check(t, filled.Wait())
	finish(t, consumer, l, total, nil)
}
