package kafka

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/plugin/kprom"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

var groupSuite = tt.Suite[broker]{
	"transactions":                testTransactions,
	"a handler outlasts a revoke": testSlowRevoke,
	"an eager balancer":           func(t *testing.T, b broker) { testMemberJoins(t, b, kgo.Balancers(kgo.RangeBalancer())) },
	"a server-side balancer":      func(t *testing.T, b broker) { testMemberJoins(t, b, kgo.ServerSideBalancer()) },
	"a spare member stands by":    testStandBy,
	"unsafe clients are refused":  testUnsafeClients,
	"Prometheus hooks":            testPrometheusHooks,

	"StartAtEnd reads an added partition whole": testStartAtEndWithAddedPartition,
	"StartAtEnd outlasts expired offsets":       testStartAtEndAfterExpiry,
	"StartAtEnd spares a group with commits":    testStartAtEndWithEarlierCommit,
}

func testTransactions(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil, kgo.FetchIsolationLevel(kgo.ReadUncommitted()), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
	producer := b.Connect(t, kgo.TransactionalID(k.name))
	for number, outcome := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		tt.Check(t, producer.BeginTransaction())
		tt.Check(t, producer.ProduceSync(t.Context(), structuredRecord(k.name, 0, number)).FirstErr())
		tt.Check(t, producer.EndTransaction(t.Context(), outcome))
	}
	l := tt.NewLedger(nil)
	consumer := tt.Start(t, k, tt.Billing, l, tt.Quick)
	tt.Eventually(t, "the last marker is committed", func() bool { return k.committed(t).At == 8 })
	consumer.Stop(t)
	l.WantExactly(t, 2)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	tt.AwaitLetters(t, consumer.Consumer, 0)
}

func testSlowRevoke(t *testing.T, b broker) {
	k := b.newTopic(t, 4, nil, kgo.RebalanceTimeout(4*time.Second))
	l := tt.NewLedger(nil)
	var hanging atomic.Int32
	handedOver, handOver := context.WithCancel(t.Context())
	defer handOver()
	tt.Send(t, k, tt.NewEvents(0, 200, tt.Keys(20))...)
	first := tt.Start(t, k, tt.Billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		hanging.Add(1)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-handedOver.Done():
			return l.Handle(ctx, e)
		}
	}), tt.Quick)
	tt.Eventually(t, "every key hangs", func() bool { return hanging.Load() == 20 })
	second := tt.Start(t, k, tt.Billing, l, tt.Quick)
	l.Await(t, 1)
	handOver()
	l.Await(t, 200)
	first.Stop(t)
	second.Stop(t)
	l.WantExactly(t, 200)
}

// testMemberJoins has a second member take partitions from one that holds many of their events.
func testMemberJoins(t *testing.T, b broker, balancer kgo.Opt) {
	k := b.newTopic(t, 4, nil, balancer)
	var joined atomic.Bool
	l := tt.NewLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		if n := tt.NumberOf(e); n >= 200 && n%2 == 0 && !joined.Load() {
			return tt.ErrDown
		}
		return tt.FailOnce(ctx, e, attempt)
	})
	policy := tt.Stubborn
	policy.OutageThreshold = -1
	tt.Send(t, k, tt.NewEvents(0, 1000, tt.Keys(40))...)
	first := tt.Start(t, k, tt.Billing, l, policy)
	l.Await(t, 400)
	second := tt.Start(t, k, tt.Billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		joined.Store(true)
		return l.Handle(ctx, e)
	}), policy)
	l.Await(t, 1000)
	first.Stop(t)
	second.Stop(t)
	l.WantExactly(t, 1000)
}

func testStandBy(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, nil), tt.NewLedger(nil)
	var members []*tt.Running
	for range 3 { // There is one partition of events, and one of resent letters.
		members = append(members, tt.Start(t, k, tt.Billing, l, tt.Quick))
	}
	var spare *tt.Running
	tt.Eventually(t, "a member stands by", func() bool {
		for _, m := range members {
			if m.Stats().StandingBy && m.Ready() == nil {
				spare = m
			}
		}
		return spare != nil
	})
	for _, m := range members {
		if m != spare {
			m.Stop(t)
		}
	}
	tt.Send(t, k, tt.NewEvent(0, ""))
	l.Await(t, 1)
	if spare.Stats().StandingBy {
		t.Error("the only member still stands by")
	}
}

func testUnsafeClients(t *testing.T, b broker) {
	for want, opts := range map[string][]kgo.Opt{
		"DisableIdempotentWrite":    {kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck())},
		"TransactionalID":           {kgo.TransactionalID("id")},
		"ManualFlushing":            {kgo.ManualFlushing()},
		"DefaultProduceTopicAlways": {kgo.DefaultProduceTopic("other"), kgo.DefaultProduceTopicAlways()},
		"RecordPartitioner":         {kgo.RecordPartitioner(kgo.RoundRobinPartitioner())},
		"ConsumeTopics":             {kgo.ConsumeTopics("unused")},
	} {
		client := b.Connect(t, opts...)
		_, err := cekafka.NewSender(client, "unused")
		tt.WantError(t, err, want)
		tt.WantError(t, cekafka.Consume(t.Context(), client, tt.NewLedger(nil), cekafka.ConsumerConfig{Topic: "unused", Group: "g"}), want)
	}
	_, err := cekafka.NewSender(b.Connect(t), "a b")
	tt.WantError(t, err, "no topic name")
	_, err = tt.Collect(cekafka.DeadLetters(t.Context(), b.Connect(t), cekafka.ConsumerConfig{Topic: "unused"}))
	tt.WantError(t, err, "Group")
	_, err = cekafka.Resend(t.Context(), nil, cekafka.ConsumerConfig{Topic: "unused", Group: "g"})
	tt.WantError(t, err, "the client is nil")
}

func testPrometheusHooks(t *testing.T, b broker) {
	metrics := kprom.NewMetrics("shop", kprom.FetchAndProduceDetail(kprom.ByTopic, kprom.Records))
	k := b.newTopic(t, 1, nil, kgo.WithHooks(metrics))
	tt.Send(t, k, tt.NewEvents(0, 3, tt.OneKey)...)
	tt.ResendAll(t, drain(t, k, refuseUnless(new(atomic.Bool)), 0), 3)

	// The consumer's own clients are closed by now, and the metrics have to outlast them.
	page := httptest.NewRecorder()
	metrics.Handler().ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), "GET", "/metrics", nil))
	for _, name := range []string{"shop_produce_records_total", "shop_fetch_records_total"} {
		if want := fmt.Sprintf("%s{topic=%q} 3\n", name, k.name); !strings.Contains(page.Body.String(), want) {
			t.Errorf("the metrics lack %s:\n%s", want, page.Body)
		}
	}
}

func startAtEnd(t *testing.T, k *topic, h runtime.Handler) *tt.Running {
	consumer, err := k.NewConsumer(tt.Config{Name: tt.Billing, StartAtEnd: true, Policy: cedelivery.Policy{Logger: new(tt.Log).Logger()}})
	tt.Check(t, err)
	running := tt.Run(t, consumer, h)
	running.AwaitReady(t)
	return running
}

func testStartAtEndWithAddedPartition(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, nil), tt.NewLedger(nil)
	k.sendToPartition(t, 0, 0)
	startAtEnd(t, k, l).Stop(t)
	k.addPartitions(t, 2)
	k.sendToPartition(t, 1, 1)
	consumer := startAtEnd(t, k, l)
	l.Await(t, 1)
	k.addPartitions(t, 3)
	k.sendToPartition(t, 2, 2)
	l.Await(t, 2)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	consumer.Stop(t)
	l.WantExactly(t, 2)
}

func testStartAtEndAfterExpiry(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, nil), tt.NewLedger(nil)
	tt.Send(t, k, tt.NewEvent(0, ""))
	consumer := startAtEnd(t, k, l)
	tt.Eventually(t, "the start is committed", func() bool { return k.committed(t).At == 1 })
	consumer.Stop(t)
	tt.Send(t, k, tt.NewEvents(1, 4, tt.NoKey)...)
	k.expireOffsets(t)
	tt.AwaitBacklog(t, consumer.Consumer, 3)
	consumer = startAtEnd(t, k, l)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	consumer.Stop(t)
	l.WantExactly(t, 3)
}

func testStartAtEndWithEarlierCommit(t *testing.T, b broker) {
	k, l := b.newTopic(t, 2, nil), tt.NewLedger(nil)
	for number, partition := range []int32{0, 0, 1} {
		k.sendToPartition(t, partition, number)
	}
	k.commit(t, kadm.Offset{Topic: k.name, At: 1})
	consumer := startAtEnd(t, k, l)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	consumer.Stop(t)
	if l.Count() != 2 || l.Calls(0) != 0 {
		t.Errorf("handled %d events, want the two that were not committed", l.Count())
	}
}
