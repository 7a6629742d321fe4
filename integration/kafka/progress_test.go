package kafka

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

var progressSuite = tt.Suite[broker]{
	"only the prefix is committed":       testCommittedPrefix,
	"offsets out of range":               testOffsetOutOfRange,
	"thousands of events wait for hours": testThousandsWait,
	"the status has the oldest event":    testOldest,
}

func testCommittedPrefix(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	var fixedUpTo atomic.Int64
	l := tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if n := int64(tt.NumberOf(e)); (n == 3 || n == 7) && n > fixedUpTo.Load() {
			return tt.ErrDown
		}
		return nil
	})
	tt.Send(t, k, tt.NewEvents(0, 10, tt.NoKey)...)
	for _, step := range []struct{ fixedUpTo, handled, committed int64 }{{0, 8, 3}, {3, 9, 7}, {7, 10, 10}} {
		fixedUpTo.Store(step.fixedUpTo)
		consumer := tt.Start(t, k, tt.Billing, l, tt.Stubborn)
		l.Await(t, int(step.handled))
		consumer.Stop(t)
		if got := k.committed(t).At; got != step.committed {
			t.Errorf("committed %d, want %d", got, step.committed)
		}
	}
	l.WantExactly(t, 10)
}

func testOffsetOutOfRange(t *testing.T, b broker) {
	for _, committed := range []int64{2, 1000} {
		k, l := b.newTopic(t, 1, nil), tt.NewLedger(nil)
		tt.Send(t, k, tt.NewEvents(0, 10, tt.OneKey)...)
		k.commit(t, kadm.Offset{Topic: k.name, At: committed})
		var cut kadm.Offsets
		cut.AddOffset(k.name, 0, 5, -1)
		_, err := k.admin.DeleteRecords(t.Context(), cut)
		tt.Check(t, err)
		tt.AwaitBacklog(t, tt.Open(t, k, tt.Billing, tt.Quick), 5)
		drain(t, k, l, 0)
		l.WantExactly(t, 5)
	}
}

// postponeOdd has every event with an odd number ask for a retry after a century.
func postponeOdd() *tt.Ledger {
	return tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if tt.NumberOf(e)%2 == 1 {
			return runtime.RetryAfter(tt.ErrDown, 100*365*24*time.Hour)
		}
		return nil
	})
}

// postpone runs a consumer with postponeOdd until it has seen the events up to total.
func postpone(t *testing.T, k *topic, l *tt.Ledger, total int) *cedelivery.Consumer {
	t.Helper()
	consumer := tt.Start(t, k, tt.Billing, l, cedelivery.Policy{OutageThreshold: -1})
	l.Await(t, total/2)
	tt.AwaitBacklog(t, consumer.Consumer, total/2)
	consumer.Stop(t)
	l.WantExactly(t, total/2)
	for number := range total {
		if calls := l.Calls(number); calls != 1 {
			t.Fatalf("event %d got %d calls, want 1", number, calls)
		}
	}
	return consumer.Consumer
}

// Neither the waits nor the acknowledged events between them fit in a commit's metadata.
func testThousandsWait(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, nil), postponeOdd()
	sent := 0
	for _, total := range []int{10_000, 10_020, 12_000} {
		tt.Send(t, k, tt.NewEvents(sent, total, tt.NoKey)...)
		sent = total
		postpone(t, k, l, total)
	}
}

func testOldest(t *testing.T, b broker) {
	k := b.newTopic(t, 2, nil)
	producer := b.Connect(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	began := time.Now().Add(-time.Hour).Truncate(time.Second)
	for number, partition := range []int32{0, 1, 0, 0} {
		r := structuredRecord(k.name, partition, number)
		r.Key, r.Timestamp = nil, began.Add(time.Duration(number)*time.Minute)
		tt.Check(t, producer.ProduceSync(t.Context(), r).FirstErr())
	}
	status, err := postpone(t, k, postponeOdd(), 4).Status(t.Context())
	if want := began.Add(time.Minute); err != nil || !status.Oldest.Equal(want) {
		t.Errorf("got %+v with error %v, want the time of event 1, %v", status, err, want)
	}
}
