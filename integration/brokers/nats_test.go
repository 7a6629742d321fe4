package brokers

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

var natsSuite = suite[*natsServer]{
	"de-duplication":                 testNATSDeduplication,
	"subjects":                       testNATSSubjects,
	"a send that partly fails":       testNATSPartialSend,
	"a send that nobody answers":     testNATSUnansweredSend,
	"a send between leaders":         testNATSSendBetweenLeaders,
	"held events are kept alive":     testNATSKeepAlive,
	"a held event is redelivered":    testNATSRedeliveryInFlight,
	"unsafe set-ups are refused":     testNATSRefusals,
	"JetStream is disabled":          testNATSDisabled,
	"filters":                        testNATSFilters,
	"a durable with limits":          testNATSLimitedDurable,
	"domains and prefixes":           testNATSDomain,
	"a work queue":                   testNATSWorkQueue,
	"a wildcard over dead letters":   testNATSOverlap,
	"the dead-letter stream is gone": testNATSLetterStreamDeleted,
	"the durable is gone":            testNATSConsumeEnds,
	"sdk-go":                         testNATSWithSDK,
	"stored dead letters":            testNATSFixtures,
}

func (n *natsStream) stream(t *testing.T) jetstream.Stream {
	stream, err := n.js.Stream(t.Context(), n.name)
	check(t, err)
	return stream
}

func (n *natsStream) createDurable(t *testing.T, config jetstream.ConsumerConfig) {
	_, err := n.js.CreateConsumer(t.Context(), n.name, config)
	check(t, err)
}

func testNATSDeduplication(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	events := []*runtime.Event{newEvent(1, ""), newEvent(1, ""), newEvent(1, ""), newEvent(1, "")}
	events[1].Type, events[2].Source, events[3].ID = "com.example.order.paid", "/other", "1 "
	send(t, n, events...)
	send(t, n, events...)
	send(t, n, events[0])
	forwarder, err := cenats.NewSender(n.js, n.name+".forwarded")
	check(t, err)
	send(t, forwarder, events[0])
	if stored := n.stream(t).CachedInfo().State.Msgs; stored != 5 {
		t.Errorf("%d messages are stored, want 5", stored)
	}
}

func testNATSSubjects(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	e := newEvent(1, "")
	for eventType, want := range map[string]string{"a.b.v1": "a.b.v1", "a b.*.>": "a%20b.%2A.%3E", ".a..b.": "%2Ea.%2Eb%2E", "größe%20": "größe%2520"} {
		e.Type = eventType
		send(t, n, e)
		_, err := n.stream(t).GetLastMsgForSubject(t.Context(), n.name+"."+want)
		check(t, err)
	}
	e.Type = strings.Repeat("t", 5000)
	wantError(t, n.Send(t.Context(), e), "longer than")
	for _, prefix := range []string{"", "a.", "a.>", "a b", "*"} {
		_, err := cenats.NewSender(n.js, prefix)
		wantError(t, err, "prefix")
	}
	_, err := cenats.NewSender(n.js, "a", cenats.WithSpecVersion("2"))
	wantError(t, err, `"2"`)
}

func testNATSPartialSend(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{MaxMsgs: 1500, Discard: jetstream.DiscardNew})
	failed, ok := errors.AsType[*runtime.SendError](n.Send(t.Context(), newEvents(0, 5000, oneKey)...))
	if !ok || len(failed.Failures) != 3500 || failed.Failures[0].Index != 1500 || !failed.Retryable() || !errors.Is(failed.Failures[3499].Err, runtime.ErrNotSent) {
		t.Errorf("got %v, want all from event 1500 on to be retryable failures", failed)
	}

	n = s.newStream(t, jetstream.StreamConfig{MaxMsgSize: 1000})
	events := newEvents(0, 3, noKey)
	events[1].Subject = strings.Repeat("s", 1000)
	failed, ok = errors.AsType[*runtime.SendError](n.Send(t.Context(), events...))
	if !ok || len(failed.Failures) != 1 || failed.Failures[0].Event != events[1] || failed.Retryable() {
		t.Errorf("got %v, want event 1 alone to be refused, for good", failed)
	}
}

func testNATSUnansweredSend(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	prefix := uniqueName()
	sender, err := cenats.NewSender(n.js, prefix)
	check(t, err)
	wantError(t, sender.Send(t.Context(), newEvent(0, "")), "does a stream capture")
	wantError(t, sender.Send(t.Context(), newEvents(0, 2, noKey)...), "does a stream capture")

	_, err = n.js.Conn().Subscribe(prefix+".>", func(*nats.Msg) {})
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := sender.Send(ctx, newEvents(0, 2, noKey)...); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	impatient, err := jetstream.New(n.js.Conn(), jetstream.WithDefaultTimeout(100*time.Millisecond))
	check(t, err)
	sender, err = cenats.NewSender(impatient, prefix)
	check(t, err)
	ctx, cancel = context.WithTimeout(t.Context(), patience)
	defer cancel()
	for count := 1; count <= 2; count++ {
		if err := sender.Send(ctx, newEvents(0, count, noKey)...); err == nil || ctx.Err() != nil {
			t.Errorf("got %v, want a timeout well before the context's", err)
		}
	}
}

// A plain subscriber plays a stream that turns away the first try, as one without a leader does.
func testNATSSendBetweenLeaders(t *testing.T, s *natsServer) {
	n, prefix := s.newStream(t, jetstream.StreamConfig{}), uniqueName()
	var seen atomic.Int64
	_, err := n.js.Conn().Subscribe(prefix+".>", func(msg *nats.Msg) {
		answer := &nats.Msg{Data: []byte(`{"stream":"ORDERS"}`)}
		if seen.Add(1) <= 3 {
			answer = &nats.Msg{Header: nats.Header{"Status": {"503"}}}
		}
		_ = msg.RespondMsg(answer)
	})
	check(t, err)
	sender, err := cenats.NewSender(n.js, prefix)
	check(t, err)
	send(t, sender, newEvents(0, 3, oneKey)...)
	if seen.Load() != 6 {
		t.Errorf("%d messages were published, want each of 3 twice", seen.Load())
	}

	seen.Store(2) // Now the first is turned away, and those after it are stored.
	failed, ok := errors.AsType[*runtime.SendError](sender.Send(t.Context(), newEvents(0, 3, oneKey)...))
	if !ok || len(failed.Failures) != 1 || seen.Load() != 5 {
		t.Errorf("got %v after %d messages, want the gap reported and not filled out of order", failed, seen.Load()-2)
	}
}

func testNATSKeepAlive(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	l := newLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if numberOf(e) == 0 {
			time.Sleep(2 * ackWait)
		}
		return nil
	})
	send(t, n, newEvents(0, 3, oneKey)...)
	first := start(t, n, billing, l, quick)
	eventually(t, "the handler runs", func() bool { return l.callsOf(0) > 0 })
	second := start(t, n, billing, l, quick)
	awaitSettled(t, n, billing)
	first.stop(t)
	second.stop(t)
	l.wantExactly(t, 3)
	durable, err := n.js.Consumer(t.Context(), n.name, billing)
	check(t, err)
	if deliveries := durable.CachedInfo().Delivered.Consumer; deliveries != 3 {
		t.Errorf("%d deliveries, want 3", deliveries)
	}
}

func testNATSRedeliveryInFlight(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	signs, err := n.js.Conn().SubscribeSync("$JS.ACK." + n.name + ".>")
	check(t, err)
	release := make(chan struct{})
	l := newLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if numberOf(e) == 0 {
			<-release
		}
		return nil
	})
	send(t, n, newEvent(0, ""))
	consumer := start(t, n, billing, l, quick)
	sign, err := signs.NextMsg(patience)
	check(t, err)
	_, err = n.js.Conn().Request(sign.Subject, []byte("-NAK"), patience)
	check(t, err)
	send(t, n, newEvent(1, "")) // It is delivered after the redelivery.
	l.await(t, 1)
	close(release)
	awaitSettled(t, n, billing)
	consumer.stop(t)
	l.wantExactly(t, 2)
}

func testNATSRefusals(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	consume := func(cfg cenats.ConsumerConfig) error { return cenats.Consume(t.Context(), n.js, newLedger(nil), cfg) }
	for want, config := range map[string]jetstream.ConsumerConfig{
		"AckNone":           {AckPolicy: jetstream.AckNonePolicy},
		"AckAll":            {AckPolicy: jetstream.AckAllPolicy},
		"MaxDeliver":        {MaxDeliver: 5},
		"HeadersOnly":       {HeadersOnly: true},
		"InactiveThreshold": {InactiveThreshold: time.Hour},
		"pull":              {DeliverSubject: "pushed"},
	} {
		config.Durable = uniqueName()
		if config.DeliverSubject != "" {
			_, err := n.js.CreatePushConsumer(t.Context(), n.name, config)
			check(t, err)
		} else {
			n.createDurable(t, config)
		}
		wantError(t, consume(n.config(config.Durable)), want)
	}
	n.createDurable(t, jetstream.ConsumerConfig{Durable: billing})
	for want, cfg := range map[string]cenats.ConsumerConfig{
		"FilterSubjects":   {Stream: n.name, Durable: billing, FilterSubjects: []string{n.name + ".a"}},
		"outside":          {Stream: n.name, Durable: "audit", FilterSubjects: []string{n.name + ".a", "com.example.order.created"}},
		"stream not found": {Stream: "missing", Durable: billing},
		"Stream":           {Durable: billing},
		`"a.>"`:            {Stream: n.name, Durable: "a.>"},
		"negative":         {Stream: n.name, Durable: billing, Policy: cedelivery.Policy{Concurrency: -1}},
	} {
		wantError(t, consume(cfg), want)
	}
	_, err := collect(n.deadLetters(t.Context(), "biling"))
	wantError(t, err, `durable "biling"`)
	_, err = n.resend(t.Context(), "biling")
	wantError(t, err, `durable "biling"`)
}

func testNATSDisabled(t *testing.T, _ *natsServer) {
	s := &natsServer{options: server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true}}
	s.start(t)
	defer s.stop()
	n := &natsStream{url: s.server.ClientURL(), name: "ORDERS"}
	wantError(t, n.consume(t.Context(), billing, newLedger(nil), quick), "is it enabled")
}

func testNATSFilters(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	aggregate, err := n.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: uniqueName(), Sources: []*jetstream.StreamSource{{Name: n.name}}})
	check(t, err)
	events := newEvents(0, 2, oneKey)
	events[0].Type = "com.example.order.paid"
	send(t, n, events...)
	for _, stream := range []string{n.name, aggregate.CachedInfo().Config.Name} {
		l, cfg := newLedger(nil), cenats.ConsumerConfig{Stream: stream, Durable: billing, FilterSubjects: []string{"*.com.example.*.created"}}
		consumer := background(t, func(ctx context.Context) error { return cenats.Consume(ctx, n.js, l, cfg) })
		l.await(t, 1)
		check(t, consumer.end())
		if l.callsOf(0) > 0 {
			t.Errorf("%s: the event that the filter excludes was handled", stream)
		}
	}
}

func testNATSLimitedDurable(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	const name = "größe%d"
	n.createDurable(t, jetstream.ConsumerConfig{
		Durable: name, MaxAckPending: 5, MaxRequestBatch: 2, MaxRequestExpires: time.Second, MaxRequestMaxBytes: 2000,
	})
	l := newLedger(failOnce)
	send(t, n, newEvents(0, 100, keys(3))...)
	consumer := start(t, n, name, l, quick)
	l.await(t, 100)
	consumer.stop(t)
	l.wantExactly(t, 100)
}

func testNATSDomain(t *testing.T, _ *natsServer) {
	n := startNATSWith(t, server.Options{JetStreamDomain: "hub"}).newStream(t, jetstream.StreamConfig{})
	send(t, n, newEvent(0, ""))
	byDomain, err := jetstream.NewWithDomain(n.js.Conn(), "hub")
	check(t, err)
	byPrefix, err := jetstream.NewWithAPIPrefix(n.js.Conn(), "$JS.hub.API")
	check(t, err)
	for _, js := range []jetstream.JetStream{byDomain, byPrefix} {
		l := newLedger(nil)
		consumer := background(t, func(ctx context.Context) error { return cenats.Consume(ctx, js, l, n.config(uniqueName())) })
		l.await(t, 1)
		check(t, consumer.end())
	}
}

func testNATSWorkQueue(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{Retention: jetstream.WorkQueuePolicy, MaxAge: time.Hour})
	var mended atomic.Bool
	l := refuseUnless(&mended)
	send(t, n, newEvent(0, ""))
	consumer := start(t, n, billing, l, quick)
	awaitLetters(t, n, billing, 1)
	mended.Store(true)
	resend(t, n, billing, 1)
	l.await(t, 1)
	consumer.stop(t)
	if letters := n.letterStream(t).CachedInfo(); letters.Config.MaxAge != 0 || letters.State.Msgs != 0 {
		t.Errorf("dead letters expire after %v, and %d are left over", letters.Config.MaxAge, letters.State.Msgs)
	}
}

func testNATSOverlap(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	cfg := n.config(billing)
	cfg.DeadLetterPrefix = n.name
	wantError(t, cenats.Consume(t.Context(), n.js, newLedger(nil), cfg), "its own dead letters")
}

func testNATSLetterStreamDeleted(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	var mended atomic.Bool
	l := refuseUnless(&mended)
	consumer := start(t, n, billing, l, quick)
	awaitSettled(t, n, billing)
	check(t, n.js.DeleteStream(t.Context(), n.name+"_DEADLETTERS"))
	send(t, n, newEvent(0, ""))
	awaitLetters(t, n, billing, 1)
	mended.Store(true)
	resend(t, n, billing, 1)
	l.await(t, 1)
	consumer.stop(t)
}

func testNATSConsumeEnds(t *testing.T, s *natsServer) {
	n := s.newStream(t, jetstream.StreamConfig{})
	consumer := start(t, n, billing, newLedger(nil), quick)
	awaitSettled(t, n, billing)
	check(t, n.js.DeleteConsumer(t.Context(), n.name, billing))
	<-consumer.done
	wantError(t, consumer.err, billing)

	l := newLedger(nil)
	send(t, n, newEvent(0, ""))
	consumer = background(t, func(ctx context.Context) error {
		return cenats.Consume(ctx, n.js, l, cenats.ConsumerConfig{Stream: n.name, Durable: billing})
	})
	l.await(t, 1)
	n.js.Conn().Close()
	if <-consumer.done; !errors.Is(consumer.err, nats.ErrConnectionClosed) {
		t.Errorf("got %v, want the closed connection", consumer.err)
	}
}
