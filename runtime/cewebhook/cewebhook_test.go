package cewebhook_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cewebhook"
)

func newEvent(id string) *runtime.Event {
	return &runtime.Event{
		Attributes: runtime.Attributes{ID: id, Source: "/billing", Type: "invoice.paid", DataContentType: "application/json"},
		Data:       []byte(`{"cents":500}`),
	}
}

func newKeys(t testing.TB, secrets ...string) *cewebhook.Keys {
	t.Helper()
	keys, err := cewebhook.NewKeys(secrets...)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

// delivery is a request that can be changed, and read more than once.
type delivery struct {
	header http.Header
	body   []byte
}

func write(t testing.TB, e *runtime.Event, opts ...cehttp.SenderOption) delivery {
	t.Helper()
	r := httptest.NewRequest(http.MethodPost, "/", nil)
	if err := cehttp.WriteRequest(r, e, opts...); err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(r.Body)
	return delivery{r.Header, body}
}

func (d delivery) read(keys *cewebhook.Keys) ([]*runtime.Event, error) {
	r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(d.body))
	r.Header = d.header
	return cehttp.ReadRequest(r, cehttp.WithVerifier(keys))
}

// inProcess is a transport without a socket, for tests on a fake clock.
type inProcess struct{ http.Handler }

func (h inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, r)
	return response.Result(), nil
}

func newSender(t *testing.T, target http.Handler, opts ...cehttp.SenderOption) *cehttp.Sender {
	t.Helper()
	sender, err := cehttp.NewSender("http://127.0.0.1", append(opts, cehttp.WithClient(&http.Client{Transport: inProcess{target}}))...)
	if err != nil {
		t.Fatal(err)
	}
	return sender
}

func newReceiver(keys *cewebhook.Keys, h runtime.HandlerFunc) http.Handler {
	return cehttp.NewHandler(h, cehttp.WithVerifier(keys), cehttp.WithLogger(slog.New(slog.DiscardHandler)))
}

func TestEveryWayToSendIsVerified(t *testing.T) {
	keys, others := newKeys(t, cewebhook.NewSecret()), newKeys(t, cewebhook.NewSecret())
	for name, opts := range map[string][]cehttp.SenderOption{
		"default":  nil,
		"protobuf": {cehttp.WithProtobufFormat()},
		"batch":    {cehttp.WithBatch(10)},
		"gzip":     {cehttp.WithGzip()},
		"0.3":      {cehttp.WithSpecVersion("0.3")},
		"origin":   {cehttp.WithOrigin("shop.example")},
	} {
		var received []string
		receiver := newReceiver(keys, func(_ context.Context, e *runtime.Event) error {
			received = append(received, e.ID+string(e.Data))
			return nil
		})
		if err := newSender(t, receiver, append(opts, cehttp.WithSigner(keys))...).Send(t.Context(), newEvent("1")); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for _, wrong := range [][]cehttp.SenderOption{opts, append(opts, cehttp.WithSigner(others))} {
			err := newSender(t, receiver, wrong...).Send(t.Context(), newEvent("2"))
			if status, ok := errors.AsType[*cehttp.StatusError](err); !ok || status.StatusCode != http.StatusUnauthorized {
				t.Errorf("%s: without the right signature, got %v", name, err)
			}
		}
		if !slices.Equal(received, []string{`1{"cents":500}`}) {
			t.Errorf("%s: received %q", name, received)
		}
	}
}

func TestChangedDeliveriesAreRefused(t *testing.T) {
	keys := newKeys(t, cewebhook.NewSecret())
	replace := func(from, to string) func(*delivery) {
		return func(d *delivery) { d.body = bytes.Replace(d.body, []byte(from), []byte(to), 1) }
	}
	for name, change := range map[string]func(*delivery){
		"payload":       replace("500", "900"),
		"type":          replace("invoice.paid", "invoice.void"),
		"source":        replace("/billing", "/other"),
		"no body":       func(d *delivery) { d.body = nil },
		"message id":    func(d *delivery) { d.header.Set("Webhook-Id", "msg_other") },
		"no signature":  func(d *delivery) { d.header.Del("Webhook-Signature") },
		"no timestamp":  func(d *delivery) { d.header.Del("Webhook-Timestamp") },
		"bad timestamp": func(d *delivery) { d.header.Set("Webhook-Timestamp", "now") },
	} {
		d := write(t, newEvent("1"), cehttp.WithSigner(keys))
		change(&d)
		if events, err := d.read(keys); !errors.Is(err, cehttp.ErrUnauthorized) {
			t.Errorf("%s: got %v, %v", name, events, err)
		}
	}
}

func TestAttributesInHeadersAreNeverTrusted(t *testing.T) {
	keys := newKeys(t, cewebhook.NewSecret())
	binary := write(t, newEvent("1"))
	if err := keys.Sign(binary.header, "msg_1", binary.body); err != nil {
		t.Fatal(err)
	}
	if _, err := binary.read(keys); !errors.Is(err, cehttp.ErrUnauthorized) || !strings.Contains(err.Error(), "structured mode") {
		t.Errorf("a signed request in binary mode got %v", err)
	}

	// A signed event is relabelled as the payload of another.
	for _, contentType := range []string{"application/cloudevents+json", "application/json", "text/plain"} {
		d := write(t, newEvent("1"), cehttp.WithSigner(keys))
		for name, values := range write(t, newEvent("unsigned")).header {
			d.header[name] = values
		}
		d.header.Set("Content-Type", contentType)
		if events, err := d.read(keys); err == nil && events[0].ID != "1" {
			t.Errorf("%s: read %v", contentType, events)
		}
	}

	if _, err := cehttp.NewSender("http://127.0.0.1", cehttp.WithSigner(keys), cehttp.WithBinary()); err == nil {
		t.Error("a sender would sign in binary mode")
	}
	notJSON := newEvent("1")
	notJSON.Data = []byte("A") // Version 0.2 can carry this only in binary mode.
	r := httptest.NewRequest(http.MethodPost, "/", nil)
	if err := cehttp.WriteRequest(r, notJSON, cehttp.WithSigner(keys), cehttp.WithSpecVersion("0.2")); err == nil {
		t.Errorf("signed a request with the headers %v", r.Header)
	}
}

func TestRotation(t *testing.T) {
	old, current := cewebhook.NewSecret(), cewebhook.NewSecret()
	for _, c := range []struct {
		name             string
		sender, receiver []string
		accepted         bool
	}{
		{"the sender has both, and the receiver the old", []string{current, old}, []string{old}, true},
		{"the sender has both, and the receiver the new", []string{current, old}, []string{current}, true},
		{"the receiver has both", []string{old}, []string{current, old}, true},
		{"the old one is retired", []string{old}, []string{current}, false},
		{"read from a file", []string{current + "\r\n"}, []string{strings.TrimPrefix(current, "whsec_")}, true},
	} {
		_, err := write(t, newEvent("1"), cehttp.WithSigner(newKeys(t, c.sender...))).read(newKeys(t, c.receiver...))
		if (err == nil) != c.accepted {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

func TestReplayWindow(t *testing.T) {
	for _, c := range []struct {
		window, age time.Duration
		accepted    bool
	}{
		{0, 5 * time.Minute, true},
		{0, 5*time.Minute + time.Second, false},
		{0, -5 * time.Minute, true},
		{0, -5*time.Minute - time.Second, false},
		{time.Hour, time.Hour, true},
		{time.Minute, 2 * time.Minute, false},
	} {
		keys := newKeys(t, cewebhook.NewSecret())
		keys.ReplayWindow = c.window
		// The two clocks start at the same time.
		var d delivery
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(-c.age)
			d = write(t, newEvent("1"), cehttp.WithSigner(keys))
		})
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(c.age)
			if _, err := d.read(keys); (err == nil) != c.accepted {
				t.Errorf("%+v: got %v", c, err)
			}
		})
	}
}

func TestRetryIsSignedAfreshUnderTheSameID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := newKeys(t, cewebhook.NewSecret())
		keys.ReplayWindow = time.Second
		var ids []string
		receiver := newReceiver(keys, func(context.Context, *runtime.Event) error {
			if len(ids) == 1 {
				return runtime.RetryAfter(errors.New("busy"), 20*time.Second)
			}
			return nil
		})
		target := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ids = append(ids, r.Header.Get("Webhook-Id"))
			receiver.ServeHTTP(w, r)
		})
		if err := newSender(t, target, cehttp.WithSigner(keys)).Send(t.Context(), newEvent("1")); err != nil || len(ids) != 2 || ids[0] != ids[1] {
			t.Errorf("got %v, with the ids %v", err, ids)
		}
	})
}

func TestMessageIDTellsEventsApart(t *testing.T) {
	keys := newKeys(t, cewebhook.NewSecret())
	idOf := func(change func(*runtime.Event)) string {
		e := newEvent("a.b")
		change(e)
		return write(t, e, cehttp.WithSigner(keys)).header.Get("Webhook-Id")
	}
	original := idOf(func(*runtime.Event) {})
	if traced := idOf(func(e *runtime.Event) { runtime.WithExtension("tracestate", "a=b")(&e.Attributes) }); traced != original {
		t.Errorf("sending the event again gave the id %s, want %s", traced, original)
	}
	if strings.Contains(original, ".") {
		t.Errorf("the id %s holds the separator of the signed text", original)
	}
	for name, change := range map[string]func(*runtime.Event){
		"id":      func(e *runtime.Event) { e.ID = "c" },
		"source":  func(e *runtime.Event) { e.Source = "/other" },
		"type":    func(e *runtime.Event) { e.Type = "invoice.void" },
		"payload": func(e *runtime.Event) { e.Data = []byte("{}") },
	} {
		if idOf(change) == original {
			t.Errorf("an event with another %s has the same message id", name)
		}
	}
}

func TestBadSecretsLetNobodyIn(t *testing.T) {
	for _, secrets := range [][]string{nil, {""}, {"whsec_"}, {"whsec_SECRET!"}, {cewebhook.NewSecret(), " "}} {
		keys, err := cewebhook.NewKeys(secrets...)
		if err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v", secrets, err)
		}
		if _, err := write(t, newEvent("1"), cehttp.WithStructured()).read(keys); !errors.Is(err, cehttp.ErrUnauthorized) {
			t.Errorf("%q: with the error ignored, got %v", secrets, err)
		}
	}
}

func FuzzVerify(f *testing.F) {
	keys := newKeys(f, cewebhook.NewSecret())
	d := write(f, newEvent("1"), cehttp.WithSigner(newKeys(f, cewebhook.NewSecret())))
	f.Add(d.header.Get("Webhook-Id"), d.header.Get("Webhook-Timestamp"), d.header.Get("Webhook-Signature"))
	f.Add("a", "-9223372036854775808", "v1, v1")
	f.Fuzz(func(t *testing.T, id, timestamp, signature string) {
		header := http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {signature}}
		if keys.Verify(header, d.body) == nil {
			t.Errorf("accepted %v, which was made without the secret", header)
		}
	})
}
