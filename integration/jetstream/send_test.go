package jetstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

func TestSend(t *testing.T) {
	runOnTopics(t, tt.Suite[*topic]{
		"duplicates":              testDuplicates,
		"subjects":                testSubjects,
		"a partial failure":       testPartialSend,
		"nobody answers":          testUnansweredSend,
		"between leaders":         testSendBetweenLeaders,
		"a server restarts":       testSendThroughRestarts,
		"a refusal leaves no gap": testRefusalLeavesNoGap,
	})
}

func (n *topic) wantStored(t *testing.T, want uint64) {
	t.Helper()
	if stored := n.stream(t, n.name).CachedInfo().State.Msgs; stored != want {
		t.Errorf("%d messages are stored, want %d", stored, want)
	}
}

func testDuplicates(t *testing.T, n *topic) {
	var events []*runtime.Event
	for range 6 {
		events = append(events, tt.NewEvent(1, ""))
	}
	events[1].Type, events[2].Source, events[3].ID = "com.example.order.paid", "/other", "1 "
	events[4].Data = []byte(`{"number":2}`)
	events[5].Time = time.Now() // This is still the first event, made again later.
	tt.Send(t, n, events...)
	tt.Send(t, n, events...)
	tt.Send(t, n, events[0])
	forwarder, err := cenats.NewSender(n.js, n.name+".forwarded")
	tt.Check(t, err)
	tt.Send(t, forwarder, events[0])
	n.wantStored(t, 6)
}

func testSubjects(t *testing.T, n *topic) {
	e := tt.NewEvent(1, "")
	for eventType, want := range map[string]string{
		"a.b.v1": "a.b.v1", "a b.*.>": "a%20b.%2A.%3E", ".a..b.": "%2Ea.%2Eb%2E", "größe%20": "größe%2520",
	} {
		e.Type = eventType
		tt.Send(t, n, e)
		_, err := n.stream(t, n.name).GetLastMsgForSubject(t.Context(), n.name+"."+want)
		tt.Check(t, err)
	}
	e.Type = strings.Repeat("t", 5000)
	tt.WantError(t, n.Send(t.Context(), e), "longer than")
	for _, prefix := range []string{"", "a.", "a.>", "a b", "*"} {
		_, err := cenats.NewSender(n.js, prefix)
		tt.WantError(t, err, "prefix")
	}
	_, err := cenats.NewSender(n.js, "a", cenats.WithSpecVersion("2"))
	tt.WantError(t, err, `"2"`)
}

func sendError(t *testing.T, err error) *runtime.SendError {
	t.Helper()
	failed, ok := errors.AsType[*runtime.SendError](err)
	if !ok {
		t.Fatalf("got %v, want a SendError", err)
	}
	return failed
}

func testPartialSend(t *testing.T, n *topic) {
	n = newTopic(t, n.url, jetstream.StreamConfig{MaxMsgs: 1500, Discard: jetstream.DiscardNew})
	failed := sendError(t, n.Send(t.Context(), tt.NewEvents(0, 5000, tt.NoKey)...))
	if len(failed.Failures) != 3500 || failed.Failures[0].Index != 1500 || !failed.Retryable() ||
		!errors.Is(failed.Failures[3499].Err, runtime.ErrNotSent) {
		t.Errorf("got %v, want all from event 1500 on to be retryable failures", failed)
	}
}

func testRefusalLeavesNoGap(t *testing.T, n *topic) {
	n = newTopic(t, n.url, jetstream.StreamConfig{MaxMsgSize: 1000})
	events := tt.NewEvents(0, 6, tt.Keys(2))
	events[2].Subject = strings.Repeat("s", 1000)
	failed := sendError(t, n.Send(t.Context(), events...))
	if first := failed.Failures[0]; first.Index != 2 || first.Retryable {
		t.Errorf("got %v, want event 2 to be refused for good", failed)
	}
	if !slices.ContainsFunc(failed.Failures, func(f runtime.SendFailure) bool { return f.Index == 4 && errors.Is(f.Err, runtime.ErrNotSent) }) {
		t.Errorf("got %+v, want the next event of that key to be held back", failed.Failures)
	}
	n.wantStored(t, uint64(len(events)-len(failed.Failures)))
}

func testUnansweredSend(t *testing.T, n *topic) {
	prefix := tt.UniqueName()
	sender, err := cenats.NewSender(n.js, prefix)
	tt.Check(t, err)
	tt.WantError(t, sender.Send(t.Context(), tt.NewEvent(0, "")), "does a stream capture")
	tt.WantError(t, sender.Send(t.Context(), tt.NewEvents(0, 2, tt.NoKey)...), "does a stream capture")

	_, err = n.js.Conn().Subscribe(prefix+".>", func(*nats.Msg) {})
	tt.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := sender.Send(ctx, tt.NewEvents(0, 2, tt.NoKey)...); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	impatient, err := jetstream.New(n.js.Conn(), jetstream.WithDefaultTimeout(100*time.Millisecond))
	tt.Check(t, err)
	sender, err = cenats.NewSender(impatient, prefix)
	tt.Check(t, err)
	ctx, cancel = context.WithTimeout(t.Context(), tt.Patience)
	defer cancel()
	for count := 1; count <= 2; count++ {
		if err := sender.Send(ctx, tt.NewEvents(0, count, tt.NoKey)...); err == nil || ctx.Err() != nil {
			t.Errorf("got %v, want a timeout well before the context's", err)
		}
	}
}

// A plain subscriber plays a stream that turns away some messages, as one without a leader does.
func testSendBetweenLeaders(t *testing.T, n *topic) {
	prefix, l, seen := tt.UniqueName(), tt.NewLedger(nil), 0
	_, err := n.js.Conn().Subscribe(prefix+".>", func(msg *nats.Msg) {
		if seen++; seen == 1 || seen == 12 {
			_ = msg.RespondMsg(&nats.Msg{Header: nats.Header{"Status": {"503"}}})
			return
		}
		number, _ := strconv.Atoi(msg.Header.Get("ce-id"))
		l.Record(number, msg.Header.Get("ce-partitionkey"))
		_ = msg.Respond([]byte(`{"stream":"ORDERS"}`))
	})
	tt.Check(t, err)
	sender, err := cenats.NewSender(n.js, prefix)
	tt.Check(t, err)
	tt.Send(t, sender, tt.NewEvents(0, 30, tt.Keys(3))...)
	l.WantExactly(t, 30)
}

func testSendThroughRestarts(t *testing.T, _ *topic) {
	const total, restarts = 6000, 3
	s := natstest.Start(t)
	n := newTopic(t, s.URL(), jetstream.StreamConfig{})
	impatient, err := jetstream.New(n.js.Conn(), jetstream.WithDefaultTimeout(time.Second))
	tt.Check(t, err)
	sender, err := cenats.NewSender(impatient, n.name)
	tt.Check(t, err)

	// Each restart comes in the middle of a call.
	reached := make(chan struct{}, restarts)
	var published atomic.Int64
	_, err = n.js.Conn().Subscribe(n.name+".>", func(*nats.Msg) {
		if count := published.Add(1); count%1300 == 0 && count <= restarts*1300 {
			reached <- struct{}{}
		}
	})
	tt.Check(t, err)
	filled := tt.Background(t, func(context.Context) error { tt.Fill(t, sender, 0, total, tt.Keys(50)); return nil })
	for range restarts {
		<-reached
		s.Stop()
		s.Start(t)
	}
	tt.Check(t, filled.Wait())

	l := tt.NewLedger(nil)
	consumer := tt.Start(t, n, billing, l, tt.Quick)
	l.Await(t, total)
	consumer.Stop(t)
	l.WantInOrder(t)
}

// BenchmarkSendByKeys shows what it costs that each key has one event on its way at a time.
func BenchmarkSendByKeys(b *testing.B) {
	for _, keys := range []int{1, 5, 1000} {
		b.Run(fmt.Sprint(keys, "-keys"), func(b *testing.B) {
			n := newTopic(b, natstest.Start(b).URL(), jetstream.StreamConfig{})
			b.ResetTimer()
			tt.Fill(b, n, 0, b.N, tt.Keys(keys))
			b.StopTimer()
		})
	}
}
