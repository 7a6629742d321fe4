package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

const fixtureDir = "../../testdata/deadletters"

var recordAs = flag.String("record", "", "add what this version stores for a consumer to "+fixtureDir+", under this name")

var fixtureSuite = tt.Suite[broker]{
	"stored dead letters":             testStoredLetters,
	"stored commit metadata":          testStoredMetadata,
	"stored state":                    testStoredState,
	"stored letters, many partitions": testLettersInSeveralPartitions,
}

// storedRecord is a record of one of a consumer's own topics.
type storedRecord struct {
	// Place is the topic. Only the last part of its name matters.
	Place     string
	Partition int32  `json:",omitempty"`
	Key       []byte `json:",omitempty"`
	Headers   []cedelivery.Header
	Body      []byte
}

func (k *topic) restore(t *testing.T, records []storedRecord) {
	client := k.broker.Connect(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for _, stored := range records {
		r := newRecord(k.topicFor(stored.Place), stored.Key, stored.Headers, stored.Body)
		r.Partition = stored.Partition
		tt.Check(t, client.ProduceSync(t.Context(), r).FirstErr())
	}
}

// topicFor returns the topic that stands for one of a fixture.
func (k *topic) topicFor(place string) string {
	if kind := filepath.Ext(place); kind != "" {
		return k.ownTopic(kind[1:])
	}
	return k.name
}

func readFixtures[T any](t *testing.T, pattern string) (fixtures []T) {
	files, err := filepath.Glob(filepath.Join(fixtureDir, pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		tt.Check(t, err)
		var fixture T
		tt.Check(t, json.Unmarshal(text, &fixture))
		fixtures = append(fixtures, fixture)
	}
	return fixtures
}

func testStoredLetters(t *testing.T, b broker) {
	for _, records := range readFixtures[[]storedRecord](t, "kafka-*.json") {
		wantStoredLetters(t, b, 1, records)
	}
}

// A topic that someone else made can have several partitions, which earlier versions all used.
func testLettersInSeveralPartitions(t *testing.T, b broker) {
	records := readFixtures[[]storedRecord](t, "kafka-v1.json")[0]
	records[0].Partition = 2
	wantStoredLetters(t, b, 3, records)
}

// wantStoredLetters finds the letters of a consumer that has no state topic, and resends them.
func wantStoredLetters(t *testing.T, b broker, partitions int32, records []storedRecord) {
	k := b.newTopic(t, 1, nil)
	b.CreateTopic(t, k.ownTopic("dead"), partitions, map[string]string{"retention.ms": "-1", "max.message.bytes": "8388608"})
	k.restore(t, records)
	consumer := tt.Open(t, k, tt.Billing, tt.Quick)
	for i, letter := range tt.AwaitLetters(t, consumer, len(records)) {
		if letter.Cause != "card \"declined\"\nby the bank" || letter.Attempts != 1 || letter.Time.IsZero() ||
			!strings.HasPrefix(letter.Origin, "orders/") || !bytes.Equal(letter.Body, records[i].Body) || tt.NumberOf(letter.Event) != i {
			t.Errorf("letter %d is %+v", i, letter)
		}
	}
	if status := tt.AwaitBacklog(t, consumer, 0); int(status.DeadLetters) != len(records) {
		t.Errorf("the status is %+v", status)
	}
	tt.ResendAll(t, consumer, len(records))
	tt.AwaitLetters(t, consumer, 0)
	l := tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if e.Type != "com.example.order.created" || e.PartitionKey() != "one" || !bytes.Equal(e.Data, records[tt.NumberOf(e)].Body) {
			t.Errorf("got %+v", e)
		}
		return nil
	})
	drain(t, k, l, 0)
	l.WantExactly(t, len(records))
}

func testStoredMetadata(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, nil), tt.NewLedger(nil)
	tt.Send(t, k, tt.NewEvents(0, 20, tt.NoKey)...)
	k.commit(t, kadm.Offset{Topic: k.name, At: 10, Metadata: "settled/1 10 0 1 5 2 1"}) // It lists 11 to 15, and 18.
	tt.AwaitBacklog(t, tt.Open(t, k, tt.Billing, tt.Quick), 4)
	drain(t, k, l, 0)
	if l.Count() != 4 || l.Calls(10)+l.Calls(16)+l.Calls(17)+l.Calls(19) != 4 {
		t.Errorf("handled %d events, want 10, 16, 17 and 19", l.Count())
	}
}

// storedState is all that a consumer has left in the cluster.
type storedState struct {
	TopicIDs map[string]string
	Commits  []storedCommit
	Records  []storedRecord
}

// storedCommit is the group's commit for partition 0 of a topic.
type storedCommit struct {
	Place    string
	Offset   int64
	Metadata string
}

// The consumer of a state fixture has skipped the first 2 events, by StartAtEnd. The
// next 4 became dead letters, of which 3 was discarded, and 4 was resent and handled.
// Of the rest, those with an odd number wait for a century, and the others are handled.
const (
	skippedEvents, letterEvents = 2, 6
	stateEvents                 = 306
)

func testStoredState(t *testing.T, b broker) {
	if *recordAs != "" {
		recordState(t, b.newTopic(t, 1, nil))
	}
	for _, state := range readFixtures[storedState](t, "state-kafka-*.json") {
		k := b.newTopic(t, 1, nil)
		k.restoreState(t, state)
		l := tt.NewLedger(nil)
		tt.Send(t, k, tt.NewEvent(stateEvents, ""))
		consumer := drain(t, k, l, (stateEvents-letterEvents)/2)
		l.WantExactly(t, 1)
		if letters := tt.AwaitLetters(t, consumer, 2); letters[0].Event.ID != "2" || letters[1].Event.ID != "5" {
			t.Errorf("the letters are %+v", letters)
		}
		k.expireOffsets(t)
		tt.AwaitBacklog(t, consumer, stateEvents+1-skippedEvents)
	}
}

func (k *topic) restoreState(t *testing.T, state storedState) {
	k.createOwnTopics(t, 2<<20)
	tt.Send(t, k, tt.NewEvents(0, stateEvents, tt.NoKey)...)
	ids := k.topicIDs(t)
	for i := range state.Records {
		r := &state.Records[i]
		for place, id := range state.TopicIDs { // The state has to name the new topics.
			r.Key = bytes.ReplaceAll(r.Key, []byte(place), []byte(k.topicFor(place)))
			r.Body = bytes.ReplaceAll(r.Body, []byte(id), []byte(ids[k.topicFor(place)]))
		}
	}
	k.restore(t, state.Records)
	for _, commit := range state.Commits {
		k.commit(t, kadm.Offset{Topic: k.topicFor(commit.Place), At: commit.Offset, Metadata: commit.Metadata})
	}
}

func (k *topic) topicIDs(t *testing.T) map[string]string {
	topics, err := k.admin.ListTopics(t.Context(), k.name, k.ownTopic("dead"), k.ownTopic("resent"))
	tt.Check(t, err)
	ids := map[string]string{}
	for name, topic := range topics {
		ids[name] = topic.ID.String()
	}
	return ids
}

func recordState(t *testing.T, k *topic) {
	tt.Send(t, k, tt.NewEvents(0, skippedEvents, tt.NoKey)...)
	startAtEnd(t, k, tt.NewLedger(nil)).Stop(t)
	tt.Send(t, k, tt.NewEvents(skippedEvents, letterEvents, tt.OneKey)...)
	consumer := drain(t, k, refuseUnless(new(atomic.Bool)), 0)
	_, discardErr := consumer.Discard(t.Context(), numbered(3))
	_, resendErr := consumer.Resend(t.Context(), numbered(4))
	tt.Check(t, errors.Join(discardErr, resendErr))
	running := tt.Start(t, k, tt.Billing, postponeOdd(), cedelivery.Policy{OutageThreshold: -1})
	sent := letterEvents
	for _, total := range []int{stateEvents - 4, stateEvents} { // The last few are changes since the snapshot.
		tt.Send(t, k, tt.NewEvents(sent, total, tt.NoKey)...)
		sent = total
		tt.AwaitBacklog(t, consumer, (total-letterEvents)/2)
	}
	running.Stop(t)

	commits, err := k.admin.FetchOffsets(t.Context(), k.group(tt.Billing))
	tt.Check(t, err)
	state := storedState{TopicIDs: k.topicIDs(t)}
	for _, c := range commits.Sorted() {
		state.Commits = append(state.Commits, storedCommit{c.Topic, c.At, c.Metadata})
	}
	for _, name := range []string{k.ownTopic("dead"), k.ownTopic("resent"), k.ownTopic("state")} {
		ends, err := k.admin.ListEndOffsets(t.Context(), name)
		tt.Check(t, err)
		reader := k.broker.Connect(t, kgo.ConsumeTopics(name))
		for left := ends[name][0].Offset + ends[name][1].Offset; left > 0; left-- {
			r := reader.PollRecords(t.Context(), 1).Records()[0]
			stored := storedRecord{Place: name, Partition: r.Partition, Key: r.Key, Body: r.Value}
			for _, h := range r.Headers {
				stored.Headers = append(stored.Headers, cedelivery.Header{Name: h.Key, Value: string(h.Value)})
			}
			state.Records = append(state.Records, stored)
		}
	}
	text, err := json.MarshalIndent(state, "", "  ")
	tt.Check(t, err)
	tt.Check(t, os.WriteFile(filepath.Join(fixtureDir, "state-kafka-"+*recordAs+".json"), append(text, '\n'), 0o644))
}
