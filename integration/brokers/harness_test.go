package brokers

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// patience is how long a test waits for something that has to happen.
const patience = 2 * time.Minute

// billing is the name of the consumer in most tests.
const billing = "billing"

func TestMain(m *testing.M) {
	if os.Getenv("BROKERS_LOG") == "" {
		slog.SetDefault(slog.New(slog.DiscardHandler))
	}
	if order := os.Getenv(childVariable); order != "" {
		runChild(order)
	}
	os.Exit(m.Run())
}

// channel is a way from a sender to a handler, on any transport.
type channel interface {
	runtime.Sender
	consume(ctx context.Context, name string, h runtime.Handler, policy cedelivery.Policy) error
}

// queue is a channel that stores events, and dead letters.
type queue interface {
	channel
	deadLetters(ctx context.Context, name string) iter.Seq2[cedelivery.DeadLetter, error]
	resend(ctx context.Context, name string) (int, error)
}

// topic is a queue on a broker: a JetStream stream or a Kafka topic.
type topic interface {
	queue
	sendRaw(t *testing.T, headers []cedelivery.Header, body []byte)
	// largestBody is about the most that the broker takes in one message.
	largestBody() int
	// unsettled is how many messages the broker would still deliver to a consumer.
	unsettled(name string) (int, error)
	// blockLetters makes the dead-letter destination refuse all, until mend is called.
	blockLetters(t *testing.T, name string) (mend func())
	child() childOrder
}

// broker is a running server.
type broker interface {
	newTopic(t testing.TB) topic
	restart(t *testing.T)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one that mentions %q", err, text)
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

var lastName atomic.Int64

func uniqueName() string { return fmt.Sprint("orders", lastName.Add(1)) }

// quick retries as the default policy does, only sooner.
var quick = cedelivery.Policy{MaxAttempts: 4, FirstRetryDelay: 5 * time.Millisecond}

// stubborn never gives up within a test.
var stubborn = cedelivery.Policy{MaxAttempts: 1 << 30, FirstRetryDelay: 20 * time.Millisecond, MaxRetryDelay: 100 * time.Millisecond}

// newEvent returns the event with the given number, which is its id.
func newEvent(number int, key string) *runtime.Event {
	e := &runtime.Event{
		Attributes: runtime.Attributes{ID: strconv.Itoa(number), Source: "/shop", Type: "com.example.order.created", DataContentType: "application/json"},
		Data:       fmt.Appendf(nil, `{"number":%d}`, number),
	}
	if key != "" {
		runtime.WithPartitionKey(key)(&e.Attributes)
	}
	return e
}

func numberOf(e *runtime.Event) int {
	number, _ := strconv.Atoi(e.ID)
	return number
}

func noKey(int) string  { return "" }
func oneKey(int) string { return "one" }
func keys(n int) func(int) string {
	return func(number int) string { return fmt.Sprint("key", number%n) }
}

func newEvents(from, to int, key func(int) string) (events []*runtime.Event) {
	for number := from; number < to; number++ {
		events = append(events, newEvent(number, key(number)))
	}
	return events
}

func send(t testing.TB, s runtime.Sender, events ...*runtime.Event) {
	t.Helper()
	check(t, s.Send(t.Context(), events...))
}

// noise returns bytes that do not compress.
func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

// ledger is a handler that records what happens to each event.
type ledger struct {
	// behave gives the outcome of a call. Nil means success.
	behave func(ctx context.Context, e *runtime.Event, attempt int) error

	mu         sync.Mutex
	calls      map[int]int
	handled    map[int]int
	newest     map[string]int
	duplicates int
	overtaken  []int // Events that were first handled after a later one of their key.
}

func newLedger(behave func(context.Context, *runtime.Event, int) error) *ledger {
	return &ledger{behave: behave, calls: map[int]int{}, handled: map[int]int{}, newest: map[string]int{}}
}

func (l *ledger) Handle(ctx context.Context, e *runtime.Event) error {
	number, key := numberOf(e), e.PartitionKey()
	l.mu.Lock()
	l.calls[number]++
	attempt := l.calls[number]
	l.mu.Unlock()
	if l.behave != nil {
		if err := l.behave(ctx, e, attempt); err != nil {
			return err
		}
	}
	l.record(number, key)
	return nil
}

func (l *ledger) record(number int, key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.handled[number]++; l.handled[number] > 1 {
		l.duplicates++
	} else if key != "" && number < l.newest[key] {
		l.overtaken = append(l.overtaken, number)
	}
	l.newest[key] = max(l.newest[key], number)
}

func (l *ledger) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.handled)
}

func (l *ledger) callsOf(number int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls[number]
}

func (l *ledger) await(t *testing.T, count int) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " events are handled"), func() bool { return l.count() >= count })
}

// wantExactly checks that count events were handled, once each and in order.
func (l *ledger) wantExactly(t *testing.T, count int) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.handled) != count || l.duplicates > 0 || len(l.overtaken) > 0 {
		t.Errorf("handled %d events with %d duplicates and %d out of order, want %d, once each and in order",
			len(l.handled), l.duplicates, len(l.overtaken), count)
	}
}

// running is a consumer in the background.
type running struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
	label  string
}

func start(t testing.TB, c channel, name string, h runtime.Handler, policy cedelivery.Policy) *running {
	return background(t, func(ctx context.Context) error { return c.consume(ctx, name, h, policy) })
}

func background(t testing.TB, consume func(context.Context) error) *running {
	ctx, cancel := context.WithCancel(context.Background())
	r := &running{cancel: cancel, done: make(chan struct{}), label: uniqueName()}
	go pprof.Do(ctx, pprof.Labels("consumer", r.label), func(ctx context.Context) {
		defer close(r.done)
		r.err = consume(ctx)
	})
	t.Cleanup(func() { _ = r.end() })
	return r
}

func (r *running) end() error {
	r.cancel()
	<-r.done
	return r.err
}

// stop checks that the consumer ends cleanly, and with it every goroutine it started.
func (r *running) stop(t *testing.T) {
	t.Helper()
	check(t, r.end())
	eventually(t, "the consumer's goroutines have ended", func() bool {
		var profile bytes.Buffer
		check(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
		return !strings.Contains(profile.String(), strconv.Quote(r.label))
	})
}

func collect(list iter.Seq2[cedelivery.DeadLetter, error]) (letters []cedelivery.DeadLetter, err error) {
	for letter, err := range list {
		if err != nil {
			return nil, err
		}
		letters = append(letters, letter)
	}
	return letters, nil
}

func awaitLetters(t *testing.T, q queue, name string, count int) (letters []cedelivery.DeadLetter) {
	t.Helper()
	eventually(t, fmt.Sprint("there are ", count, " dead letters"), func() bool {
		var err error
		letters, err = collect(q.deadLetters(t.Context(), name))
		return err == nil && len(letters) >= count
	})
	if len(letters) != count {
		t.Fatalf("got %d dead letters, want %d", len(letters), count)
	}
	return letters
}

func resend(t *testing.T, q queue, name string, want int) {
	t.Helper()
	if got, err := q.resend(t.Context(), name); got != want || err != nil {
		t.Fatalf("resent %d dead letters with error %v, want %d", got, err, want)
	}
}

func awaitSettled(t *testing.T, topic topic, name string) {
	t.Helper()
	eventually(t, "the broker has nothing left to deliver", func() bool {
		left, err := topic.unsettled(name)
		return err == nil && left == 0
	})
}

func hasHeaders(letter cedelivery.DeadLetter, headers []cedelivery.Header) bool {
	return !slices.ContainsFunc(headers, func(h cedelivery.Header) bool { return !slices.Contains(letter.Headers, h) })
}
