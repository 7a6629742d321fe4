//go:build interop

package postgres

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

var sendingSuite = tt.Suite[*database]{
	"transactions commit out of order, roll back or stay open": testTransactions,
	"concurrent transactions keep each key's order":            testConcurrentTransactions,
	"an invalid event leaves the transaction usable":           testInvalidEventInTransaction,
	"events come back exactly":                                 testExactEvents,
	"a large call is stored whole and in order":                testLargeCall,
	"names are only text":                                      testNames,
	"scheduled events wait":                                    testScheduled,
	"a topic can be followed":                                  testTail,
}

func testTransactions(t *testing.T, d *database) {
	q, got := d.newTopic(t), &recorder{}
	q.run(t, q.config(tt.Billing), got)
	open, late, rolledBack := q.begin(t, q.Sender), q.begin(t, q.Sender), q.begin(t, q.Sender)
	tt.Send(t, open, ordered(1))
	tt.Send(t, late, ordered(2), ordered(3))
	tt.Send(t, rolledBack, ordered(4))
	tt.Send(t, q, ordered(5))
	got.want(t, 5)

	tt.Check(t, rolledBack.rollback())
	tt.Check(t, late.exec("SAVEPOINT undone"))
	tt.Send(t, late, ordered(6))
	tt.Check(t, late.exec("ROLLBACK TO undone"))
	tt.Send(t, late, ordered(7))
	tt.Check(t, late.commit())
	tt.Send(t, q, ordered(8))
	got.want(t, 5, 2, 3, 7, 8)

	// This transaction is the oldest of all, but it sends 10 after 9 has committed.
	tt.Send(t, q, ordered(9))
	got.want(t, 5, 2, 3, 7, 8, 9)
	tt.Send(t, open, ordered(10))
	tt.Check(t, open.commit())
	got.want(t, 5, 2, 3, 7, 8, 9, 1, 10)
}

// testConcurrentTransactions has each key's next event sent as soon as the last has
// committed, often in a transaction that began before that, while two groups of two
// consumers race to move them.
func testConcurrentTransactions(t *testing.T, d *database) {
	const keys, perKey = 6, 100
	q := d.openTopic(t, "orders", 3*keys)
	ledgers := map[string]*tt.Ledger{"audit": tt.NewLedger(nil), tt.Billing: tt.NewLedger(nil)}
	for group, ledger := range ledgers {
		for range 2 {
			d.openTopic(t, q.Topic, 2).run(t, q.config(group), ledger)
		}
	}
	var senders sync.WaitGroup
	for key := range keys {
		senders.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(key)))
			for step := 0; step < perKey; step += 2 {
				older := q.begin(t, q.Sender)
				tt.Check(t, older.exec("SELECT pg_current_xact_id()"))
				tt.Send(t, q, tt.NewEvent(key*perKey+step, fmt.Sprint(key)))
				tt.Send(t, older, tt.NewEvent(key*perKey+step+1, fmt.Sprint(key)))
				time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond)
				tt.Check(t, older.commit())
			}
		})
	}
	senders.Wait()
	for _, ledger := range ledgers {
		ledger.Await(t, keys*perKey)
		ledger.WantExactly(t, keys*perKey)
	}
}

func testInvalidEventInTransaction(t *testing.T, d *database) {
	q := d.newTopic(t)
	tx := q.begin(t, q.Sender)
	tt.WantError(t, tx.Send(t.Context(), ordered(1), &runtime.Event{}), "invalid event")
	huge := ordered(2)
	huge.Data = make([]byte, cepg.MaxEventBytes)
	wantIs(t, tx.Send(t.Context(), huge), cepg.ErrTooLarge)
	tt.WantError(t, tx.At(time.Date(300_000, 1, 1, 0, 0, 0, 0, time.UTC)).Send(t.Context(), ordered(3)), "years 1 to 9999")
	tt.Send(t, tx, ordered(4))
	tt.Check(t, tx.commit())

	tt.WantError(t, q.InPgxTx(cepg.PgxTx(t.Context())).Send(t.Context(), ordered(5)), "nil transaction")
	tt.WantError(t, q.InSQLTx(cepg.SQLTx(t.Context())).Send(t.Context(), ordered(6)), "nil transaction")
	tt.WantError(t, q.InSQLTx(new(sql.DB)).Send(t.Context(), ordered(7)), "not a transaction")
	if ids := value[string](t, q.client, "SELECT string_agg(id, ' ') FROM cloudevents.staged"); ids != "4" {
		t.Errorf("the stored events are %s, want 4", ids)
	}
}

// awkwardEvents has every kind of payload and attribute that the tables treat differently.
func awkwardEvents(t *testing.T) (events []*runtime.Event) {
	for number, payload := range [][]byte{
		[]byte(`{"b": 1.0, "a": "größe \u0000 '$1' \\"}`), nil, {}, {0}, []byte("a\x00b"), []byte("\xff\xfe"), []byte("\\x41\r\n"),
		[]byte("\xed\xa0\x80"), []byte("NULL"), tt.Noise(1, 3000), bytes.Repeat([]byte("é"), 5000),
	} {
		e := ordered(number)
		e.SpecVersion, e.DataContentType, e.Data = "1.0", "application/octet-stream", payload
		events = append(events, e)
	}
	full := events[0]
	full.DataContentType, full.Type, full.Subject, full.DataSchema = "application/json", `"quoted"`, `'); --\`, "https://example.com/a?b=c&d"
	full.Time = time.Date(2026, 3, 1, 9, 30, 0, 123456789, time.FixedZone("", 5*3600+45*60))
	for name, v := range map[string]runtime.Value{
		"flag": ceattr.Boolean(true), "count": ceattr.Integer(-5), "blob": ceattr.Binary([]byte{0, 255}), "empty": ceattr.String(""),
		"link": ceattr.URI("urn:a"), "ref": ceattr.URIRef("../a"), "due": ceattr.Timestamp(full.Time), "types": ceattr.String(`"x"`),
	} {
		full.Extensions.Set(name, v)
	}
	for _, received := range []string{
		`"specversion":"0","id":11,"source":"Order Service","type":"a\nb","dataschema":"#","subject":"\u0000","x_y\r\n":{"a":1},"time":"noon"`,
		`"specversion":"0.3","id":"12","source":"a b","type":"t","schemaurl":"../a b","dataschema":"kept","datacontenttype":"no type"`,
		`"specversion":"0.2","id":"13","source":"a b","type":"t","contenttype":"application/json","time":"2026-03-01T09:30:00Z"`,
		`"cloudEventsVersion":"0.1","eventID":"14","source":"s","eventType":"t","extensions":{"compartmentId":"c"}`,
	} {
		e := new(runtime.Event)
		tt.Check(t, e.UnmarshalJSON([]byte(`{"partitionkey":"one","data":"x",`+received+`}`)))
		events = append(events, e)
	}
	return events
}

func wantSameEvent(t *testing.T, got, want *runtime.Event) {
	t.Helper()
	same := func(a, b *runtime.Event) bool {
		return a.String() == b.String() && bytes.Equal(a.Data, b.Data) && maps.Equal(maps.Collect(a.Extensions.All()), maps.Collect(b.Extensions.All()))
	}
	if !same(got, want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
	// A relay has to be able to pass it on, in the same corrected form.
	corrected, err := runtime.Sendable(got)
	tt.Check(t, err)
	if wanted, _ := runtime.Sendable(want); !same(corrected, wanted) {
		t.Errorf("it would be sent on as %v\nwant %v", corrected, wanted)
	}
}

func testExactEvents(t *testing.T, d *database) {
	q, got, events := d.newTopic(t), &recorder{}, awkwardEvents(t)
	// One event, a few and many are each stored by a different statement, and so are scheduled ones.
	for _, sender := range []*cepg.Sender{q.Sender, q.At(time.Now())} {
		for _, e := range events {
			tt.Send(t, sender, e)
		}
		tt.Send(t, sender, events...)
		tt.Send(t, sender, slices.Repeat(events, 8)...)
	}
	q.run(t, q.config(tt.Billing), got)
	for i, e := range got.await(t, 20*len(events)) {
		wantSameEvent(t, e, events[i%len(events)])
	}

	tt.Send(t, q, ordered(77))
	got.await(t, 20*len(events)+1)
	shown := value[string](t, q.client, `SELECT concat_ws(' ', type, id, data, attributes->'extensions'->>'partitionkey')
		FROM cloudevents.events WHERE topic = $1 AND id = '77'`, q.Topic)
	if shown != `com.example.order.created 77 {"number":77} one` {
		t.Errorf("SQL shows the event as %s", shown)
	}
}

func testLargeCall(t *testing.T, d *database) {
	q, events := d.newTopic(t), tt.NewEvents(0, 12, tt.OneKey)
	for _, e := range events {
		e.SpecVersion, e.Data = "1.0", bytes.Repeat(tt.Noise(tt.NumberOf(e), 1000), 800)
	}
	q.mustExec(t, `ALTER TABLE cloudevents.staged ADD CONSTRAINT refuse CHECK (id <> '11')`)
	tt.WantError(t, q.Send(t.Context(), events...), "refuse")
	q.mustExec(t, `ALTER TABLE cloudevents.staged DROP CONSTRAINT refuse`)
	tt.Send(t, q, events...)

	got := &recorder{}
	q.run(t, q.config(tt.Billing), got)
	for i, e := range got.await(t, len(events)) {
		wantSameEvent(t, e, events[i])
	}
}

func testNames(t *testing.T, d *database) {
	names := []string{`"; DROP SCHEMA cloudevents CASCADE; --`, `$1 '\' {a,b}`, "%", "Orders", "orders", "zürich\n"}
	for number, name := range names {
		q, got := d.openTopic(t, name, 3), &recorder{}
		tt.Send(t, q, ordered(number))
		consumer := q.run(t, q.config(name), cepg.Once(q.db, name, got))
		got.want(t, number)
		consumer.Stop(t)
		if groups, err := cepg.Consumers(t.Context(), q.db, name); err != nil || !slices.Equal(groups, []string{name}) {
			t.Errorf("the groups of %q are %q, with the error %v", name, groups, err)
		}
	}
	q := d.openTopic(t, "~only scheduled", 1)
	tt.Send(t, q.At(time.Now().Add(time.Hour)), ordered(0))
	if topics, err := cepg.Topics(t.Context(), q.db); err != nil || !slices.Equal(topics, append(names, q.Topic)) {
		t.Errorf("the topics are %q, with the error %v", topics, err)
	}
}

func testScheduled(t *testing.T, d *database) {
	q, got := d.newTopic(t), &recorder{}
	var due time.Time
	consumer := q.run(t, q.config(tt.Billing), runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		if tt.NumberOf(e) > 10 && time.Now().Before(due) {
			t.Errorf("event %s came %v early", e.ID, time.Until(due))
		}
		return got.Handle(ctx, e)
	}))
	due = time.Now().Add(500 * time.Millisecond)
	tt.Send(t, q.At(due.Add(time.Hour)), ordered(99))
	tt.Send(t, q.At(time.Time{}), ordered(1))
	rolledBack, committed := q.begin(t, q.At(due)), q.begin(t, q.Sender)
	tt.Send(t, rolledBack, ordered(98))
	tt.Send(t, committed.At(due.Add(time.Millisecond)), ordered(13))
	tt.Send(t, committed.At(due), ordered(11), ordered(12))
	tt.Check(t, errors.Join(rolledBack.rollback(), committed.commit()))
	got.want(t, 1, 11, 12, 13)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	awaitCount(t, q.client, "cloudevents.scheduled", 1)
}

func testTail(t *testing.T, d *database) {
	const stored = 2500
	q := d.newTopic(t)
	tt.Send(t, q, tt.NewEvents(0, stored, tt.Keys(50))...)
	sending := tt.Background(t, func(ctx context.Context) error {
		for ctx.Err() == nil {
			_ = q.Send(ctx, ordered(stored))
			time.Sleep(20 * time.Millisecond)
		}
		return nil
	})
	for record, err := range cepg.Tail(t.Context(), q.db, cepg.TailConfig{Topic: q.Topic, StartAtEnd: true}) {
		if err != nil || tt.NumberOf(record.Event) != stored {
			t.Errorf("from the end, got %v with the error %v", record.Event, err)
		}
		break
	}
	tt.Check(t, sending.End())

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	next := 0
	for record, err := range cepg.Tail(ctx, q.db, cepg.TailConfig{Topic: q.Topic}) {
		if err != nil || tt.NumberOf(record.Event) != next || record.Time.IsZero() || !strings.HasSuffix(record.Origin, fmt.Sprint("@", next+1)) {
			t.Fatalf("record %d is %+v, with the error %v", next, record, err)
		}
		if next++; next == stored {
			stop()
		}
	}
	if left := count(t, q.client, "cloudevents.groups") + count(t, q.client, "cloudevents.topics"); left > 0 || next != stored {
		t.Errorf("it followed %d events, and left %d rows behind", next, left)
	}
}
