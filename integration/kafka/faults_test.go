package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	goruntime "runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

// TestFaults needs what only kfake can be made to do. Each test has a broker of its own.
func TestFaults(t *testing.T) {
	t.Parallel()
	tt.Suite[broker]{
		"gaps from compaction":            testCompactedGaps,
		"compaction refuses one event":    testSimulatedCompactedTopic,
		"lost partitions":                 testLostPartitions,
		"a refused group":                 testRefusedGroup,
		"a send that nobody answers":      testUnansweredSend,
		"a service with fewer features":   testLimitedService,
		"a low limit for commit metadata": testLowMetadataLimit,
		"a compacted state topic":         testCompactedState,
		"the state topic fails":           testStateTopicFails,
		"tail rides out a restart":        testTailThroughRestart,
		"the status reads no letter":      testStatusReadsNoLetter,
		"idle fetches are short":          testFetchWait,
		"the broker is away at the start": testBrokerAwayAtStart,
		"a member that is cut off":        testCutOffMember,
	}.Run(t, "kfake", func(t *testing.T) broker { return broker{kafkatest.StartFake(t)} })
}

func testCompactedGaps(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, map[string]string{"cleanup.policy": "compact"}), tt.NewLedger(tt.FailOnce)
	for _, e := range tt.NewEvents(0, 30, func(n int) string { return fmt.Sprint(n % 2 * n) }) {
		tt.Send(t, k, e)
	}
	b.Fake.Compact()
	drain(t, k, l, 0)
	l.WantExactly(t, 16)
}

// refuseBatches has the broker answer with err when a produce request has a batch that matches.
func refuseBatches(b broker, err *kerr.Error, match func(kmsg.RecordBatch) bool) {
	b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: err, Count: -1, When: func(request kmsg.Request) bool {
		for _, topic := range request.(*kmsg.ProduceRequest).Topics {
			for _, partition := range topic.Partitions {
				var batch kmsg.RecordBatch
				if batch.ReadFrom(partition.Records) == nil && match(batch) {
					return true
				}
			}
		}
		return false
	}})
}

// kfake takes records without a key on a compacted topic, which Apache Kafka does not.
func testSimulatedCompactedTopic(t *testing.T, b broker) {
	refuseBatches(b, kerr.InvalidRecord, func(batch kmsg.RecordBatch) bool {
		records, _ := kfake.BatchRecords(batch)
		return slices.ContainsFunc(records, func(r kmsg.Record) bool { return r.Key == nil })
	})
	testEventWithoutKeyOnCompactedTopic(t, b)
}

func testLostPartitions(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	l := tt.NewLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
		if tt.NumberOf(e) == 3 && attempt == 1 {
			b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.IllegalGeneration})
			<-ctx.Done()
		}
		return ctx.Err()
	})
	tt.Send(t, k, tt.NewEvents(0, 10, tt.OneKey)...)
	l.Account(t, drain(t, k, l, 0), 10, nil)
}

func testRefusedGroup(t *testing.T, b broker) {
	b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	consumer := tt.Open(t, b.newTopic(t, 1, nil), tt.Billing, tt.Quick)
	tt.WantError(t, consumer.Run(t.Context(), tt.NewLedger(nil)), "GROUP_AUTHORIZATION_FAILED")
}

// After a restart, the topic's partitions are often ready just after a fetch for
// resent letters has begun, and they have to wait for its end.
func testFetchWait(t *testing.T, b broker) {
	var lastWait atomic.Int64
	b.Fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if millis := request.(*kmsg.FetchRequest).MaxWaitMillis; millis > 1 { // Status does not wait.
			lastWait.Store(int64(millis))
		}
		return nil, nil, false
	})
	waitWith := func(opts ...kgo.Opt) time.Duration {
		client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(b.Address))...)
		tt.Check(t, err)
		defer client.Close()
		k := b.newTopic(t, 1, nil)
		k.client = client
		tt.Send(t, k, tt.NewEvent(0, ""))
		drain(t, k, tt.NewLedger(nil), 0)
		return time.Duration(lastWait.Load()) * time.Millisecond
	}
	if wait := waitWith(); wait > time.Second {
		t.Errorf("with a default client, a fetch waits for %v", wait)
	}
	if wait := waitWith(kgo.FetchMaxWait(2 * time.Second)); wait != 2*time.Second {
		t.Errorf("a fetch waits for %v, want the client's own 2s", wait)
	}
}

func testBrokerAwayAtStart(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, nil), tt.NewLedger(nil)
	tt.Send(t, k, tt.NewEvent(0, ""))
	b.Stop(t)
	k.client = b.Connect(t) // A client that has never connected does not retry by itself.

	var log tt.Log
	policy := cedelivery.Policy{Logger: log.Logger()}
	patient, stopped := tt.Start(t, k, tt.Billing, l, policy), tt.Start(t, k, "audit", l, policy)
	tt.Eventually(t, "both consumers say why they wait", func() bool { return log.Count("until it reaches a broker") == 2 })
	stopped.Stop(t)
	b.Start(t)
	l.Await(t, 1)
	patient.Stop(t)
}

// cuttableConn drops what is written to it while cut is true, as a failed network does.
type cuttableConn struct {
	net.Conn
	cut *atomic.Bool
}

func (c cuttableConn) Write(data []byte) (int, error) {
	if c.cut.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func testCutOffMember(t *testing.T, b broker) {
	var cut atomic.Bool
	k := b.newTopic(t, 1, nil, kgo.SessionTimeout(2*time.Second),
		kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return cuttableConn{conn, &cut}, err
		}))
	tt.Fill(t, k, 0, 2000, tt.OneKey)
	slowly := func(context.Context, *runtime.Event, int) error { time.Sleep(10 * time.Millisecond); return nil }
	before, after := tt.NewLedger(slowly), tt.NewLedger(slowly)
	tt.Start(t, k, tt.Billing, before, tt.Quick)
	before.Await(t, 1)
	cut.Store(true)
	defer cut.Store(false)

	k.client = b.Connect(t)
	tt.Start(t, k, tt.Billing, after, tt.Quick)
	after.Await(t, 1)
	atTakeover := before.Count()
	after.Await(t, 30)
	if late := before.Count() - atTakeover; late > 1 {
		t.Errorf("the old owner handled %d events after its partition had moved", late)
	}
}

func testUnansweredSend(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b.Fake.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cancel()
		return nil, nil, true
	})
	if err := k.Send(ctx, tt.NewEvents(0, 2, tt.OneKey)...); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func testLimitedService(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil, kgo.ProducerBatchCompression(kgo.NoCompression()))
	k.createOwnTopics(t, 2<<20)
	const codecBits = 0b111
	refuseBatches(b, kerr.UnsupportedCompressionType, func(batch kmsg.RecordBatch) bool { return batch.Attributes&codecBits != 0 })
	b.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.DescribeConfigs, kmsg.DeleteRecords, kmsg.CreateTopics}, Err: kerr.UnsupportedVersion, Count: -1,
	})
	var fixed atomic.Bool
	l := refuseUnless(&fixed)
	tt.Send(t, k, tt.NewEvents(0, 10, tt.OneKey)...)
	consumer := drain(t, k, l, 0)
	fixed.Store(true)
	_, err := consumer.Discard(t.Context(), numbered(4))
	tt.Check(t, err)
	tt.ResendAll(t, consumer, 9)
	tt.ResendAll(t, consumer, 0)
	if status := tt.AwaitBacklog(t, drain(t, k, l, 0), 0); status.DeadLetters != 0 {
		t.Errorf("%d dead letters are left", status.DeadLetters)
	}
	l.WantExactly(t, 9)
}

func testLowMetadataLimit(t *testing.T, b broker) {
	tooLong := func(request kmsg.Request) bool {
		return slices.ContainsFunc(request.(*kmsg.OffsetCommitRequest).Topics, func(topic kmsg.OffsetCommitRequestTopic) bool {
			return len(*topic.Partitions[0].Metadata) > 256
		})
	}
	b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.OffsetMetadataTooLarge, Count: -1, When: tooLong})
	k, l := b.newTopic(t, 1, nil), postponeOdd()
	for _, from := range []int{0, 50} {
		tt.Send(t, k, tt.NewEvents(from, from+50, tt.NoKey)...)
		postpone(t, k, l, from+50)
	}
}

func testCompactedState(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, nil), postponeOdd()
	for _, from := range []int{0, 1000, 2000} {
		tt.Send(t, k, tt.NewEvents(from, from+1000, tt.NoKey)...)
		postpone(t, k, l, from+1000)
		b.Fake.Compact()
	}
}

// While the progress cannot be stored in full, the consumer says so, and catches up afterwards.
func testStateTopicFails(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, nil), postponeOdd()
	consumer := tt.Start(t, k, tt.Billing, l, cedelivery.Policy{OutageThreshold: -1})
	consumer.AwaitReady(t)
	fault := b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: k.ownTopic("state"), Err: kerr.TopicAuthorizationFailed, Count: -1})
	tt.Send(t, k, tt.NewEvents(0, 1000, tt.NoKey)...)
	tt.Eventually(t, "the consumer is not ready, and has committed its offset", func() bool {
		return consumer.Ready() != nil && k.committed(t).At == 1
	})
	fault.Remove()
	tt.AwaitBacklog(t, consumer.Consumer, 500)
	consumer.AwaitReady(t)
}

func testStatusReadsNoLetter(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	tt.Send(t, k, tt.NewEvents(0, 10, tt.OneKey)...)
	consumer := drain(t, k, refuseUnless(new(atomic.Bool)), 0)
	_, err := consumer.Resend(t.Context(), numbered(2, 5, 6))
	tt.Check(t, err)
	b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: k.ownTopic("dead"), Err: kerr.TopicAuthorizationFailed, Count: -1})
	if status, err := consumer.Status(t.Context()); err != nil || status.DeadLetters != 7 || status.Backlog != 3 || status.Oldest.IsZero() {
		t.Errorf("got %+v with error %v, want 7 dead letters and a backlog of 3", status, err)
	}
}

func testTailThroughRestart(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	tt.Send(t, k, tt.NewEvent(0, ""))
	ctx, cancel := context.WithTimeout(t.Context(), tt.Patience)
	defer cancel()
	for record, err := range cekafka.Tail(ctx, k.client, cekafka.TailConfig{Topic: k.name}) {
		tt.Check(t, err)
		if record.Event.ID == "1" {
			return
		}
		b.Stop(t)
		b.Start(t)
		tt.Fill(t, k, 1, 2, tt.NoKey)
	}
	t.Error("the event from after the restart did not arrive")
}

func TestOwnTopicsAreAsDurableAsTheSource(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(5))
	tt.Check(t, err)
	t.Cleanup(cluster.Close)
	client := (&kafkatest.Server{Address: cluster.ListenAddrs()[0]}).Connect(t)
	k := &topic{client: client, admin: kadm.NewClient(client), name: "orders"}
	_, err = k.admin.CreateTopic(t.Context(), 4, 4, map[string]*string{"min.insync.replicas": new("3")}, k.name)
	tt.Check(t, err)
	drain(t, k, tt.NewLedger(nil), 0)
	for _, name := range []string{k.ownTopic("dead"), k.ownTopic("resent"), k.ownTopic("state")} {
		topics, err := k.admin.ListTopics(t.Context(), name)
		tt.Check(t, err)
		if replicas, inSync := topics[name].Partitions.NumReplicas(), k.settings(t, name)["min.insync.replicas"]; replicas != 4 || inSync != "3" {
			t.Errorf("%s has %d replicas and needs %s, want 4 and 3", name, replicas, inSync)
		}
	}
}

// It is not parallel, as it weighs the heap.
func TestWaitingRecordsDoNotKeepTheirBatches(t *testing.T) {
	const batches, perBatch, size = 50, 8, 100_000
	k := broker{kafkatest.StartFake(t)}.newTopic(t, 1, nil)
	for batch := range batches {
		events := tt.NewEvents(batch*perBatch, (batch+1)*perBatch, tt.NoKey)
		for _, e := range events[2:] {
			e.DataContentType, e.Data = "application/octet-stream", make([]byte, size)
		}
		runtime.WithPartitionKey("one")(&events[0].Attributes)
		tt.Send(t, k, events...)
	}
	heap := func() int {
		var stats goruntime.MemStats
		goruntime.GC()
		goruntime.GC() // The second one empties the pools.
		goruntime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	l := tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if tt.NumberOf(e)%perBatch < 2 {
			return runtime.RetryAfter(tt.ErrDown, time.Hour)
		}
		return nil
	})
	tt.Start(t, k, tt.Billing, l, tt.Quick)
	l.Await(t, batches*(perBatch-2))
	tt.Eventually(t, "the batches are freed", func() bool { return heap()-before < batches*size*2 })
}
