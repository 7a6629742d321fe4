package jetstream

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/sdks/parcelpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

func TestFilters(t *testing.T) {
	runOnTopics(t, tt.Suite[*topic]{
		"subjects":                      testFilterSubjects,
		"a stale filter is refused":     testStaleFilter,
		"a filter that hides an alias":  testFilterHidesAlias,
		"types follow a rename":         testTypesFollowRename,
		"types that the durable missed": testTypesAlreadyMissed,
	})
}

func withSubjects(subjects ...string) func(*cenats.ConsumerConfig) {
	return func(cfg *cenats.ConsumerConfig) { cfg.FilterSubjects = subjects }
}

func withTypes(types ...string) func(*cenats.ConsumerConfig) {
	return func(cfg *cenats.ConsumerConfig) { cfg.SubjectPrefix, cfg.Types = cfg.Stream, types }
}

func eventOfType(number int, eventType string) *runtime.Event {
	e := tt.NewEvent(number, "one")
	e.Type = eventType
	return e
}

func testFilterSubjects(t *testing.T, n *topic) {
	aggregate := n.with(func(cfg *cenats.ConsumerConfig) { cfg.Stream = tt.UniqueName() })
	_, err := n.js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: aggregate.base.Stream, Sources: []*jetstream.StreamSource{{Name: n.name}},
	})
	tt.Check(t, err)
	tt.Send(t, n, eventOfType(0, "order.paid"), eventOfType(1, "order.created"))
	for _, stream := range []*topic{n, aggregate} {
		l := tt.NewLedger(nil)
		consumer := tt.Start(t, stream.with(withSubjects("*.*.created")), billing, l, tt.Quick)
		l.Await(t, 1)
		consumer.Stop(t)
		if l.Calls(0) > 0 {
			t.Errorf("%s: the event that the filter leaves out was handled", stream.base.Stream)
		}
	}
}

func testStaleFilter(t *testing.T, n *topic) {
	n.createDurable(t, jetstream.ConsumerConfig{Durable: billing, FilterSubject: n.name + ".old"})
	edit := "nats consumer edit '" + n.name + "' 'billing' --filter "
	tt.WantError(t, n.refusal(t, billing), edit+"'>'")
	tt.WantError(t, n.with(withSubjects(n.name+".new")).refusal(t, billing), edit+"'"+n.name+".new'")

	_, err := n.js.UpdateConsumer(t.Context(), n.name, jetstream.ConsumerConfig{Durable: billing, FilterSubject: ">"})
	tt.Check(t, err)
	tt.WantError(t, n.with(withTypes("new")).refusal(t, billing), "has no filter")
	roundTripLetter(t, n)
}

func testFilterHidesAlias(t *testing.T, n *topic) {
	mux := runtime.NewMux()
	parcelpb.ReceiveParcelScanned(mux, func(context.Context, *parcelpb.ParcelScannedEvent) error { return nil })
	if len(mux.Types()) < 2 {
		t.Fatalf("the event has no alias among %q", mux.Types())
	}
	var subjects []string
	for _, name := range mux.Types() {
		subjects = append(subjects, n.name+"."+name)
		tt.WantError(t, n.with(withSubjects(n.name+"."+name)).refusal(t, billing), "another name of the same event")
	}
	for _, change := range []func(*cenats.ConsumerConfig){withSubjects(subjects...), withSubjects(n.name + ".>"), withTypes(mux.Types()...)} {
		consumer := tt.Start(t, n.with(change), tt.UniqueName(), mux, tt.Quick)
		consumer.AwaitReady(t)
		consumer.Stop(t)
	}
}

func testTypesFollowRename(t *testing.T, n *topic) {
	l := tt.NewLedger(nil)
	tt.Send(t, n, eventOfType(0, "old name"), eventOfType(100, "unrelated"))
	before := tt.Start(t, n.with(withTypes("old name")), billing, l, tt.Quick)
	l.Await(t, 1)

	after := tt.Start(t, n.with(withTypes("new", "old name")), billing, l, tt.Quick)
	after.AwaitReady(t)
	before.Stop(t)
	tt.Send(t, n, eventOfType(1, "new"), eventOfType(2, "old name"))
	l.Await(t, 3)
	after.Stop(t)

	rolledBack := tt.Start(t, n.with(withTypes("old name")), billing, l, tt.Quick)
	tt.Send(t, n, eventOfType(101, "unrelated"), eventOfType(3, "new"))
	l.Await(t, 4)
	rolledBack.Stop(t)
	l.WantExactly(t, 4)
}

func testTypesAlreadyMissed(t *testing.T, n *topic) {
	l := tt.NewLedger(nil)
	tt.Send(t, n, eventOfType(0, "paid"), eventOfType(1, "created"))
	consumer := tt.Start(t, n.with(withTypes("created")), billing, l, tt.Quick)
	l.Await(t, 1)
	consumer.Stop(t)
	tt.WantError(t, n.with(withTypes("created", "paid")).refusal(t, billing), "has left out so far")
}
