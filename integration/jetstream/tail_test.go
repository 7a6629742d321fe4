package jetstream

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

func TestTail(t *testing.T) {
	runOnTopics(t, tt.Suite[*topic]{
		"from the start": testTailFromStart,
		"a work queue": func(t *testing.T, n *topic) {
			testTailFromStart(t, newTopic(t, n.url, jetstream.StreamConfig{Retention: jetstream.WorkQueuePolicy}))
		},
		"from now, through a restart": testTailThroughRestart,
		"the stream is deleted":       testTailStreamDeleted,
		"streams and durables":        testStreamsAndDurables,
	})
}

func testTailFromStart(t *testing.T, n *topic) {
	const total = 3000
	tt.Fill(t, n, 0, total, tt.NoKey)
	n.SendRaw(t, []cedelivery.Header{{Name: "Colour", Value: "red"}}, []byte("no event"))
	count := 0
	for record, err := range cenats.Tail(t.Context(), n.js, cenats.TailConfig{SubjectPrefix: n.name}) {
		tt.Check(t, err)
		if count == total {
			if record.Err == nil || record.Origin != fmt.Sprint(n.name, ".raw@", total+1) || record.Time.IsZero() ||
				string(record.Body) != "no event" || !slices.Equal(record.Headers, []cedelivery.Header{{Name: "Colour", Value: "red"}}) {
				t.Errorf("the message that is no event came as %+v", record)
			}
			break
		}
		if tt.NumberOf(record.Event) != count {
			t.Fatalf("got event %s, want %d", record.Event.ID, count)
		}
		count++
	}
	if state := n.stream(t, n.name).CachedInfo().State; state.Consumers != 0 || state.Msgs != total+1 {
		t.Errorf("afterwards the stream has %d consumers and %d messages", state.Consumers, state.Msgs)
	}
}

func follow(t *testing.T, n *topic, l *tt.Ledger) *tt.Running {
	started := make(chan struct{})
	cfg := cenats.TailConfig{Stream: n.name, StartAtEnd: true, Started: func() { close(started) }}
	running := tt.Background(t, func(ctx context.Context) error {
		for record, err := range cenats.Tail(ctx, n.js, cfg) {
			if err != nil {
				return err
			}
			l.Record(tt.NumberOf(record.Event), "all")
		}
		return nil
	})
	<-started
	return running
}

func testTailThroughRestart(t *testing.T, _ *topic) {
	s := natstest.Start(t)
	n, l := newTopic(t, s.URL(), jetstream.StreamConfig{}), tt.NewLedger(nil)
	tt.Fill(t, n, 0, 10, tt.OneKey)
	running := follow(t, n, l)
	tt.Fill(t, n, 10, 20, tt.OneKey)
	l.Await(t, 10)
	s.Stop()
	s.Start(t)
	tt.Fill(t, n, 20, 30, tt.OneKey)
	l.Await(t, 20)
	tt.Check(t, running.End())
	l.WantExactly(t, 20)
	if consumers := n.stream(t, n.name).CachedInfo().State.Consumers; consumers != 0 {
		t.Errorf("%d consumers are left behind", consumers)
	}
}

func testTailStreamDeleted(t *testing.T, n *topic) {
	l := tt.NewLedger(nil)
	running := follow(t, n, l)
	tt.Send(t, n, tt.NewEvent(0, ""))
	l.Await(t, 1)
	tt.Check(t, n.js.DeleteStream(t.Context(), n.name))
	tt.WantError(t, running.Wait(), "stream not found")
}

func testStreamsAndDurables(t *testing.T, n *topic) {
	for _, durable := range []string{billing, "", "audit"} {
		n.createDurable(t, jetstream.ConsumerConfig{Durable: durable, InactiveThreshold: time.Hour})
	}
	if names, err := cenats.Consumers(t.Context(), n.js, n.name); err != nil || !slices.Equal(names, []string{"audit", billing}) {
		t.Errorf("got the durables %q, with error %v", names, err)
	}
	if name, err := cenats.FindStream(t.Context(), n.js, n.name+".eu"); err != nil || name != n.name {
		t.Errorf("found the stream %q, with error %v", name, err)
	}
	_, err := cenats.FindStream(t.Context(), n.js, "missing")
	tt.WantError(t, err, "no stream captures")
	_, err = cenats.Consumers(t.Context(), n.js, "missing")
	tt.WantError(t, err, "does not exist")

	for _, region := range []string{"eu", "us"} {
		newTopic(t, n.url, jetstream.StreamConfig{Subjects: []string{"regions." + region + ".>"}})
	}
	_, err = cenats.FindStream(t.Context(), n.js, "regions")
	tt.WantError(t, err, "spread over")
}

// BenchmarkTail reads a backlog of events of 1 KB.
func BenchmarkTail(b *testing.B) {
	n := newTopic(b, natstest.Start(b).URL(), jetstream.StreamConfig{})
	tt.Fill(b, n, 0, b.N, tt.NoKey)
	b.ResetTimer()
	count := 0
	for _, err := range cenats.Tail(b.Context(), n.js, cenats.TailConfig{Stream: n.name}) {
		tt.Check(b, err)
		if count++; count == b.N {
			break
		}
	}
	b.StopTimer()
}
