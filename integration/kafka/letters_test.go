package kafka

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

var letterSuite = tt.Suite[broker]{
	"awkward group names":                  testGroupNames,
	"a highly compressed record":           testCompressedLetter,
	"batches fit a small topic":            testSmallLetterTopics,
	"handled letters outlast the offsets":  testResentLettersAfterExpiry,
	"two operators discard at once":        testConcurrentDiscards,
	"removed letters are deleted in order": testRemovedLettersAreDeleted,
}

func testGroupNames(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	tt.Send(t, k, tt.NewEvent(0, ""))
	var consumers []*tt.Running
	for _, name := range []string{"a.b", "a_b", "größe /" + strings.Repeat("0", 300)} {
		consumers = append(consumers, tt.Start(t, k, name, refuseUnless(new(atomic.Bool)), tt.Quick))
	}
	for _, consumer := range consumers {
		tt.AwaitBacklog(t, consumer.Consumer, 0)
	}
	for _, consumer := range consumers {
		tt.AwaitLetters(t, consumer.Consumer, 1)
	}
}

func testCompressedLetter(t *testing.T, b broker) {
	const size = 10 << 20
	k := b.newTopic(t, 1, nil)
	producer := b.Connect(t, kgo.ProducerBatchMaxBytes(2*size), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	tt.Check(t, producer.ProduceSync(t.Context(), newRecord(k.name, nil, nil, make([]byte, size))).FirstErr())
	consumer := tt.Start(t, k, tt.Billing, tt.NewLedger(nil), tt.Quick)
	if got := len(tt.AwaitLetters(t, consumer.Consumer, 1)[0].Body); got != size {
		t.Errorf("the letter has %d bytes", got)
	}
	consumer.Stop(t)
}

// createOwnTopics makes the topics of the consumer [tt.Billing] as the docs say.
func (k *topic) createOwnTopics(t *testing.T, maxMessageBytes int) {
	for _, kind := range []string{"dead", "resent"} {
		k.broker.CreateTopic(t, k.ownTopic(kind), 1, map[string]string{"retention.ms": "-1", "max.message.bytes": fmt.Sprint(maxMessageBytes)})
	}
	k.broker.CreateTopic(t, k.ownTopic("state"), 2, map[string]string{"cleanup.policy": "compact"})
}

func testSmallLetterTopics(t *testing.T, b broker) {
	const count = 30
	k := b.newTopic(t, 1, map[string]string{"max.message.bytes": fmt.Sprint(64 << 10)})
	k.createOwnTopics(t, 72<<10)
	tt.Send(t, k, withNoise(20_000, tt.NewEvents(0, count, tt.Keys(10))...)...)
	var fixed atomic.Bool
	var log tt.Log
	l := refuseUnless(&fixed)
	consumer := tt.Start(t, k, tt.Billing, l, cedelivery.Policy{Logger: log.Logger()})
	tt.AwaitLetters(t, consumer.Consumer, count)
	fixed.Store(true)
	tt.ResendAll(t, consumer.Consumer, count)
	l.Await(t, count)
	consumer.Stop(t)
	l.WantExactly(t, count)
	if log.Count("cannot store") > 0 {
		t.Errorf("letters were refused:\n%s", &log)
	}
}

func testResentLettersAfterExpiry(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	tt.Send(t, k, tt.NewEvents(0, 6, tt.NoKey)...)
	consumer := drain(t, k, refuseUnless(new(atomic.Bool)), 0)
	tt.ResendAll(t, consumer, 6)
	tt.AwaitBacklog(t, consumer, 6)
	postpone(t, k, postponeOdd(), 6)

	// By the time that the offsets expire, so have the events themselves.
	var cut kadm.Offsets
	cut.AddOffset(k.name, 0, 6, -1)
	_, err := k.admin.DeleteRecords(t.Context(), cut)
	tt.Check(t, err)
	k.expireOffsets(t)
	tt.AwaitBacklog(t, consumer, 3)
	l := tt.NewLedger(nil)
	drain(t, k, l, 0)
	if l.Count() != 3 || l.Calls(1)+l.Calls(3)+l.Calls(5) != 3 {
		t.Errorf("handled %d resent letters, want only the three that were waiting", l.Count())
	}
}

func testConcurrentDiscards(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	tt.Send(t, k, tt.NewEvents(0, 5, tt.OneKey)...)
	consumer := drain(t, k, refuseUnless(new(atomic.Bool)), 0)
	_, err := consumer.Discard(t.Context(), func(letter cedelivery.DeadLetter) bool {
		if tt.NumberOf(letter.Event) == 0 { // The first operator has listed the letters, and discarded none yet.
			_, err := consumer.Discard(t.Context(), numbered(1, 2))
			tt.Check(t, err)
		}
		return numbered(1, 4)(letter)
	})
	tt.Check(t, err)
	if letters := tt.AwaitLetters(t, consumer, 2); letters[0].Event.ID != "0" || letters[1].Event.ID != "3" {
		t.Errorf("the letters %v are left, want 0 and 3", letters)
	}
}

func testRemovedLettersAreDeleted(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	tt.Send(t, k, tt.NewEvents(0, 6, tt.OneKey)...)
	consumer := drain(t, k, refuseUnless(new(atomic.Bool)), 0)
	for _, step := range []struct {
		discarded   []int
		start, left int64
	}{{[]int{1, 2, 4}, 0, 3}, {[]int{0}, 3, 2}, {[]int{3, 5}, 6, 0}} {
		_, err := consumer.Discard(t.Context(), numbered(step.discarded...))
		tt.Check(t, err)
		starts, err := k.admin.ListStartOffsets(t.Context(), k.ownTopic("dead"))
		tt.Check(t, err)
		start, status := starts[k.ownTopic("dead")][0].Offset, tt.AwaitBacklog(t, consumer, 0)
		if start != step.start || status.DeadLetters != step.left {
			t.Errorf("the topic starts at %d and has %d letters, want %+v", start, status.DeadLetters, step)
		}
		tt.AwaitLetters(t, consumer, int(step.left))
	}
}
