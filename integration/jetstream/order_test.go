package jetstream

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/testport"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestOrder(t *testing.T) {
	runOnTopics(t, tt.Suite[*topic]{
		"one process reads, and two stand by":  testStandby,
		"the reader is cut off and comes back": testCutOff,
		"deliveries get lost":                  testLostDeliveries,
		"another client keeps an event":        testForeignReader,
		"a server with a leaf node port":       testLeafnodePort,
		"held events are kept alive":           testKeepAlive,
		"a held event is delivered again":      testRedeliveryInFlight,
		"unordered processes share the work":   testUnordered,
		"an unordered crash loop":              testUnorderedCrashLoop,
		"the state stream is deleted":          testStateStreamDeleted,
	})
}

func counting(calls *atomic.Int64, h runtime.Handler) runtime.HandlerFunc {
	return func(ctx context.Context, e *runtime.Event) error {
		calls.Add(1)
		return h.Handle(ctx, e)
	}
}

func testStandby(t *testing.T, n *topic) {
	const perTurn = 1000
	l := tt.NewLedger(tt.FailOnce)
	var consumers []*tt.Running
	for range 3 {
		consumers = append(consumers, tt.Start(t, n, billing, l, tt.Quick))
	}
	for turn := range 3 {
		var reading []*tt.Running
		tt.Eventually(t, "exactly one process is not standing by", func() bool {
			reading = slices.DeleteFunc(slices.Clone(consumers), func(c *tt.Running) bool { return c.Ready() == nil && c.Stats().StandingBy })
			return len(reading) == 1
		})
		tt.Fill(t, n, turn*perTurn, (turn+1)*perTurn, tt.Keys(10))
		if l.Await(t, turn*perTurn+perTurn/10); turn == 2 {
			l.Await(t, 3*perTurn)
		}
		reading[0].Stop(t)
		consumers = slices.DeleteFunc(consumers, func(c *tt.Running) bool { return c == reading[0] })
	}
	l.WantExactly(t, 3*perTurn)
}

func testCutOff(t *testing.T, n *topic) {
	const total = 3000
	n = n.with(shortLease)
	cable, l := startProxy(t, n.url), tt.NewLedger(nil)
	var blocked, overlaps atomic.Int64
	tt.Fill(t, n, 0, total/2, tt.Keys(20))
	first := tt.Start(t, n.at(cable.url), billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		if number := tt.NumberOf(e); number >= 100 && number < 120 {
			blocked.Add(1)
			defer blocked.Add(-1)
			<-ctx.Done()
			return ctx.Err()
		}
		return l.Handle(ctx, e)
	}), tt.Quick)
	tt.Eventually(t, "a call is running for each key", func() bool { return blocked.Load() == 20 })
	second := tt.Start(t, n, billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		overlaps.Add(blocked.Load())
		return l.Handle(ctx, e)
	}), tt.Quick)

	cable.cut.Lock()
	l.Await(t, total/2)
	tt.Eventually(t, "the process that is cut off is not ready", func() bool { return first.Ready() != nil })
	cable.cut.Unlock()
	tt.Fill(t, n, total/2, total, tt.Keys(20))
	tt.Eventually(t, "it stands by", func() bool { return first.Ready() == nil && first.Stats().StandingBy })
	l.Await(t, total)
	first.Stop(t)
	second.Stop(t)
	l.WantInOrder(t)
	if overlaps.Load() > 0 {
		t.Error("the successor began while the first process's handlers were running")
	}
}

// takeFromFullConsumer has another client take some events of one key from under
// a consumer, while the consumer has no room and so does not pull.
func takeFromFullConsumer(t *testing.T, n *topic, policy cedelivery.Policy) (*tt.Ledger, *tt.Running, []jetstream.Msg) {
	release := make(chan struct{})
	defer close(release)
	l := tt.NewLedger(func(context.Context, *runtime.Event, int) error { <-release; return nil })
	tt.Send(t, n, tt.NewEvents(0, 100, tt.OneKey)...)
	policy.MaxHeldEvents = 10
	consumer := tt.Start(t, n.with(shortLease), billing, l, policy)
	tt.Eventually(t, "the consumer is full", func() bool { return consumer.Stats().Held == 10 })
	durable, err := n.js.Consumer(t.Context(), n.name, billing)
	tt.Check(t, err)
	batch, err := durable.Fetch(5, jetstream.FetchMaxWait(tt.Patience))
	tt.Check(t, err)
	var taken []jetstream.Msg
	for msg := range batch.Messages() {
		taken = append(taken, msg)
	}
	return l, consumer, taken
}

func testLostDeliveries(t *testing.T, n *topic) {
	l, consumer, _ := takeFromFullConsumer(t, n, tt.Quick)
	l.Await(t, 100)
	consumer.Stop(t)
	l.WantInOrder(t)
}

func testForeignReader(t *testing.T, n *topic) {
	var log tt.Log
	l, consumer, taken := takeFromFullConsumer(t, n, cedelivery.Policy{Logger: log.Logger()})
	tt.Check(t, taken[0].NakWithDelay(time.Hour))
	l.Await(t, 99)
	consumer.Stop(t)
	if log.Count("another client holds events") == 0 {
		t.Errorf("the log does not say that order was given up:\n%s", &log)
	}
}

// Such a server keeps the pull of a client that has gone for two seconds.
func testLeafnodePort(t *testing.T, _ *topic) {
	s := natstest.StartWith(t, fmt.Sprintf(`leafnodes {listen: "127.0.0.1:%d"}`, testport.Free(t)))
	n := newTopic(t, s.URL(), jetstream.StreamConfig{}).with(shortLease)
	var working atomic.Bool
	l := tt.NewLedger(func(context.Context, *runtime.Event, int) error {
		if !working.Load() {
			return tt.ErrDown
		}
		return nil
	})
	for from := 0; from < 30; from += 10 {
		consumer := tt.Start(t, n, billing, l, tt.Stubborn)
		tt.Send(t, n, tt.NewEvents(from, from+10, tt.OneKey)...)
		tt.Eventually(t, "the consumer holds every event", func() bool { return consumer.Stats().Held == from+10 })
		tt.Check(t, consumer.End())
	}
	working.Store(true)
	consumer := tt.Start(t, n, billing, l, tt.Quick)
	l.Await(t, 30)
	consumer.Stop(t)
	l.WantInOrder(t)
}

func testKeepAlive(t *testing.T, n *topic) {
	n = n.with(shortLease).with(unordered)
	renewals, err := n.js.Conn().SubscribeSync("$JS.ACK." + n.name + ".>")
	tt.Check(t, err)
	l := tt.NewLedger(func(context.Context, *runtime.Event, int) error {
		for began := time.Now(); time.Since(began) < 2*shortAckWait; {
			if _, err := renewals.NextMsg(tt.Patience); err != nil {
				return err
			}
		}
		return nil
	})
	tt.Send(t, n, tt.NewEvent(0, ""))
	first, second := tt.Start(t, n, billing, l, tt.Quick), tt.Start(t, n, billing, l, tt.Quick)
	l.Await(t, 1)
	first.Stop(t)
	second.Stop(t)
	if l.Calls(0) != 1 {
		t.Errorf("the event got %d calls, want 1", l.Calls(0))
	}
}

func testRedeliveryInFlight(t *testing.T, n *topic) {
	renewals, err := n.js.Conn().SubscribeSync("$JS.ACK." + n.name + ".>")
	tt.Check(t, err)
	release := make(chan struct{})
	l := tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if tt.NumberOf(e) == 0 {
			<-release
		}
		return nil
	})
	tt.Send(t, n, tt.NewEvent(0, ""))
	consumer := tt.Start(t, n, billing, l, tt.Quick)
	renewal, err := renewals.NextMsg(tt.Patience)
	tt.Check(t, err)
	_, err = n.js.Conn().Request(renewal.Subject, []byte("-NAK"), tt.Patience)
	tt.Check(t, err)
	tt.Send(t, n, tt.NewEvent(1, "")) // It is delivered after the redelivery.
	l.Await(t, 1)
	close(release)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	consumer.Stop(t)
	l.WantExactly(t, 2)
}

func testUnordered(t *testing.T, n *topic) {
	const total = 1000
	var calls [2]atomic.Int64
	l := tt.NewLedger(func(ctx context.Context, _ *runtime.Event, _ int) error {
		for ctx.Err() == nil && (calls[0].Load() == 0 || calls[1].Load() == 0) {
			time.Sleep(10 * time.Millisecond) // No call ends until both processes are at work.
		}
		return ctx.Err()
	})
	tt.Fill(t, n, 0, total, tt.Keys(3))
	first := tt.Start(t, n.with(unordered), billing, counting(&calls[0], l), tt.Quick)
	tt.Eventually(t, "the first process does not wait for keys", func() bool { return calls[0].Load() > 3 })
	second := tt.Start(t, n.with(unordered), billing, counting(&calls[1], l), tt.Quick)
	l.Await(t, total)
	first.Stop(t)
	second.Stop(t)
	if handled := calls[0].Load() + calls[1].Load(); handled != total {
		t.Errorf("the processes made %d calls, want %d", handled, total)
	}
}

func testUnorderedCrashLoop(t *testing.T, n *topic) {
	const total, culprit, maxRestarts = 200, 50, 10
	l := tt.NewLedger(nil)
	tt.Fill(t, n, 0, total, tt.NoKey)
	order := childOrder{URL: n.url, Stream: n.name, Unordered: true, CrashOn: strconv.Itoa(culprit)}
	children, restarts := []*child{startChild(t, order, l), startChild(t, order, l)}, 0
	observer := tt.Open(t, n, billing, tt.Quick)
	tt.Eventually(t, "nothing is left", func() bool {
		for i, c := range children {
			if c.ended.Load() {
				children[i] = startChild(t, order, l)
				restarts++
			}
		}
		status, err := observer.Status(t.Context())
		return err == nil && status.Backlog == 0 && l.Count() >= total-1 || restarts > maxRestarts
	})
	t.Log("restarts:", restarts)
	l.Account(t, observer, total, func(number int) bool { return number == culprit })
}

func testStateStreamDeleted(t *testing.T, n *topic) {
	l := tt.NewLedger(nil)
	first := tt.Start(t, n, billing, l, tt.Quick)
	tt.Send(t, n, tt.NewEvent(0, "one"))
	l.Await(t, 1)
	second := tt.Start(t, n, billing, l, tt.Quick)
	tt.Eventually(t, "the second process stands by", func() bool { return second.Stats().StandingBy })
	tt.Check(t, n.js.DeleteStream(t.Context(), n.name+"_CONSUMERSTATE"))
	tt.Eventually(t, "the lease is back", func() bool {
		stream, err := n.js.Stream(t.Context(), n.name+"_CONSUMERSTATE")
		return err == nil && stream.CachedInfo().State.Msgs == 1
	})
	if first.Stats().StandingBy || !second.Stats().StandingBy {
		t.Error("the lease has changed hands")
	}
	first.Stop(t)
	tt.Send(t, n, tt.NewEvent(1, "one"))
	l.Await(t, 2)
	second.Stop(t)
}
