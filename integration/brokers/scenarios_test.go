package brokers

import (
	"context"
	"errors"
	"flag"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

var size = flag.Int("events", 1500, "the number of events in each fault scenario")

// scenarios run with the default policy, on events of 1 KB with a thousand keys.
var scenarios = suite[topic]{
	"handlers fail":             scenarioFailures,
	"poison":                    scenarioPoison,
	"SIGKILL":                   scenarioKill,
	"a second consumer joins":   scenarioJoin,
	"dead letters are refused":  scenarioLettersRefused,
	"memory with a big backlog": scenarioMemory,
}

var defaults cedelivery.Policy

// fill sends events until each is accepted. It can run beside the test.
func fill(t *testing.T, topic topic, from, to int) {
	for ; from < to; from += 500 {
		events := newEvents(from, min(from+500, to), keys(997))
		for _, e := range events {
			e.DataContentType, e.Data = "application/octet-stream", noise(numberOf(e), 1024)
		}
		for len(events) > 0 && t.Context().Err() == nil {
			failed, ok := errors.AsType[*runtime.SendError](topic.Send(t.Context(), events...))
			if events = nil; !ok {
				break
			}
			if !failed.Retryable() {
				t.Error(failed)
				return
			}
			for _, failure := range failed.Failures {
				events = append(events, failure.Event)
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// account stops the consumers once all is settled, and checks that every event
// was handled or dead-lettered and that no goroutine is left.
func account(t *testing.T, topic topic, l *ledger, wantDead int, consumers ...*running) {
	t.Helper()
	awaitSettled(t, topic, billing)
	for _, consumer := range consumers {
		consumer.stop(t)
	}
	var letters []cedelivery.DeadLetter
	eventually(t, "the dead letters can be listed", func() bool {
		var err error
		letters, err = collect(topic.deadLetters(t.Context(), billing)) // A cluster may still be electing.
		return err == nil
	})
	dead := map[int]bool{}
	for _, letter := range letters {
		dead[numberOf(letter.Event)] = true
	}
	lost := 0
	for number := range *size {
		if l.handled[number] == 0 && !dead[number] {
			lost++
		}
	}
	t.Logf("events %d, handled %d, dead-lettered %d, lost %d, duplicates %d, out of order %d; no goroutine left",
		*size, len(l.handled), len(dead), lost, l.duplicates+len(letters)-len(dead), len(l.overtaken))
	if lost > 0 || len(dead) != wantDead {
		t.Errorf("%d events are lost and %d dead-lettered, want 0 and %d", lost, len(dead), wantDead)
	}
}

func scenarioFailures(t *testing.T, topic topic) {
	l := newLedger(failOnce)
	fill(t, topic, 0, *size)
	account(t, topic, l, 0, start(t, topic, billing, l, defaults))
	l.wantExactly(t, *size)
}

// poisoned refuses one event in fifty.
func poisoned() (l *ledger, poison int) {
	return newLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if numberOf(e)%50 == 49 {
			return runtime.Permanent(errors.New("poison"))
		}
		return nil
	}), *size / 50
}

func scenarioPoison(t *testing.T, topic topic) {
	l, poison := poisoned()
	fill(t, topic, 0, *size)
	account(t, topic, l, poison, start(t, topic, billing, l, defaults))
	l.wantExactly(t, *size-poison)
}

func scenarioKill(t *testing.T, topic topic) {
	l := newLedger(nil)
	fill(t, topic, 0, *size)
	order := topic.child()
	order.HangAfter = *size / 3
	runProcess(t, order, order.HangAfter, l.record)
	account(t, topic, l, 0, start(t, topic, billing, l, defaults))
	if len(l.overtaken) > 0 {
		t.Errorf("out of order: %v", l.overtaken)
	}
}

func scenarioJoin(t *testing.T, topic topic) {
	l := newLedger(failOnce)
	joined, join := context.WithCancel(t.Context())
	defer join()
	fill(t, topic, 0, *size)
	policy := cedelivery.Policy{Concurrency: 4}
	first := start(t, topic, billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		if l.count() > *size/10 && joined.Err() == nil {
			time.Sleep(100 * time.Millisecond) // This leaves work for the second.
		}
		return l.Handle(ctx, e)
	}), policy)
	l.await(t, *size/10)
	second := start(t, topic, billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		join()
		return l.Handle(ctx, e)
	}), policy)
	account(t, topic, l, 0, first, second)
	if joined.Err() == nil || l.duplicates > 0 {
		t.Errorf("the second consumer got no event, or there were duplicates (%d)", l.duplicates)
	}
	if _, keepsOrder := topic.(*kafkaTopic); keepsOrder {
		l.wantExactly(t, *size)
	}
}

func scenarioLettersRefused(t *testing.T, topic topic) {
	l, poison := poisoned()
	consumer := start(t, topic, billing, l, defaults)
	fill(t, topic, 0, 1)
	l.await(t, 1)
	mend := topic.blockLetters(t, billing)
	fill(t, topic, 1, *size)
	l.await(t, 900)
	time.Sleep(1500 * time.Millisecond) // Time for a commit that must not happen.
	if left, err := topic.unsettled(billing); left < poison || err != nil {
		t.Errorf("%d events are unsettled (%v), but %d have nowhere to go", left, err, poison)
	}
	mend()
	account(t, topic, l, poison, consumer)
	l.wantExactly(t, *size-poison)
}

func scenarioRestart(t *testing.T, b broker) {
	topic := b.newTopic(t)
	var restarted atomic.Bool
	l := newLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		if numberOf(e) > *size/5 && !restarted.Load() {
			time.Sleep(50 * time.Millisecond) // This keeps events in flight.
		}
		return failOnce(ctx, e, attempt)
	})
	fill(t, topic, 0, *size/2)
	consumer := start(t, topic, billing, l, defaults)
	l.await(t, *size/5)
	filled := make(chan struct{})
	go func() { defer close(filled); fill(t, topic, *size/2, *size) }()
	b.restart(t)
	restarted.Store(true)
	<-filled
	// A cluster counts what is pending in one replica, which may still be catching up.
	l.await(t, *size)
	account(t, topic, l, 0, consumer)
	// A send that the restart cuts short can itself store events out of order.
	if len(l.overtaken) > 0 && slices.Min(l.overtaken) < *size/2 {
		t.Errorf("out of order: %v", l.overtaken)
	}
}

func scenarioMemory(t *testing.T, topic topic) {
	var peaks []int
	// The large backlog has to take far more memory than the consumer's buffers may.
	sent, small := 0, max(*size, 3000)
	for _, backlog := range []int{small, 10 * small} {
		fill(t, topic, sent, sent+backlog)
		sent += backlog
		order := topic.child()
		order.Weigh = backlog
		runProcess(t, order, 1, func(peak int, _ string) { peaks = append(peaks, peak) })
		t.Logf("backlog %d, peak live heap %.1f MiB", backlog, float64(peaks[len(peaks)-1])/(1<<20))
	}
	// The most that it can add is three fetches, of about 7 MiB once decoded, and one that is not yet.
	if slices.Max(peaks)-peaks[0] > 30<<20 {
		t.Errorf("the heap grows with the backlog: %d", peaks)
	}
}
