package brokers

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

const fixtureDir = "../../testdata/deadletters"

var record = flag.String("record", "", "add the dead letters that this version stores to "+fixtureDir+", under this name")

// storedMessage is a message of a dead-letter stream or topic, where the consumer
// "billing" of "orders" left it.
type storedMessage struct {
	Place   string // The subject or topic.
	Key     []byte `json:",omitempty"`
	Headers []cedelivery.Header
	Body    []byte
}

const fixtureCause = "card \"declined\"\nby the bank"

// fixtureEvents has a small event, and one that JetStream's letter stream takes only in parts.
func fixtureEvents() []*runtime.Event {
	events := newEvents(0, 2, oneKey)
	events[1].Data = []byte(`"` + strings.Repeat("large ", 200) + `"`)
	return events
}

// fixtureRig is a consumer of "orders" on one broker.
type fixtureRig struct {
	broker  string
	sender  runtime.Sender
	consume func(context.Context, runtime.Handler) error
	letters func() ([]cedelivery.DeadLetter, error)
	resend  func() (int, error)
	dump    func() []storedMessage
	restore func([]storedMessage)
}

func (r fixtureRig) test(t *testing.T) {
	events := fixtureEvents()
	l := newLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if *record != "" {
			return runtime.Permanent(errors.New(fixtureCause))
		}
		if want := events[numberOf(e)]; e.Type != want.Type || e.PartitionKey() != "one" || !slices.Equal(e.Data, want.Data) {
			t.Errorf("got %+v, want %+v", e, want)
		}
		return nil
	})
	consumer := background(t, func(ctx context.Context) error { return r.consume(ctx, l) })
	defer consumer.end() //nolint:errcheck // The suite covers stopping.
	awaitLetters := func(count int) (letters []cedelivery.DeadLetter) {
		eventually(t, "the dead letters are listed", func() bool {
			var err error
			letters, err = r.letters()
			return err == nil && len(letters) == count
		})
		return letters
	}
	awaitLetters(0)
	if *record != "" {
		send(t, r.sender, events...)
		awaitLetters(len(events))
		text, err := json.MarshalIndent(r.dump(), "", "  ")
		check(t, err)
		check(t, os.WriteFile(filepath.Join(fixtureDir, r.broker+"-"+*record+".json"), append(text, '\n'), 0o644))
		return
	}

	files, err := filepath.Glob(filepath.Join(fixtureDir, r.broker+"-*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for round, file := range files {
		text, err := os.ReadFile(file)
		check(t, err)
		var stored []storedMessage
		check(t, json.Unmarshal(text, &stored))
		r.restore(stored)
		for i, letter := range awaitLetters(len(events)) {
			if letter.Cause != fixtureCause || letter.Attempts != 1 || letter.Time.IsZero() || !strings.HasPrefix(letter.Origin, "orders") ||
				!slices.Equal(letter.Body, events[i].Data) || letter.Event.ID != events[i].ID {
				t.Errorf("%s: letter %d is %+v", file, i, letter)
			}
		}
		_, err = r.resend()
		check(t, err)
		eventually(t, "the letters are handled", func() bool { return l.callsOf(0) > round && l.callsOf(1) > round })
	}
}

func testKafkaFixtures(t *testing.T, s *kafkaServer) {
	k := s.newPartitions(t, 1, nil)
	ctx, cfg := t.Context(), cekafka.ConsumerConfig{Topic: "orders", Group: billing}
	_, err := k.admin.CreateTopic(ctx, 1, 1, nil, "orders")
	check(t, err)
	eventually(t, "the topic is known", func() bool { return len(k.topicConfig(t, "orders")) > 0 })
	sender, err := cekafka.NewSender(k.client, "orders")
	check(t, err)
	fixtureRig{
		broker:  "kafka",
		sender:  sender,
		consume: func(ctx context.Context, h runtime.Handler) error { return cekafka.Consume(ctx, k.client, h, cfg) },
		letters: func() ([]cedelivery.DeadLetter, error) { return collect(cekafka.DeadLetters(ctx, k.client, cfg)) },
		resend:  func() (int, error) { return cekafka.Resend(ctx, k.client, cfg) },
		dump: func() (stored []storedMessage) {
			for _, r := range s.connect(t, kgo.ConsumeTopics("deadletter.orders.billing.dead")).PollFetches(ctx).Records() {
				m := storedMessage{Place: r.Topic, Key: r.Key, Body: r.Value}
				for _, h := range r.Headers {
					m.Headers = append(m.Headers, cedelivery.Header{Name: h.Key, Value: string(h.Value)})
				}
				stored = append(stored, m)
			}
			return stored
		},
		restore: func(stored []storedMessage) {
			for _, m := range stored {
				check(t, k.client.ProduceSync(ctx, newRecord(m.Place, m.Key, m.Headers, m.Body)).FirstErr())
			}
		},
	}.test(t)
}
