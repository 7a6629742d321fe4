package transporttest

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// Behaviour gives the outcome of a call. The attempt counts the calls for that
// event, across consumers.
type Behaviour func(ctx context.Context, e *runtime.Event, attempt int) error

// FailOnce is a [Behaviour] in which a tenth of the events fail at first, half of them by a panic.
func FailOnce(_ context.Context, e *runtime.Event, attempt int) error {
	switch n := NumberOf(e); {
	case attempt == 1 && n%20 == 3:
		panic("nil map")
	case attempt == 1 && n%20 == 14:
		return ErrDown
	}
	return nil
}

// Ledger is a handler that records what happens to each event from [NewEvent].
type Ledger struct {
	behave Behaviour

	mu         sync.Mutex
	calls      map[int]int
	handled    map[int]bool
	newest     map[string]int
	duplicates int
	overtaken  []int // Events that were first handled after a later one of their key.
}

// NewLedger returns an empty ledger. With a nil behaviour every call succeeds.
func NewLedger(behave Behaviour) *Ledger {
	return &Ledger{behave: behave, calls: map[int]int{}, handled: map[int]bool{}, newest: map[string]int{}}
}

// Handle implements [runtime.Handler].
func (l *Ledger) Handle(ctx context.Context, e *runtime.Event) error {
	number, key := NumberOf(e), e.PartitionKey()
	l.mu.Lock()
	l.calls[number]++
	attempt := l.calls[number]
	l.mu.Unlock()
	if l.behave != nil {
		if err := l.behave(ctx, e, attempt); err != nil {
			return err
		}
	}
	l.Record(number, key)
	return nil
}

// Record notes an event that was handled elsewhere.
func (l *Ledger) Record(number int, key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.handled[number] {
		l.duplicates++
	} else if key != "" && number < l.newest[key] {
		l.overtaken = append(l.overtaken, number)
	}
	l.handled[number], l.newest[key] = true, max(l.newest[key], number)
}

// Count returns how many different events were handled.
func (l *Ledger) Count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.handled)
}

// Calls returns how often the handler was called for an event.
func (l *Ledger) Calls(number int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls[number]
}

// Duplicates returns how often an event was handled again.
func (l *Ledger) Duplicates() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.duplicates
}

// Await waits until at least count different events are handled.
func (l *Ledger) Await(t testing.TB, count int) {
	t.Helper()
	defer func() {
		if got := l.Count(); got < count {
			t.Logf("%d events were handled", got)
		}
	}()
	Eventually(t, fmt.Sprint(count, " events are handled"), func() bool { return l.Count() >= count })
}

// WantInOrder checks that no event was first handled after a later one of its key.
func (l *Ledger) WantInOrder(t testing.TB) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.overtaken); n > 0 {
		t.Errorf("%d events were out of order, starting with %v", n, l.overtaken[:min(n, 20)])
	}
}

// WantExactly checks that count events were handled, once each and in order.
func (l *Ledger) WantExactly(t testing.TB, count int) {
	t.Helper()
	l.WantInOrder(t)
	if l.Count() != count || l.Duplicates() > 0 {
		t.Errorf("handled %d events with %d duplicates, want %d, once each", l.Count(), l.Duplicates(), count)
	}
}

// Account checks that each of the first total events was handled, in order, or is
// a dead letter, and that the dead letters are those for which deserved is true.
func (l *Ledger) Account(t testing.TB, c *cedelivery.Consumer, total int, deserved func(number int) bool) {
	t.Helper()
	var letters []cedelivery.DeadLetter
	Eventually(t, "the dead letters can be listed", func() bool {
		var err error
		letters, err = Collect(c.DeadLetters(t.Context())) // A cluster may still be electing.
		return err == nil
	})
	dead := map[int]bool{}
	for _, letter := range letters {
		number := NumberOf(letter.Event)
		dead[number] = true
		if deserved == nil || !deserved(number) {
			t.Errorf("event %d is a dead letter, because %s", number, letter.Cause)
		}
	}
	l.WantInOrder(t)
	l.mu.Lock()
	defer l.mu.Unlock()
	var lost []int
	for number := range total {
		if !l.handled[number] && !dead[number] {
			lost = append(lost, number)
		}
	}
	t.Logf("events %d, handled %d, dead-lettered %d, lost %d, duplicates %d, out of order %d",
		total, len(l.handled), len(dead), len(lost), l.duplicates+len(letters)-len(dead), len(l.overtaken))
	if len(lost) > 0 {
		t.Errorf("%d events are lost, starting with %v", len(lost), lost[:min(len(lost), 20)])
	}
}
