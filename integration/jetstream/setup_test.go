package jetstream

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

func TestSetUp(t *testing.T) {
	runOnTopics(t, tt.Suite[*topic]{
		"unsafe durables are refused":     testUnsafeDurables,
		"bad settings are refused":        testBadSettings,
		"a stream that expires durables":  testInactiveThreshold,
		"JetStream is disabled":           testDisabled,
		"a durable with limits":           testLimitedDurable,
		"a work queue":                    testWorkQueue,
		"subject delete markers":          testDeleteMarkers,
		"the durable or connection ends":  testRunEnds,
		"an account that requires a size": testMaxBytesRequired,
		"the server is away at the start": testServerAwayAtStart,
		"the status before the first run": testStatusBeforeFirstRun,
	})
}

func testUnsafeDurables(t *testing.T, n *topic) {
	for want, config := range map[string]jetstream.ConsumerConfig{
		"AckNone":           {AckPolicy: jetstream.AckNonePolicy},
		"AckAll":            {AckPolicy: jetstream.AckAllPolicy},
		"MaxDeliver":        {MaxDeliver: 5},
		"HeadersOnly":       {HeadersOnly: true},
		"InactiveThreshold": {InactiveThreshold: time.Hour},
		"PriorityGroups":    {PriorityPolicy: jetstream.PriorityPolicyOverflow, PriorityGroups: []string{"a"}},
	} {
		config.Durable = tt.UniqueName()
		n.createDurable(t, config)
		tt.WantError(t, n.refusal(t, config.Durable), want)
	}
	_, err := n.js.CreatePushConsumer(t.Context(), n.name, jetstream.ConsumerConfig{Durable: billing, DeliverSubject: "pushed"})
	tt.Check(t, err)
	tt.WantError(t, n.refusal(t, billing), "pull")
}

func testBadSettings(t *testing.T, n *topic) {
	types := []string{"com.example.order.created"}
	for want, cfg := range map[string]cenats.ConsumerConfig{
		"outside":             {Stream: n.name, Durable: "audit", FilterSubjects: []string{n.name + ".a", types[0]}},
		"stream not found":    {Stream: "missing", Durable: billing},
		"Stream":              {Durable: billing},
		`"a.>"`:               {Stream: n.name, Durable: "a.>"},
		"Concurrency":         {Stream: n.name, Durable: billing, Policy: cedelivery.Policy{Concurrency: -1}},
		"AckWait":             {Stream: n.name, Durable: billing, AckWait: -1},
		"needs SubjectPrefix": {Stream: n.name, Durable: billing, Types: types},
		"no Types":            {Stream: n.name, Durable: billing, SubjectPrefix: n.name},
		"only one":            {Stream: n.name, Durable: billing, Types: types, FilterSubjects: types},
		"capture its own":     {Stream: n.name, Durable: billing, DeadLetterPrefix: n.name},
	} {
		tt.WantError(t, cenats.Consume(t.Context(), n.js, tt.NewLedger(nil), cfg), want)
	}
}

func testInactiveThreshold(t *testing.T, n *topic) {
	n = newTopic(t, n.url, jetstream.StreamConfig{ConsumerLimits: jetstream.StreamConsumerLimits{InactiveThreshold: time.Hour}})
	tt.WantError(t, n.refusal(t, billing), "ConsumerLimits.InactiveThreshold")
}

func testDisabled(t *testing.T, _ *topic) {
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true})
	tt.Check(t, err)
	s.Start()
	defer s.Shutdown()
	s.ReadyForConnections(tt.Patience)
	js := natstest.Connect(t, s.ClientURL())
	err = cenats.Consume(t.Context(), js, tt.NewLedger(nil), cenats.ConsumerConfig{Stream: "ORDERS", Durable: billing})
	tt.WantError(t, err, "is it enabled")
}

func testServerAwayAtStart(t *testing.T, _ *topic) {
	s := natstest.Start(t)
	n := newTopic(t, s.URL(), jetstream.StreamConfig{})
	tt.Send(t, n, tt.NewEvent(0, ""))
	s.Stop()
	tt.Eventually(t, "the client has lost its server", n.js.Conn().IsReconnecting)

	var log tt.Log
	l := tt.NewLedger(nil)
	start := func(durable string) *tt.Running {
		cfg := cenats.ConsumerConfig{Stream: n.name, Durable: durable, Policy: cedelivery.Policy{Logger: log.Logger()}}
		return tt.Background(t, func(ctx context.Context) error { return cenats.Consume(ctx, n.js, l, cfg) })
	}
	patient, stopped := start(billing), start("audit")
	tt.Eventually(t, "both consumers say why they wait", func() bool { return log.Count("until the server is back") >= 2 })
	stopped.Stop(t)
	s.Start(t)
	l.Await(t, 1)
	patient.Stop(t)
}

func testStatusBeforeFirstRun(t *testing.T, n *topic) {
	_, err := tt.Open(t, n, billing, tt.Quick).Status(t.Context())
	tt.WantError(t, err, "it has never run")
}

func testLimitedDurable(t *testing.T, n *topic) {
	const name = "größe%d"
	n.createDurable(t, jetstream.ConsumerConfig{
		Durable: name, MaxAckPending: 5, MaxRequestBatch: 2, MaxRequestExpires: time.Second, MaxRequestMaxBytes: 2000,
	})
	l := tt.NewLedger(tt.FailOnce)
	tt.Send(t, n, tt.NewEvents(0, 100, tt.Keys(3))...)
	consumer := tt.Start(t, n, name, l, tt.Quick)
	l.Await(t, 100)
	consumer.Stop(t)
	l.WantExactly(t, 100)
}

func testWorkQueue(t *testing.T, n *topic) {
	n = newTopic(t, n.url, jetstream.StreamConfig{Retention: jetstream.WorkQueuePolicy, MaxAge: time.Hour})
	roundTripLetter(t, n)
	if letters := n.stream(t, n.name+"_DEADLETTERS").CachedInfo(); letters.Config.MaxAge != 0 || letters.State.Msgs != 0 {
		t.Errorf("dead letters expire after %v, and %d are left over", letters.Config.MaxAge, letters.State.Msgs)
	}
}

func testDeleteMarkers(t *testing.T, n *topic) {
	n = newTopic(t, n.url, jetstream.StreamConfig{MaxAge: time.Second, AllowMsgTTL: true, SubjectDeleteMarkerTTL: time.Hour})
	consumer := tt.Start(t, n, billing, tt.NewLedger(nil), tt.Quick)
	consumer.AwaitReady(t)
	tt.Send(t, n, tt.NewEvent(0, ""))
	tt.Eventually(t, "the marker is acknowledged", func() bool {
		durable, err := n.js.Consumer(t.Context(), n.name, billing)
		return err == nil && durable.CachedInfo().AckFloor.Stream >= 2
	})
	tt.AwaitLetters(t, consumer.Consumer, 0)
	consumer.Stop(t)
}

func testRunEnds(t *testing.T, n *topic) {
	l := tt.NewLedger(nil)
	tt.Send(t, n, tt.NewEvent(0, ""))
	consumer := tt.Start(t, n, billing, l, tt.Quick)
	l.Await(t, 1)
	tt.Check(t, n.js.DeleteConsumer(t.Context(), n.name, billing))
	tt.WantError(t, consumer.Wait(), "the durable is gone")

	l = tt.NewLedger(nil)
	consumer = tt.Background(t, func(ctx context.Context) error {
		return cenats.Consume(ctx, n.js, l, cenats.ConsumerConfig{Stream: n.name, Durable: billing, Policy: quiet})
	})
	l.Await(t, 1)
	n.js.Conn().Close()
	if err := consumer.Wait(); !errors.Is(err, nats.ErrConnectionClosed) {
		t.Errorf("got %v, want the closed connection", err)
	}
}

func testMaxBytesRequired(t *testing.T, _ *topic) {
	s := natstest.StartWith(t, `
		accounts {SHOP {users: [{user: shop}], jetstream {max_file: 8M, max_mem: 0, max_bytes_required: true}}}
		no_auth_user: shop`)
	n := newTopic(t, s.URL(), jetstream.StreamConfig{MaxBytes: 2_500_000})
	var log tt.Log
	var fixed atomic.Bool
	l := refuseUntil(&fixed)
	consumer := tt.Start(t, n, billing, l, cedelivery.Policy{Logger: log.Logger()})
	consumer.AwaitReady(t)
	const total = 500 // They need more than the account has left.
	tt.Fill(t, n, 0, total, tt.NoKey)
	tt.Eventually(t, "the stream is full", func() bool { return log.Count("raise its limits") > 0 })

	discarded := 0
	tt.Eventually(t, "each event has been a dead letter", func() bool {
		count, err := consumer.Discard(t.Context(), nil)
		tt.Check(t, err)
		discarded += count
		return discarded == total
	})
	consumer.Stop(t)
}
