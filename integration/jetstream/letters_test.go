package jetstream

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

func TestDeadLetters(t *testing.T) {
	runOnTopics(t, tt.Suite[*topic]{
		"one stream for all durables":   testSharedLetterStream,
		"the stream is deleted":         testLetterStreamDeleted,
		"letters in parts":              testLettersInParts,
		"the oldest event of a backlog": testOldest,
		"retry records are removed":     testRetryRecordsRemoved,
	})
}

// The user's stream also captures the consumers' state, and keeps every record that is not deleted.
func testSharedLetterStream(t *testing.T, n *topic) {
	prefix := tt.UniqueName()
	shared, err := n.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: prefix, Subjects: []string{prefix + ".>"}})
	tt.Check(t, err)
	n = n.with(func(cfg *cenats.ConsumerConfig) { cfg.DeadLetterPrefix = prefix })
	tt.Send(t, n, tt.NewEvents(0, 300, tt.NoKey)...)
	var running []*tt.Running
	failEvery := []int{1, 100}
	for _, every := range failEvery {
		running = append(running, tt.Start(t, n, tt.UniqueName(), tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
			if tt.NumberOf(e)%every == 0 {
				return runtime.Permanent(tt.ErrDown)
			}
			return nil
		}), tt.Quick))
	}
	for i, consumer := range running {
		tt.AwaitLetters(t, consumer.Consumer, 300/failEvery[i])
		consumer.Stop(t)
	}
	tt.ResendAll(t, running[1].Consumer, 3)
	if status := tt.AwaitBacklog(t, running[0].Consumer, 0); status.DeadLetters != 300 {
		t.Errorf("the first durable has the status %+v", status)
	}
	if status := tt.AwaitBacklog(t, running[1].Consumer, 3); status.DeadLetters != 0 || status.Oldest.IsZero() {
		t.Errorf("the second durable has the status %+v", status)
	}
	info, err := shared.Info(t.Context())
	tt.Check(t, err)
	if info.State.Msgs > 310 || info.State.LastSeq <= 308 {
		t.Errorf("the stream has %d messages of %d, want the letters and a lease for each durable", info.State.Msgs, info.State.LastSeq)
	}
}

// The sequence of a resent letter that is still being handled goes to a new dead letter.
func testLetterStreamDeleted(t *testing.T, n *topic) {
	var fixed atomic.Bool
	release := make(chan struct{})
	l := tt.NewLedger(func(_ context.Context, e *runtime.Event, attempt int) error {
		if tt.NumberOf(e) == 0 && attempt == 2 {
			<-release
		} else if !fixed.Load() {
			return runtime.Permanent(tt.ErrDown)
		}
		return nil
	})
	tt.Send(t, n, tt.NewEvent(0, ""))
	consumer := tt.Start(t, n, billing, l, tt.Quick)
	tt.AwaitLetters(t, consumer.Consumer, 1)
	tt.ResendAll(t, consumer.Consumer, 1)
	tt.Eventually(t, "the resent letter is being handled", func() bool { return l.Calls(0) == 2 })

	tt.Check(t, n.js.DeleteStream(t.Context(), n.name+"_DEADLETTERS"))
	tt.Send(t, n, tt.NewEvents(1, 4, tt.NoKey)...)
	tt.AwaitLetters(t, consumer.Consumer, 3)
	close(release)
	consumer.Stop(t)

	fixed.Store(true)
	tt.ResendAll(t, consumer.Consumer, 3)
	consumer = tt.Start(t, n, billing, l, tt.Quick)
	l.Await(t, 4)
	consumer.Stop(t)
}

func testLettersInParts(t *testing.T, n *topic) {
	letters, err := n.js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: tt.UniqueName(), Subjects: []string{"_DEADLETTER." + n.name + ".>"}, MaxMsgSize: 1200,
	})
	tt.Check(t, err)
	var fixed atomic.Bool
	l := refuseUntil(&fixed)
	tt.Fill(t, n, 0, 3, tt.OneKey)
	consumer := tt.Start(t, n, billing, l, tt.Quick)
	stored := tt.AwaitLetters(t, consumer.Consumer, 3)

	fixed.Store(true)
	_, err = consumer.Discard(t.Context(), func(letter cedelivery.DeadLetter) bool { return letter.ID == stored[0].ID })
	tt.Check(t, err)
	tt.Check(t, consumer.Replace(t.Context(), stored[1], stored[1].Event))
	tt.ResendAll(t, consumer.Consumer, 1)
	l.Await(t, 2)
	consumer.Stop(t)
	info, err := letters.Info(t.Context())
	tt.Check(t, err)
	if info.State.Msgs != 0 || info.State.LastSeq < 12 {
		t.Errorf("%d of %d messages are left, want none of many", info.State.Msgs, info.State.LastSeq)
	}
}

func testOldest(t *testing.T, n *topic) {
	tt.Send(t, n, eventOfType(0, "a"))
	l := tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if tt.NumberOf(e) == 2 {
			return runtime.RetryAfter(tt.ErrDown, time.Hour)
		}
		return nil
	})
	consumer, err := n.with(withTypes("a", "b")).NewConsumer(tt.Config{
		Name: billing, StartAtEnd: true, Policy: quiet,
	})
	tt.Check(t, err)
	running := tt.Run(t, consumer, l)
	running.AwaitReady(t)
	tt.Send(t, n, eventOfType(1, "unrelated"), eventOfType(2, "b"), eventOfType(3, "a"))
	tt.Eventually(t, "the consumer holds both events", func() bool { return consumer.Stats().Held == 2 })
	oldest, err := n.stream(t, n.name).GetMsg(t.Context(), 3)
	tt.Check(t, err)
	if status := tt.AwaitBacklog(t, consumer, 2); !status.Oldest.Equal(oldest.Time) {
		t.Errorf("the oldest event is from %v, want %v", status.Oldest, oldest.Time)
	}
	running.Stop(t)
}

func testRetryRecordsRemoved(t *testing.T, n *topic) {
	l := tt.NewLedger(func(_ context.Context, e *runtime.Event, attempt int) error {
		if tt.NumberOf(e) == 0 {
			return runtime.RetryAfter(tt.ErrDown, time.Hour)
		} else if attempt == 1 {
			return runtime.RetryAfter(tt.ErrDown, time.Second)
		}
		return nil
	})
	awaitRecords := func(count uint64) {
		const leases = 1
		tt.Eventually(t, fmt.Sprint("there are ", count, " retry records"), func() bool {
			return n.stream(t, n.name+"_CONSUMERSTATE").CachedInfo().State.Msgs == leases+count
		})
	}
	tt.Send(t, n, tt.NewEvents(0, 5, tt.NoKey)...)
	consumer := tt.Start(t, n, billing, l, tt.Quick)
	l.Await(t, 4)
	consumer.Stop(t)
	awaitRecords(1)

	tt.Check(t, n.stream(t, n.name).Purge(t.Context()))
	consumer = tt.Start(t, n, billing, l, tt.Quick)
	awaitRecords(0)
	consumer.Stop(t)
}

// BenchmarkResend resends dead letters of 1 KB. Run it with -benchtime 40000x.
func BenchmarkResend(b *testing.B) {
	for _, keys := range []int{1, 1000} {
		b.Run(fmt.Sprint(keys, "-keys"), func(b *testing.B) {
			n := newTopic(b, natstest.Start(b).URL(), jetstream.StreamConfig{})
			tt.Fill(b, n, 0, b.N, tt.Keys(keys))
			consumer := tt.Start(b, n, billing, refuseUntil(new(atomic.Bool)), tt.Quick)
			tt.AwaitBacklog(b, consumer.Consumer, 0)
			consumer.Stop(b)
			b.ResetTimer()
			tt.ResendAll(b, consumer.Consumer, b.N)
			b.StopTimer()
		})
	}
}
