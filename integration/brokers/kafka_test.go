package brokers

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

var kafkaSuite = suite[*kafkaServer]{
	"only the prefix is committed":  testKafkaSettledPrefix,
	"transactions":                  testKafkaTransactions,
	"offsets out of range":          testKafkaOutOfRange,
	"a handler outlasts a revoke":   testKafkaSlowRevoke,
	"an eager balancer":             testKafkaEagerBalancer,
	"a missing topic":               testKafkaMissingTopic,
	"unsafe set-ups are refused":    testKafkaRefusals,
	"sends do not linger":           testKafkaLinger,
	"a send that partly fails":      testKafkaPartialSend,
	"awkward group names":           testKafkaGroupNames,
	"a highly compressed record":    testKafkaCompressedLetter,
	"the dead-letter topic is gone": testKafkaLetterTopicDeleted,
	"sdk-go":                        testKafkaWithSDK,
	"stored dead letters":           testKafkaFixtures,
}

func (k *kafkaTopic) committed(t *testing.T) int64 {
	commits, _ := k.admin.FetchOffsets(t.Context(), k.config(billing).Group)
	return commits[k.name][0].At
}

func structuredRecord(topic string, number int) *kgo.Record {
	return newRecord(topic, []byte("key"), nil, fmt.Appendf(nil, `{"specversion":"1.0","id":"%d","source":"/shop","type":"t"}`, number))
}

func testKafkaSettledPrefix(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 1, nil)
	var mended atomic.Int64
	l := newLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if n := int64(numberOf(e)); (n == 3 || n == 7) && n > mended.Load() {
			return errDown
		}
		return nil
	})
	send(t, k, newEvents(0, 10, noKey)...)
	for _, step := range []struct{ mended, handled, committed int64 }{{0, 8, 3}, {3, 9, 7}, {7, 10, 10}} {
		mended.Store(step.mended)
		consumer := start(t, k, billing, l, stubborn)
		l.await(t, int(step.handled))
		consumer.stop(t)
		if got := k.committed(t); got != step.committed {
			t.Errorf("committed %d, want %d", got, step.committed)
		}
	}
	l.wantExactly(t, 10)
}

func testKafkaTransactions(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 1, nil)
	k.consumerOpts = []kgo.Opt{kgo.FetchIsolationLevel(kgo.ReadUncommitted()), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd())}
	producer := s.connect(t, kgo.TransactionalID(k.name))
	for number, outcome := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		check(t, producer.BeginTransaction())
		check(t, producer.ProduceSync(t.Context(), structuredRecord(k.name, number)).FirstErr())
		check(t, producer.EndTransaction(t.Context(), outcome))
	}
	l := newLedger(nil)
	consumer := start(t, k, billing, l, quick)
	eventually(t, "the last marker is committed", func() bool { return k.committed(t) == 8 })
	consumer.stop(t)
	l.wantExactly(t, 2)
	awaitLetters(t, k, billing, 0)
}

func testKafkaOutOfRange(t *testing.T, s *kafkaServer) {
	for _, committed := range []int64{2, 1000} {
		k := s.newPartitions(t, 1, nil)
		send(t, k, newEvents(0, 10, oneKey)...)
		var commit, cut kadm.Offsets
		commit.AddOffset(k.name, 0, committed, -1)
		cut.AddOffset(k.name, 0, 5, -1)
		check(t, k.admin.CommitAllOffsets(t.Context(), k.config(billing).Group, commit))
		_, err := k.admin.DeleteRecords(t.Context(), cut)
		check(t, err)
		l := newLedger(nil)
		consumer := start(t, k, billing, l, quick)
		eventually(t, "the end is committed", func() bool { return k.committed(t) == 10 })
		consumer.stop(t)
		l.wantExactly(t, 5)
	}
}

func testKafkaSlowRevoke(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 4, nil)
	k.consumerOpts = []kgo.Opt{kgo.RebalanceTimeout(4 * time.Second)}
	l := newLedger(nil)
	var hanging atomic.Int32
	handedOver, handOver := context.WithCancel(t.Context())
	defer handOver()
	send(t, k, newEvents(0, 200, keys(20))...)
	first := start(t, k, billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		hanging.Add(1)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-handedOver.Done():
			return l.Handle(ctx, e)
		}
	}), quick)
	eventually(t, "every key hangs", func() bool { return hanging.Load() == 20 })
	second := start(t, k, billing, l, quick)
	l.await(t, 1)
	handOver()
	l.await(t, 200)
	first.stop(t)
	second.stop(t)
	l.wantExactly(t, 200)
}

func testKafkaEagerBalancer(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 4, nil)
	k.consumerOpts = []kgo.Opt{kgo.Balancers(kgo.RangeBalancer())}
	scenarioJoin(t, k)
}

func testKafkaMissingTopic(t *testing.T, s *kafkaServer) {
	client := s.connect(t)
	err := cekafka.Consume(t.Context(), client, newLedger(nil), cekafka.ConsumerConfig{Topic: "missing", Group: billing})
	wantError(t, err, `topic "missing": UNKNOWN_TOPIC`)
	sender, err := cekafka.NewSender(client, "missing")
	check(t, err)
	wantError(t, sender.Send(t.Context(), newEvent(0, "")), `topic "missing": UNKNOWN_TOPIC`)
}

func testKafkaRefusals(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 1, nil)
	for want, opts := range map[string][]kgo.Opt{
		"DisableIdempotentWrite":    {kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck())},
		"TransactionalID":           {kgo.TransactionalID("id")},
		"ManualFlushing":            {kgo.ManualFlushing()},
		"DefaultProduceTopicAlways": {kgo.DefaultProduceTopic("other"), kgo.DefaultProduceTopicAlways()},
		"RecordPartitioner":         {kgo.RecordPartitioner(kgo.RoundRobinPartitioner())},
		"ConsumeTopics":             {kgo.ConsumeTopics(k.name)},
	} {
		client := s.connect(t, opts...)
		_, err := cekafka.NewSender(client, k.name)
		wantError(t, err, want)
		wantError(t, cekafka.Consume(t.Context(), client, newLedger(nil), k.config(billing)), want)
	}
	for want, config := range map[string]map[string]*string{"cleanup.policy": {"cleanup.policy": new("compact")}, "max.message.bytes": nil} {
		name := uniqueName()
		_, err := k.admin.CreateTopic(t.Context(), 1, 1, config, k.deadTopic(name))
		check(t, err)
		eventually(t, "the topic is known", func() bool { return len(k.topicConfig(t, k.deadTopic(name))) > 0 })
		wantError(t, k.consume(t.Context(), name, newLedger(nil), quick), want)
	}
	_, err := cekafka.NewSender(k.client, "a b")
	wantError(t, err, "no topic name")
	wantError(t, cekafka.Consume(t.Context(), k.client, newLedger(nil), cekafka.ConsumerConfig{Topic: k.name}), "Group")
}

func testKafkaLinger(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 4, nil)
	for _, counts := range [][]int{{1, 1, 20}, {20, 20, 1}} {
		// The linger is longer than a send may take.
		sender, err := cekafka.NewSender(s.connect(t, kgo.ProducerLinger(time.Minute)), k.name)
		check(t, err)
		for _, count := range counts {
			send(t, sender, newEvents(0, count, keys(20))...)
		}
	}
}

func testKafkaPartialSend(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 4, map[string]*string{"max.message.bytes": new("10000")})
	events := newEvents(0, 20, keys(20))
	events[7].DataContentType, events[7].Data = "application/octet-stream", noise(0, 20_000)
	failed, ok := errors.AsType[*runtime.SendError](k.Send(t.Context(), events...))
	if !ok || !errors.Is(failed, kerr.MessageTooLarge) || len(failed.Failures) == len(events) {
		t.Fatalf("got %v, want one partition's events to be refused", failed)
	}
	l := newLedger(nil)
	consumer := start(t, k, billing, l, quick)
	awaitSettled(t, k, billing)
	consumer.stop(t)
	l.wantExactly(t, len(events)-len(failed.Failures))
	for _, failure := range failed.Failures {
		if l.callsOf(failure.Index) > 0 || failure.Retryable == (failure.Index == 7) {
			t.Errorf("event %d was stored, or is wrongly said to be retryable or not: %+v", failure.Index, failure)
		}
	}
}

func testKafkaGroupNames(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 1, nil)
	send(t, k, newEvent(0, ""))
	names := []string{"a.b", "a_b", "größe /" + fmt.Sprintf("%0300d", 0)}
	for _, name := range names {
		start(t, k, name, refuseUnless(new(atomic.Bool)), quick)
	}
	for _, name := range names {
		awaitSettled(t, k, name)
	}
	for _, name := range names {
		awaitLetters(t, k, name, 1)
	}
}

func testKafkaCompressedLetter(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 1, nil)
	producer := s.connect(t, kgo.ProducerBatchMaxBytes(20<<20), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	check(t, producer.ProduceSync(t.Context(), newRecord(k.name, nil, nil, make([]byte, 10<<20))).FirstErr())
	consumer := start(t, k, billing, newLedger(nil), quick)
	if got := len(awaitLetters(t, k, billing, 1)[0].Body); got != 10<<20 {
		t.Errorf("the letter has %d bytes", got)
	}
	consumer.stop(t)
	if config := k.topicConfig(t, k.deadTopic(billing)); config["retention.ms"] != "-1" || config["retention.bytes"] != "-1" {
		t.Errorf("dead letters expire: %v", config)
	}
}

func testKafkaLetterTopicDeleted(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 1, nil)
	consumer := start(t, k, billing, refuseUnless(new(atomic.Bool)), quick)
	send(t, k, newEvent(0, ""))
	awaitSettled(t, k, billing)
	_, err := k.admin.DeleteTopic(t.Context(), k.deadTopic(billing))
	check(t, err)
	eventually(t, "the topic is gone", func() bool { return len(k.topicConfig(t, k.deadTopic(billing))) == 0 })
	send(t, k, newEvent(1, ""))
	if got := awaitLetters(t, k, billing, 1)[0].Event.ID; got != "1" {
		t.Errorf("the dead letter is event %s, want 1", got)
	}
	consumer.stop(t)
}
