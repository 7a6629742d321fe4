package kafka

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

var topicSuite = tt.Suite[broker]{
	"a missing topic":                  testMissingTopic,
	"unsafe topics are refused":        testUnsafeTopics,
	"letters expire only when told to": testRetention,

	"the source is made again":       testSourceMadeAgain,
	"the dead topic is deleted":      func(t *testing.T, b broker) { testOwnTopicDeleted(t, b, "dead", false) },
	"the dead topic is made again":   func(t *testing.T, b broker) { testOwnTopicDeleted(t, b, "dead", true) },
	"the resent topic is deleted":    func(t *testing.T, b broker) { testOwnTopicDeleted(t, b, "resent", false) },
	"the resent topic is made again": func(t *testing.T, b broker) { testOwnTopicDeleted(t, b, "resent", true) },
	"the state topic is deleted":     func(t *testing.T, b broker) { testOwnTopicDeleted(t, b, "state", false) },
}

func testMissingTopic(t *testing.T, b broker) {
	const want = `topic "missing": UNKNOWN_TOPIC`
	client := b.Connect(t)
	consumer, err := cekafka.NewConsumer(client, cekafka.ConsumerConfig{Topic: "missing", Group: tt.Billing})
	tt.Check(t, err)
	tt.WantError(t, consumer.Run(t.Context(), tt.NewLedger(nil)), want)
	_, err = consumer.Status(t.Context())
	tt.WantError(t, err, want)
	_, err = cekafka.Consumers(t.Context(), client, "missing")
	tt.WantError(t, err, want)
	_, err = firstRecords(t.Context(), client, cekafka.TailConfig{Topic: "missing"}, 1)
	tt.WantError(t, err, want)
	sender, err := cekafka.NewSender(client, "missing")
	tt.Check(t, err)
	tt.WantError(t, sender.Send(t.Context(), tt.NewEvent(0, "")), want)
}

func testUnsafeTopics(t *testing.T, b broker) {
	const roomy = "8388608"
	for _, c := range []struct {
		kind, want string
		settings   map[string]string
	}{
		{"dead", "cleanup.policy", map[string]string{"cleanup.policy": "compact"}},
		{"dead", "max.message.bytes", nil},
		{"dead", "retention.ms", map[string]string{"max.message.bytes": roomy}},
		{"resent", "retention.ms", map[string]string{"max.message.bytes": roomy}},
		{"state", "cleanup.policy", nil},
	} {
		k := b.newTopic(t, 1, nil)
		b.CreateTopic(t, k.ownTopic(c.kind), 1, c.settings)
		err := tt.Open(t, k, tt.Billing, tt.Quick).Run(t.Context(), tt.NewLedger(nil))
		tt.WantError(t, err, k.ownTopic(c.kind))
		tt.WantError(t, err, c.want)
	}
}

func testRetention(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	b.CreateTopic(t, k.ownTopic("resent"), 1, map[string]string{"max.message.bytes": "8388608", "retention.ms": "604800000"})
	drain(t, k, tt.NewLedger(nil), 0)
	if settings := k.settings(t, k.ownTopic("dead")); settings["retention.ms"] != "-1" || settings["retention.bytes"] != "-1" {
		t.Errorf("dead letters expire: %v", settings)
	}
}

func testSourceMadeAgain(t *testing.T, b broker) {
	k, l := b.newTopic(t, 2, nil), tt.NewLedger(nil)
	consumer := startAtEnd(t, k, l)
	tt.Send(t, k, tt.NewEvents(0, 10, tt.Keys(5))...)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	k.deleteTopic(t, k.name)
	tt.Eventually(t, "the consumer misses its topic", func() bool { return consumer.Ready() != nil })
	b.CreateTopic(t, k.name, 3, nil)

	// The new topic gets past the old one's offsets.
	tt.Send(t, k, tt.NewEvents(10, 100, tt.Keys(5))...)
	l.Await(t, 100)
	consumer.AwaitReady(t)
	consumer.Stop(t)
	l.WantExactly(t, 100)
}

// testOwnTopicDeleted deletes a topic after some use, so that the new one has the same offsets again.
func testOwnTopicDeleted(t *testing.T, b broker, kind string, madeAgain bool) {
	k := b.newTopic(t, 1, nil)
	var fixed atomic.Bool
	l := refuseUnless(&fixed)
	consumer := tt.Start(t, k, tt.Billing, l, tt.Quick)
	failAndResend := func(from, to int) {
		fixed.Store(false)
		tt.Send(t, k, tt.NewEvents(from, to, tt.OneKey)...)
		tt.AwaitBacklog(t, consumer.Consumer, 0)
		tt.AwaitLetters(t, consumer.Consumer, to-from)
		fixed.Store(true)
		tt.ResendAll(t, consumer.Consumer, to-from)
		l.Await(t, to)
		tt.AwaitBacklog(t, consumer.Consumer, 0)
	}
	failAndResend(0, 3)
	k.deleteTopic(t, k.ownTopic(kind))
	if madeAgain {
		// The consumer may get there first.
		settings := map[string]*string{"retention.ms": new("-1"), "max.message.bytes": new("8388608")}
		if _, err := k.admin.CreateTopic(t.Context(), 1, 1, settings, k.ownTopic(kind)); !errors.Is(err, kerr.TopicAlreadyExists) {
			tt.Check(t, err)
		}
	}
	failAndResend(3, 10)
	consumer.AwaitReady(t)
	consumer.Stop(t)
	l.WantExactly(t, 10)
}
