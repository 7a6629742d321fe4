package cectl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// testBroker is what has to work in the same way on every broker.
func testBroker(t *testing.T, newTopic func(testing.TB) *topic) {
	t.Run("tail and replay", func(t *testing.T) { testTailAndReplay(t, newTopic) })
	t.Run("tail from now", func(t *testing.T) { testTailFromNow(t, newTopic(t)) })
	t.Run("status", func(t *testing.T) { testStatus(t, newTopic(t)) })
	t.Run("repair", func(t *testing.T) { testRepair(t, newTopic(t)) })
	t.Run("interrupted resend", func(t *testing.T) { testInterruptedResend(t, newTopic(t)) })
	t.Run("unknown names", func(t *testing.T) { testUnknownNames(t, newTopic(t)) })
}

func testTailAndReplay(t *testing.T, newTopic func(testing.TB) *topic) {
	tp, other := newTopic(t), newTopic(t)
	if tp.putOther != nil {
		tp.putOther("plain \x1b[2J text")
	}
	for n := range 20 {
		tp.send(t, shipped(t, n), cancelled(t, n))
	}
	sent := tp.cectl(t, "send", "--schema", ordersSchema, "--type", shopv1.OrderShippedEventType, "--example").succeeds()
	before := tp.footprint()

	tail := tp.cectl(t, "tail", "--schema", ordersSchema, "--from", "start", "--count", "41")
	lines := tail.succeeds()
	wantText(t, lines, sent, `"datacontenttype":"application/protobuf"`, `"trackingCode":"T19"`)
	wantEqual(t, "the number of lines", strings.Count(lines, "\n"), 41)
	if tp.putOther != nil {
		wantText(t, tail.stderr.String(), "is not an event", `plain \x1b[2J text`)
	}
	filtered := tp.cectl(t, "tail", "--schema", ordersSchema, "--from", "start", "--type", "OrderCancelled", "--count", "20").succeeds()
	wantEqual(t, "the filtered events", strings.Count(filtered, shopv1.OrderCancelledEventType), 20)
	wantEqual(t, "what is on the broker", tp.footprint(), before)

	// Without a schema, tail shows the stored bytes.
	other.cectl(t, "send", "--schema", ordersSchema, "--events", "-").withInput(lines).succeeds()
	raw := func(tp *topic) string {
		return sortedLines(tp.cectl(t, "tail", "--from", "start", "--count", "41").succeeds())
	}
	wantEqual(t, "the replayed events", raw(other), raw(tp))
}

func testTailFromNow(t *testing.T, tp *topic) {
	tp.send(t, cancelled(t, 1))
	before := tp.footprint()
	tail := tp.cectl(t, "tail").awaitNote("Following")
	tt.Eventually(t, "tail prints a new event while it runs", func() bool {
		tp.send(t, shipped(t, 2))
		return tail.stdout.String() != ""
	})
	tt.Check(t, tail.Process.Signal(os.Interrupt))
	if lines := tail.succeeds(); strings.Contains(lines, shopv1.OrderCancelledEventType) {
		t.Errorf("tail printed an earlier event:\n%s", lines)
	}
	wantEqual(t, "what is on the broker", tp.footprint(), before)

	// The reader of the output goes away, as head does.
	reader, writer, err := os.Pipe()
	tt.Check(t, errors.Join(err, reader.Close()))
	defer writer.Close()
	unread := tp.cectl(t, "tail", "--from", "start")
	unread.Stdout = writer
	unread.exits(0)
	wantEqual(t, "what is on the broker after a closed pipe", tp.footprint(), before)

	wantEqual(t, "the output of an idle topic", tp.cectl(t, "tail", "--idle", "100ms").succeeds(), "")
}

type statusLine struct {
	Consumer, Oldest string
	Backlog          int
	DeadLetters      int `json:"dead_letters"`
}

func failing(cause func(*runtime.Event) string) runtime.Handler {
	return runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error { return runtime.Permanent(errors.New(cause(e))) })
}

// makeLetters runs the billing consumer until all the events are dead letters.
func (tp *topic) makeLetters(t testing.TB, h runtime.Handler, events ...*runtime.Event) {
	t.Helper()
	tp.send(t, events...)
	billing := tp.run(t, tp.billing(), h)
	tt.Eventually(t, "every event is a dead letter", func() bool {
		status, err := billing.Status(t.Context())
		return err == nil && status.Backlog == 0 && status.DeadLetters >= int64(len(events))
	})
	billing.Stop(t)
}

func testStatus(t *testing.T, tp *topic) {
	tp.makeLetters(t, failing(func(*runtime.Event) string { return "no" }), shipped(t, 1), shipped(t, 2))
	tp.send(t, shipped(t, 3), shipped(t, 4), shipped(t, 5))
	audit := tp.run(t, "audit-"+tp.name, new(inbox))
	tt.AwaitBacklog(t, audit.Consumer, 0)
	audit.Stop(t)

	lines := decodeLines[statusLine](t, tp.cectl(t, "status").succeeds())
	if len(lines) != 2 || lines[1].Oldest == "" {
		t.Fatalf("got %+v, want two consumers, the second with an age", lines)
	}
	wantEqual(t, "audit", lines[0], statusLine{Consumer: "audit-" + tp.name})
	wantEqual(t, "billing", lines[1], statusLine{tp.billing(), lines[1].Oldest, 3, 2})
	wantEqual(t, "one consumer", len(decodeLines[statusLine](t, tp.cectl(t, "status", "--consumer", tp.billing()).succeeds())), 1)
}

type groupLine struct {
	Type, Cause string
	Count       int
	IDs         []string
}

func testRepair(t *testing.T, tp *topic) {
	broken := shipped(t, 9)
	broken.Data = []byte("\x0a\x03bad")
	mux := runtime.NewMux()
	shopv1.ReceiveOrderShipped(mux, func(_ context.Context, e *shopv1.OrderShippedEvent) error {
		return runtime.Permanent(fmt.Errorf("order %s is unknown in region 7", e.Data.GetOrderId()))
	})
	tp.makeLetters(t, mux, shipped(t, 1), shipped(t, 2), shipped(t, 3), cancelled(t, 4), cancelled(t, 5), broken)
	list := func() []groupLine { return decodeLines[groupLine](t, tp.dead(t, "list").succeeds()) }
	groups := list()
	if len(groups) != 3 || groups[0].Count != 3 || groups[1].Count != 2 || groups[2].Count != 1 {
		t.Fatalf("got the groups %+v, want 3, 2 and 1 letters", groups)
	}
	wantText(t, groups[0].Cause, "order … is unknown in region 7")
	wantEqual(t, "the second type", groups[1].Type, shopv1.OrderCancelledEventType)
	brokenID := groups[2].IDs[0]
	wantText(t, tp.dead(t, "show", "--id", brokenID, "--schema", ordersSchema).succeeds(), `"data":{"orderId":"bad"}`, "customer_id", broken.ID)

	// None of these changes anything.
	fix := fmt.Sprintf(`{"orderId": %q, "customerId": "c-9"}`, orderID(9))
	correct := func(args ...string) *process {
		return tp.dead(t, "resend", append([]string{"--schema", ordersSchema, "--id", brokenID}, args...)...)
	}
	tp.dead(t, "resend").fails(2, "--all")
	tp.dead(t, "discard", "--all").fails(2, "--yes")
	tp.dead(t, "discard", "--yes", "--id", brokenID, "--id", "999").fails(1, `"999"`)
	tp.dead(t, "resend", "--type", "com.example.shop.order.shiped.v1").fails(1, shopv1.OrderShippedEventType)
	tp.dead(t, "resend", "--schema", ordersSchema, "--type", "OrderShipped", "-d", fix).fails(1, "4 match")
	correct("-d", `{"orderId": "still bad"}`).fails(1, "order_id", "unchanged")
	correct("-d", `{"order": 1}`).fails(1, "order", "unchanged")
	wantText(t, correct("-d", fix, "--dry-run").succeeds(), orderID(9))
	wantEqual(t, "the groups of a dry run", len(decodeLines[groupLine](t, tp.dead(t, "resend", "--all", "--dry-run").succeeds())), 3)
	tp.dead(t, "discard", "--all", "--dry-run").succeeds()
	wantEqual(t, "the letters", fmt.Sprint(list()), fmt.Sprint(groups))

	wantEqual(t, "discard", tp.dead(t, "discard", "--type", shopv1.OrderCancelledEventType, "--yes").succeeds(), `{"discarded":2}`+"\n")
	wantEqual(t, "correct", correct("-d", "@-", "--attr", "fixedby=ada").withInput(fix).succeeds(), `{"resent":1}`+"\n")
	wantEqual(t, "resend one", tp.dead(t, "resend", "--id", groups[0].IDs[1]).succeeds(), `{"resent":1}`+"\n")
	wantEqual(t, "resend by cause", tp.dead(t, "resend", "--cause", "is unknown").succeeds(), `{"resent":2}`+"\n")
	wantEqual(t, "resend none", tp.dead(t, "resend", "--all").succeeds(), `{"resent":0}`+"\n")

	handled := new(inbox)
	tp.run(t, tp.billing(), handled)
	events := handled.await(t, 4)
	fixed := events[slices.IndexFunc(events, func(e *runtime.Event) bool { return e.ID == broken.ID })]
	typed, err := shopv1.DecodeOrderShippedEvent(fixed)
	tt.Check(t, err)
	wantEqual(t, "the fixed order", typed.Data.GetOrderId(), orderID(9))
	wantEqual(t, "its content type", fixed.DataContentType, "application/protobuf")
	wantText(t, fixed.Extensions.String(), "ada")
}

func testInterruptedResend(t *testing.T, tp *topic) {
	const count = 2100
	events := make([]*runtime.Event, count)
	for n := range events {
		events[n] = shipped(t, n)
	}
	tp.makeLetters(t, failing(func(*runtime.Event) string { return "no" }), events...)

	// The signal may come too late on a fast machine. Either way, each letter is resent once.
	first := onTerminal(tp.dead(t, "resend", "--all"))
	first.await("Resending")
	_ = first.Process.Signal(os.Interrupt)
	_ = first.Wait()
	rest := decodeLines[struct{ Resent int }](t, tp.dead(t, "resend", "--all").succeeds())[0].Resent
	if rest > 0 {
		screen := strings.ReplaceAll(first.await("the others are still stored"), ",", "")
		wantText(t, screen, fmt.Sprintf("interrupted; resent %d of %d", count-rest, count))
	}
	wantEqual(t, "the status", decodeLines[statusLine](t, tp.cectl(t, "status").succeeds())[0].Backlog, count)
}

func testUnknownNames(t *testing.T, tp *topic) {
	tp.makeLetters(t, failing(func(*runtime.Event) string { return "no" }), shipped(t, 1))
	before := tp.footprint()
	for _, command := range [][]string{{"status"}, {"dead", "list"}, {"dead", "resend", "--all"}} {
		cectl(t, append(command, tp.url, "--topic", tp.name, "--consumer", "biling")...).fails(1, `no consumer "biling"`, tp.billing())
		cectl(t, append(command, tp.url, "--topic", tp.name+"x", "--consumer", "biling")...).fails(1, "no topic", `"`+tp.name+`"`)
	}
	wantEqual(t, "what is on the broker", tp.footprint(), before)
	tp.cectl(t, "tail", "--schema", ordersSchema, "--type", "shipped").fails(1, `nearest are "`+shopv1.OrderShippedEventType)

	for _, command := range [][]string{{"tail", "--idle", "100ms"}, {"send", "--schema", ordersSchema, "--type", "OrderCreated", "--example"}} {
		p := cectl(t, append(command, tp.url, "--topic", tp.name+"x")...)
		if tp.startsWithFirstEvent {
			wantText(t, p.exits(0).stderr.String(), "warning", `"`+tp.name+`"`)
		} else {
			p.fails(1, "no topic", `"`+tp.name+`"`)
		}
	}
}
