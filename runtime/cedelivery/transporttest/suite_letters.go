package transporttest

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// refuseUnless returns a handler that refuses every event for good, until it is fixed.
func refuseUnless(fixed *atomic.Bool) *Ledger {
	return NewLedger(func(context.Context, *runtime.Event, int) error {
		if fixed.Load() {
			return nil
		}
		return runtime.Permanent(ErrDown)
	})
}

func testDeadLetters(t *testing.T, q Queue) {
	const awkward = "line one\r\nNats-Msg-Id: \"x\"\x00 "
	var fixed atomic.Bool
	l := NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if fixed.Load() {
			return nil
		}
		clear(e.Data)
		switch NumberOf(e) {
		case 0:
			return ErrDown
		case 1:
			return runtime.Permanent(errors.New(awkward + strings.Repeat("é", 100_000)))
		case 2:
			panic("nil map")
		case 3:
			return runtime.NewMux().Handle(t.Context(), e)
		}
		return nil
	})
	began := time.Now()
	Send(t, q, NewEvents(0, 5, OneKey)...)
	consumer := Start(t, q, Billing, l, Quick)
	l.Await(t, 1)
	checkLetters := func() {
		letters := AwaitLetters(t, consumer.Consumer, 4)
		for i, want := range []cedelivery.DeadLetter{
			{Cause: ErrDown.Error(), Attempts: Quick.MaxAttempts},
			{Cause: awkward, Attempts: 1},
			{Cause: "nil map", Attempts: Quick.MaxAttempts},
			{Cause: "no handler", Attempts: 1},
		} {
			got := letters[i]
			if !strings.Contains(got.Cause, want.Cause) || len(got.Cause) > 1024 || !utf8.ValidString(got.Cause) ||
				got.Attempts != want.Attempts || got.Time.Before(began) || !bytes.Equal(got.Event.Data, NewEvent(i, "").Data) {
				t.Errorf("letter %d is %+v, want %+v", i, got, want)
			}
		}
	}
	checkLetters()
	ResendAll(t, consumer.Consumer, 4) // Too early: they fail again, and are stored again.
	checkLetters()

	fixed.Store(true)
	ResendAll(t, consumer.Consumer, 4)
	l.Await(t, 5)
	ResendAll(t, consumer.Consumer, 0)
	consumer.Stop(t)
	if l.Duplicates() > 0 {
		t.Errorf("%d duplicates", l.Duplicates())
	}
}

func testChosenLetters(t *testing.T, q Queue) {
	var fixed atomic.Bool
	l := refuseUnless(&fixed)
	Send(t, q, NewEvents(0, 12, OneKey)...)
	consumer := Start(t, q, Billing, l, Quick)
	letters := AwaitLetters(t, consumer.Consumer, 12)
	fixed.Store(true)
	operator := Open(t, q, Billing, Quick)

	inThirds := func(remainder int) func(cedelivery.DeadLetter) bool {
		return func(letter cedelivery.DeadLetter) bool { return NumberOf(letter.Event)%3 == remainder }
	}
	if count, err := operator.Resend(t.Context(), inThirds(1)); count != 4 || err != nil {
		t.Fatalf("resent %d with error %v, want 4", count, err)
	}
	if count, err := operator.Discard(t.Context(), inThirds(2)); count != 4 || err != nil {
		t.Fatalf("discarded %d with error %v, want 4", count, err)
	}
	WantError(t, operator.Replace(t.Context(), letters[6], &runtime.Event{}), "invalid event")
	Check(t, operator.Replace(t.Context(), letters[6], NewEvent(106, "one")))
	for _, gone := range []int{1, 2, 6} {
		if err := operator.Replace(t.Context(), letters[gone], NewEvent(200, "one")); !errors.Is(err, cedelivery.ErrNoSuchLetter) {
			t.Errorf("replacing letter %d, which is gone, got %v", gone, err)
		}
	}
	l.Await(t, 5)

	// The others keep their ids, their order and their details.
	for i, got := range AwaitLetters(t, operator, 3) {
		if want := letters[[]int{0, 3, 9}[i]]; got.ID == "" || got.ID != want.ID || got.Event.ID != want.Event.ID || !got.Time.Equal(want.Time) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if status := AwaitBacklog(t, operator, 0); status.DeadLetters != 3 {
		t.Errorf("the status counts %d dead letters, want 3", status.DeadLetters)
	}
	byID := func(letter cedelivery.DeadLetter) bool { return letter.ID == letters[3].ID }
	if count, err := operator.Discard(t.Context(), byID); count != 1 || err != nil {
		t.Fatalf("discarded %d with error %v, want 1", count, err)
	}
	if count, err := operator.Discard(t.Context(), nil); count != 2 || err != nil {
		t.Fatalf("discarded %d with error %v, want 2", count, err)
	}
	AwaitLetters(t, operator, 0)
	consumer.Stop(t)
	l.WantExactly(t, 5)
	if l.Calls(106) != 1 {
		t.Error("the replacement was not handled")
	}
}

func testResendReachesOneConsumer(t *testing.T, topic Topic) {
	var fixed atomic.Bool
	failing, alsoFailing, sound := refuseUnless(&fixed), refuseUnless(&fixed), NewLedger(nil)
	Send(t, topic, NewEvents(0, 10, OneKey)...)
	consumers := []*Running{Start(t, topic, "audit", alsoFailing, Quick), Start(t, topic, "shipping", sound, Quick)}
	consumer := Start(t, topic, Billing, failing, Quick)
	AwaitLetters(t, consumer.Consumer, 10)
	AwaitLetters(t, consumers[0].Consumer, 10)
	consumer.Stop(t)

	fixed.Store(true)
	ResendAll(t, consumer.Consumer, 10)
	consumers = append(consumers, Start(t, topic, Billing, failing, Quick))
	failing.Await(t, 10)
	Send(t, topic, NewEvent(10, "one")) // Whatever the resend put into the topic would come before this.
	failing.Await(t, 11)
	alsoFailing.Await(t, 1)
	sound.Await(t, 11)
	for _, consumer := range consumers {
		consumer.Stop(t)
	}
	failing.WantExactly(t, 11)
	alsoFailing.WantExactly(t, 1)
	sound.WantExactly(t, 11)
	AwaitLetters(t, consumers[0].Consumer, 10)
}

func testInterruptedResend(t *testing.T, topic Topic) {
	const count = 200
	var fixed atomic.Bool
	l := refuseUnless(&fixed)
	Send(t, topic, NewEvents(0, count, Keys(5))...)
	consumer := Start(t, topic, Billing, l, Quick)
	AwaitLetters(t, consumer.Consumer, count)
	fixed.Store(true)
	timeout := 100 * time.Microsecond
	Eventually(t, "a resend gets to its end", func() bool {
		timeout += timeout / 2
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		_, err := consumer.Resend(ctx, nil)
		return err == nil
	})
	l.Await(t, count)
	AwaitLetters(t, consumer.Consumer, 0)
	consumer.Stop(t)
	l.WantInOrder(t)
}
