package jetstream

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// The files here stand for what users have stored, and never change.
const fixtureDir = "../../testdata/deadletters"

// storedMessage is a message that the consumer "billing" of ORDERS left in a stream.
type storedMessage struct {
	Place   string // The subject.
	Headers []cedelivery.Header
	Body    []byte
}

func (n *topic) restore(t *testing.T, file string, edit func(*storedMessage)) {
	text, err := os.ReadFile(file)
	tt.Check(t, err)
	var stored []storedMessage
	tt.Check(t, json.Unmarshal(text, &stored))
	for _, m := range stored {
		edit(&m)
		n.publish(t, m.Place, m.Headers, m.Body)
	}
}

func fixtures(t *testing.T, pattern string) []string {
	files, err := filepath.Glob(filepath.Join(fixtureDir, pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("there are no files %s: %v", pattern, err)
	}
	return files
}

// firstReleaseTopic has the streams and durables that the first release created.
func firstReleaseTopic(t *testing.T) *topic {
	n := newTopic(t, natstest.Start(t).URL(), jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})
	durable := jetstream.ConsumerConfig{Durable: billing, AckWait: 10 * time.Second, MaxAckPending: -1, MaxDeliver: -1}
	n.createDurable(t, durable)
	letters, err := n.js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "ORDERS_DEADLETTERS", Subjects: []string{"_DEADLETTER.ORDERS.>"}, Discard: jetstream.DiscardNew,
	})
	tt.Check(t, err)
	durable.Durable, durable.FilterSubjects = "ORDERS_billing", []string{"_DEADLETTER.ORDERS.billing.resent"}
	_, err = letters.CreateConsumer(t.Context(), durable)
	tt.Check(t, err)
	return n
}

func TestStoredLetters(t *testing.T) {
	t.Parallel()
	// The second event is stored in parts.
	payloads := []string{`{"number":0}`, `"` + strings.Repeat("large ", 200) + `"`}
	l := func(t *testing.T) *tt.Ledger {
		return tt.NewLedger(func(_ context.Context, e *runtime.Event, _ int) error {
			if e.PartitionKey() != "one" || string(e.Data) != payloads[tt.NumberOf(e)] {
				t.Errorf("got the event %+v", e)
			}
			return nil
		})
	}
	for _, file := range fixtures(t, "nats-v*.json") {
		t.Run(filepath.Base(file)+" dead", func(t *testing.T) {
			n, l := firstReleaseTopic(t), l(t)
			n.restore(t, file, func(*storedMessage) {})
			consumer := tt.Open(t, n, billing, tt.Quick)
			for i, letter := range tt.AwaitLetters(t, consumer, 2) {
				if letter.Cause != "card \"declined\"\nby the bank" || letter.Attempts != 1 || letter.Time.IsZero() ||
					!strings.HasPrefix(letter.Origin, "orders") || string(letter.Body) != payloads[i] || tt.NumberOf(letter.Event) != i {
					t.Errorf("letter %d is %+v", i, letter)
				}
			}
			tt.ResendAll(t, consumer, 2)
			tt.Run(t, consumer, l)
			l.Await(t, 2)
			l.WantExactly(t, 2)
		})
		t.Run(filepath.Base(file)+" resent", func(t *testing.T) {
			n, l := firstReleaseTopic(t), l(t)
			n.restore(t, file, func(m *storedMessage) { m.Place = strings.Replace(m.Place, ".dead", ".resent", 1) })
			consumer := tt.Start(t, n, billing, l, tt.Quick)
			l.Await(t, 2)
			tt.AwaitBacklog(t, consumer.Consumer, 0)
		})
	}
}

// The state has a lease that a crashed process left, a RetryAfter for the first
// event, and four crashes for the second.
func TestStoredState(t *testing.T) {
	t.Parallel()
	for _, file := range fixtures(t, "state-nats-v*.json") {
		n, l := firstReleaseTopic(t), tt.NewLedger(nil)
		tt.Send(t, n, tt.NewEvents(0, 3, tt.NoKey)...)
		durable, err := n.js.Consumer(t.Context(), n.name, billing)
		tt.Check(t, err)
		batch, err := durable.Fetch(3, jetstream.FetchMaxWait(tt.Patience))
		tt.Check(t, err)
		var storedAt []string // A record's name has the time at which the server stored its event.
		for msg := range batch.Messages() {
			meta, err := msg.Metadata()
			tt.Check(t, err)
			storedAt = append(storedAt, fmt.Sprint("{time of ", meta.Sequence.Stream, "}"), strconv.FormatInt(meta.Timestamp.UnixNano(), 36))
			tt.Check(t, msg.Nak())
		}
		_, err = n.js.CreateStream(t.Context(), jetstream.StreamConfig{
			Name: "ORDERS_CONSUMERSTATE", Subjects: []string{"_DEADLETTER._STATE.ORDERS.>"}, MaxMsgsPerSubject: 1,
		})
		tt.Check(t, err)
		restored := time.Now()
		n.restore(t, file, func(m *storedMessage) { m.Place = strings.NewReplacer(storedAt...).Replace(m.Place) })

		consumer := tt.Start(t, n, billing, l, tt.Quick)
		l.Await(t, 1)
		if waited := time.Since(restored); waited < 2*time.Second {
			t.Errorf("the consumer began after %v, while the lease was valid", waited)
		}
		tt.AwaitBacklog(t, consumer.Consumer, 1)
		consumer.Stop(t)
		if cause := tt.AwaitLetters(t, consumer.Consumer, 1)[0].Cause; !strings.Contains(cause, "4 times") || l.Calls(0)+l.Calls(1) > 0 {
			t.Errorf("the first two events got %d and %d calls, and the letter's cause is %q", l.Calls(0), l.Calls(1), cause)
		}
	}
}
