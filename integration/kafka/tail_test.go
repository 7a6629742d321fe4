package kafka

import (
	"context"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

var tailSuite = tt.Suite[broker]{
	"tail from the start":     testTailFromStart,
	"tail from now":           testTailFromNow,
	"tail of a deleted topic": testTailOfDeletedTopic,
	"the groups of a topic":   testConsumers,
}

func firstRecords(ctx context.Context, client *kgo.Client, cfg cekafka.TailConfig, count int) (records []cedelivery.Record, err error) {
	ctx, cancel := context.WithTimeout(ctx, tt.Patience)
	defer cancel()
	for record, err := range cekafka.Tail(ctx, client, cfg) {
		if records = append(records, record); err != nil || len(records) == count {
			return records, err
		}
	}
	return records, ctx.Err()
}

func testTailFromStart(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	headers := []cedelivery.Header{{Name: "twice", Value: "1"}, {Name: "twice", Value: "2"}}
	tt.Send(t, k, tt.NewEvent(0, "one"))
	k.SendRaw(t, headers, []byte("no event"))
	records, err := firstRecords(t.Context(), k.client, cekafka.TailConfig{Topic: k.name}, 2)
	tt.Check(t, err)
	if r := records[0]; r.Err != nil || r.Event.ID != "0" || r.Origin != k.name+"/0@0" || string(r.Key) != "one" || r.Time.IsZero() {
		t.Errorf("the event is %+v", r)
	}
	if r := records[1]; r.Err == nil || r.Event != nil || !slices.Equal(r.Headers, headers) || string(r.Body) != "no event" {
		t.Errorf("the other record is %+v", r)
	}
	if groups, err := cekafka.Consumers(t.Context(), k.client, k.name); len(groups) > 0 || err != nil {
		t.Errorf("the topic has the groups %v, with error %v", groups, err)
	}
}

func testTailFromNow(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, nil), tt.NewLedger(nil)
	k.sendToPartition(t, 0, 0)
	tail := tt.Background(t, func(ctx context.Context) error {
		for record, err := range cekafka.Tail(ctx, k.client, cekafka.TailConfig{Topic: k.name, StartAtEnd: true}) {
			if err != nil {
				return err
			}
			l.Record(tt.NumberOf(record.Event), "")
		}
		return nil
	})
	tt.Eventually(t, "the tail has begun", func() bool {
		tt.Send(t, k, tt.NewEvent(1, ""))
		return l.Count() > 0
	})
	k.addPartitions(t, 2)
	k.sendToPartition(t, 1, 2)
	l.Await(t, 2)
	tail.Stop(t)
	if l.Record(0, ""); l.Count() != 3 {
		t.Error("the tail showed the event from before its start")
	}
}

func testTailOfDeletedTopic(t *testing.T, b broker) {
	k := b.newTopic(t, 1, nil)
	tt.Send(t, k, tt.NewEvent(0, ""))
	ctx, cancel := context.WithTimeout(t.Context(), tt.Patience)
	defer cancel()
	var last error
	for _, last = range cekafka.Tail(ctx, k.client, cekafka.TailConfig{Topic: k.name}) {
		if last == nil {
			k.deleteTopic(t, k.name)
		}
	}
	tt.WantError(t, last, "UNKNOWN_TOPIC")
}

func testConsumers(t *testing.T, b broker) {
	k, other := b.newTopic(t, 1, nil), b.newTopic(t, 1, nil)
	other.commit(t, kadm.Offset{Topic: other.name})
	k.commit(t, kadm.Offset{Topic: k.name})
	tt.Start(t, k, "audit", tt.NewLedger(nil), tt.Quick) // It has no event to commit.
	tt.Eventually(t, "both groups are listed, and no other", func() bool {
		groups, err := cekafka.Consumers(t.Context(), k.client, k.name)
		return err == nil && slices.Equal(groups, []string{k.group("audit"), k.group(tt.Billing)})
	})
}
