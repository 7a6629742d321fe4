//go:build interop

package postgres

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

var relaySuite = tt.Suite[*database]{
	"it sends many events to a call, in order":   testRelayBatches,
	"an outage makes no dead letter":             testRelayOutage,
	"an oversized event blocks nothing":          testRelayOversized,
	"a refused call blames only the right event": testRelayWholeCallRefused,
	"a call that hangs holds up no other key":    testRelayHangs,
}

func (q *topic) relay(t *testing.T, policy cedelivery.Policy, target runtime.SenderFunc) *tt.Running {
	policy.Logger = silent
	consumer, handler, err := cepg.NewRelay(q.db, target, cepg.ConsumerConfig{Topic: q.Topic, Group: "relay", Policy: policy})
	tt.Check(t, err)
	running := tt.Run(t, consumer, handler)
	running.AwaitReady(t)
	return running
}

func record(ledger *tt.Ledger, events ...*runtime.Event) {
	for _, e := range events {
		ledger.Record(tt.NumberOf(e), e.PartitionKey())
	}
}

// testRelayBatches has a target that delivers each call backwards, and fails some of its events once.
func testRelayBatches(t *testing.T, d *database) {
	const total = 5000
	q, ledger := d.newTopic(t), tt.NewLedger(nil)
	tt.Send(t, q, tt.NewEvents(0, total, tt.Keys(200))...)
	var calls atomic.Int64
	var failed sync.Map
	q.relay(t, cedelivery.Policy{FirstRetryDelay: time.Millisecond}, func(_ context.Context, events ...*runtime.Event) error {
		calls.Add(1)
		outcomes := make([]error, len(events))
		for i, e := range slices.Backward(events) {
			if _, again := failed.LoadOrStore(e.ID, true); !again && tt.NumberOf(e)%97 == 0 {
				outcomes[i] = tt.ErrDown
			} else {
				record(ledger, e)
			}
		}
		return runtime.SendResult(events, outcomes, func(error) bool { return true })
	})
	ledger.Await(t, total)
	ledger.WantExactly(t, total)
	t.Log("calls:", calls.Load())
	if calls.Load() > total/5 {
		t.Errorf("%d events took %d calls", total, calls.Load())
	}
}

// testRelayOutage has too few keys for the consumer to see an outage, and more failures than it would allow.
func testRelayOutage(t *testing.T, d *database) {
	const total, failingCalls = 200, 300
	q, ledger := d.newTopic(t), tt.NewLedger(nil)
	tt.Send(t, q, tt.NewEvents(0, total, tt.Keys(2))...)
	var calls atomic.Int64
	relay := q.relay(t, cedelivery.Policy{MaxRetryDelay: time.Millisecond}, func(_ context.Context, events ...*runtime.Event) error {
		switch call := calls.Add(1); {
		case call == 1:
			panic("nil map")
		case call <= failingCalls/2:
			return tt.ErrDown
		case call <= failingCalls: // As with wrong credentials.
			unusable := slices.Repeat([]error{runtime.ErrTargetUnusable}, len(events))
			return runtime.SendResult(events, unusable, func(error) bool { return false })
		}
		record(ledger, events...)
		return nil
	})
	tt.AwaitBacklog(t, relay.Consumer, 0)
	ledger.WantExactly(t, total)
	tt.AwaitLetters(t, relay.Consumer, 0)
}

func testRelayOversized(t *testing.T, d *database) {
	const total = 1000
	q, ledger, broker := d.newTopic(t), tt.NewLedger(nil), natstest.Start(t)
	broker.CreateStream(t, "ORDERS", "orders")
	js := broker.Connect(t)
	target, err := cenats.NewSender(js, "orders")
	tt.Check(t, err)
	events := tt.NewEvents(0, total, tt.Keys(50))
	events[120].Data = make([]byte, 2<<20)
	tt.Send(t, q, events...)

	relay := q.relay(t, cedelivery.Policy{}, target.Send)
	tt.Background(t, func(ctx context.Context) error {
		return cenats.Consume(ctx, js, ledger, cenats.ConsumerConfig{Stream: "ORDERS", Durable: tt.Billing})
	})
	ledger.Await(t, total-1)
	ledger.WantExactly(t, total-1)
	if letter := tt.AwaitLetters(t, relay.Consumer, 1)[0]; letter.Event.ID != "120" || len(letter.Event.Data) != 2<<20 {
		t.Errorf("the dead letter is event %s, because %s", letter.Event.ID, letter.Cause)
	}
}

// testRelayWholeCallRefused has a target that cannot say which event it objects to, and takes only small calls.
func testRelayWholeCallRefused(t *testing.T, d *database) {
	const total = 1000
	q, ledger := d.newTopic(t), tt.NewLedger(nil)
	poison := func(number int) bool { return number%250 == 7 }
	tt.Send(t, q, tt.NewEvents(0, total, tt.Keys(100))...)
	relay := q.relay(t, cedelivery.Policy{}, func(_ context.Context, events ...*runtime.Event) error {
		if len(events) > 20 {
			return runtime.Permanent(errors.New("too many"))
		}
		if slices.ContainsFunc(events, func(e *runtime.Event) bool { return poison(tt.NumberOf(e)) }) {
			return runtime.SendResult(events, slices.Repeat([]error{errors.New("refused")}, len(events)), func(error) bool { return false })
		}
		record(ledger, events...)
		return nil
	})
	tt.AwaitBacklog(t, relay.Consumer, 0)
	ledger.WantExactly(t, total-4)
	ledger.Account(t, relay.Consumer, total, poison)
}

func testRelayHangs(t *testing.T, d *database) {
	q, ledger := d.newTopic(t), tt.NewLedger(nil)
	hanging := make(chan struct{})
	relay := q.relay(t, cedelivery.Policy{DrainTimeout: 100 * time.Millisecond}, func(ctx context.Context, events ...*runtime.Event) error {
		if events[0].PartitionKey() == "one" {
			close(hanging)
			<-ctx.Done()
			return runtime.Permanent(ctx.Err())
		}
		record(ledger, events...)
		return nil
	})
	tt.Send(t, q, ordered(0))
	<-hanging
	tt.Send(t, q, tt.NewEvents(1, 101, tt.Keys(10))...)
	ledger.Await(t, 100)
	wantIs(t, relay.End(), cedelivery.ErrDrainTimeout)
	if status := tt.AwaitBacklog(t, relay.Consumer, 1); status.DeadLetters > 0 {
		t.Error("the cancelled call made a dead letter")
	}
}
