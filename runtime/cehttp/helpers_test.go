package cehttp_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

var (
	quiet     = cehttp.WithLogger(slog.New(slog.DiscardHandler))
	quickly   = cehttp.WithRetry(3, time.Millisecond)
	acceptAll = runtime.HandlerFunc(func(context.Context, *runtime.Event) error { return nil })
)

func logTo(log *journal) cehttp.Option {
	return cehttp.WithLogger(slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
}

func newEvent(id string, opts ...runtime.EventOption) *runtime.Event {
	e := &runtime.Event{
		Attributes: runtime.Attributes{ID: id, Source: "/depot", Type: "parcel.scanned", DataContentType: "application/json"},
		Data:       []byte(`{"grams":5}`),
	}
	for _, opt := range opts {
		opt(&e.Attributes)
	}
	return e
}

// keyed returns an event for each id, whose first letter is its partition key, unless that is "-".
func keyed(ids ...string) (events []*runtime.Event) {
	for _, id := range ids {
		e := newEvent(id)
		if id[0] != '-' {
			e.Extensions.Set("partitionkey", ceattr.String(id[:1]))
		}
		events = append(events, e)
	}
	return events
}

// unkeyed returns n events without a partition key.
func unkeyed(n int) (events []*runtime.Event) {
	for i := range n {
		events = append(events, newEvent(strconv.Itoa(i)))
	}
	return events
}

// sameEvent compares all but the version, and the types of extensions, which headers lose.
func sameEvent(a, b *runtime.Event) bool {
	sameText := func(a, b runtime.Value) bool { return a.String() == b.String() }
	return a.ID == b.ID && a.Source == b.Source && a.Type == b.Type && a.Subject == b.Subject && a.Time.Equal(b.Time) &&
		a.DataContentType == b.DataContentType && a.DataSchema == b.DataSchema &&
		maps.EqualFunc(maps.Collect(a.Extensions.All()), maps.Collect(b.Extensions.All()), sameText) &&
		bytes.Equal(a.Data, b.Data) && (a.Data == nil) == (b.Data == nil)
}

// newRequest takes headers as lines of "name: value".
func newRequest(headers, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	for line := range strings.Lines(headers) {
		name, value, _ := strings.Cut(line, ":")
		r.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return r
}

func written(t testing.TB, e *runtime.Event, opts ...cehttp.SenderOption) *http.Request {
	t.Helper()
	r := newRequest("", "")
	if err := cehttp.WriteRequest(r, e, opts...); err != nil {
		t.Fatalf("writing %v: %v", e, err)
	}
	return r
}

func readOne(t testing.TB, r *http.Request) *runtime.Event {
	t.Helper()
	events, err := cehttp.ReadRequest(r)
	if err != nil || len(events) != 1 {
		t.Fatalf("read %v, %v", events, err)
	}
	return events[0]
}

func readAll(r io.Reader) string {
	content, _ := io.ReadAll(r)
	return string(content)
}

func respond(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, r)
	return response
}

func serve(t testing.TB, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func newSender(t testing.TB, url string, opts ...cehttp.SenderOption) *cehttp.Sender {
	t.Helper()
	sender, err := cehttp.NewSender(url, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return sender
}

func senderTo(t testing.TB, h runtime.HandlerFunc, opts ...cehttp.SenderOption) *cehttp.Sender {
	return newSender(t, serve(t, cehttp.NewHandler(h, quiet)), opts...)
}

func failures(t *testing.T, err error) []runtime.SendFailure {
	t.Helper()
	sendErr, ok := errors.AsType[*runtime.SendError](err)
	if !ok {
		t.Fatalf("got %v, want a SendError", err)
	}
	return sendErr.Failures
}

func statusOf(err error) int {
	if status, ok := errors.AsType[*cehttp.StatusError](err); ok {
		return status.StatusCode
	}
	return 0
}

// journal is a list of strings for concurrent use.
type journal struct {
	mu      sync.Mutex
	entries []string
}

// add returns how often the entry is now there.
func (j *journal) add(entry string) (count int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
	for _, other := range j.entries {
		if other == entry {
			count++
		}
	}
	return count
}

func (j *journal) Write(line []byte) (int, error) {
	j.add(string(line))
	return len(line), nil
}

func (j *journal) String() string { return j.starting("") }

func (j *journal) starting(prefix string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	var matching []string
	for _, entry := range j.entries {
		if strings.HasPrefix(entry, prefix) {
			matching = append(matching, entry)
		}
	}
	return strings.Join(matching, " ")
}
