package cehttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

func TestOutcomes(t *testing.T) {
	private := errors.New("private")
	invalid := func(id string, cause error) error {
		return &runtime.InvalidEventError{ID: id, Source: "/depot", Type: "parcel.scanned", Received: true, Err: cause}
	}
	for _, c := range []struct {
		name               string
		result             func() error
		status             int
		detail, retryAfter string
	}{
		{"nil", func() error { return nil }, 204, "", ""},
		{"error", func() error { return private }, 500, "", ""},
		{"panic", func() error { panic("private") }, 500, "", ""},
		{"permanent", func() error { return runtime.Permanent(private) }, 422, "", ""},
		{"retry after", func() error { return runtime.RetryAfter(private, 1500*time.Millisecond) }, 429, "", "2"},
		{"invalid", func() error { return fmt.Errorf("private: %w", invalid("i", errors.New("grams"))) }, 400, "grams", ""},
		{"unreadable payload", func() error { return invalid("i", runtime.ErrUnsupportedContentType) }, 415, "unsupported", ""},
		{"another event invalid", func() error { return invalid("other", private) }, 500, "", ""},
		{"another event invalid for good", func() error { return runtime.Permanent(invalid("other", private)) }, 422, "", ""},
		{"own Send refused", func() error { return &runtime.SendError{Failures: []runtime.SendFailure{{Err: invalid("i", private)}}} }, 500, "", ""},
		{"no handler", func() error { return runtime.NewMux().Handle(t.Context(), newEvent("i")) }, 422, "parcel.scanned", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var log journal
			h := runtime.HandlerFunc(func(context.Context, *runtime.Event) error { return c.result() })
			response := respond(cehttp.NewHandler(h, logTo(&log)), written(t, newEvent("i")))
			body := response.Body.String()
			if response.Code != c.status || !strings.Contains(body, c.detail) || strings.Contains(body, "private") ||
				response.Header().Get("Retry-After") != c.retryAfter {
				t.Errorf("got %d %v %s", response.Code, response.Header(), body)
			}
			if failed := c.status != 204; failed != (response.Header().Get("Content-Type") == "application/problem+json") ||
				failed != strings.Contains(log.String(), "id=i") {
				t.Errorf("answered with %v, and logged %q", response.Header(), &log)
			}
		})
	}
}

func TestRefusedRequests(t *testing.T) {
	get := newRequest(binaryHeaders("1.0", ""), "")
	get.Method = http.MethodGet
	cutShort := newRequest(binaryHeaders("1.0", ""), "{}")
	cutShort.Body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))
	for want, requests := range map[int][]*http.Request{
		400: {newRequest("", "{}"), newRequest(binaryHeaders("1.0", "Content-Encoding: gzip"), "plain text, and no gzip")},
		405: {get},
		408: {cutShort},
		415: {newRequest("Content-Type: application/cloudevents+avro", "x"), newRequest(binaryHeaders("1.0", "Content-Encoding: br"), "x")},
	} {
		for _, r := range requests {
			if response := respond(cehttp.NewHandler(acceptAll, quiet), r); response.Code != want {
				t.Errorf("%v: got %d, want %d", r.Header, response.Code, want)
			}
		}
	}
}

func TestBearerTokens(t *testing.T) {
	var log journal
	opts := []cehttp.HandlerOption{
		cehttp.WithBearerToken("old-secret\n"), cehttp.WithBearerToken("new-secret"), logTo(&log),
	}
	for _, c := range []struct {
		authorization, query string
		status               int
	}{
		{"Bearer old-secret", "", 204}, {"bearer  new-secret", "", 204}, {"", "access_token=new-secret", 204},
		{"", "", 401}, {"Bearer ", "access_token=", 401}, {"Bearer new-secret2", "access_token=secret", 401}, {"Basic new-secret", "", 401},
	} {
		r := newRequest(binaryHeaders("1.0", "Authorization: "+c.authorization), "")
		r.URL.RawQuery = c.query
		response := respond(cehttp.NewHandler(acceptAll, opts...), r)
		_, err := cehttp.ReadRequest(r, opts...)
		if response.Code != c.status || errors.Is(err, cehttp.ErrUnauthorized) != (c.status == 401) || response.Header().Get("Cache-Control") != "private" {
			t.Errorf("%+v: got %d %v, and %v", c, response.Code, response.Header(), err)
		}
	}
	if strings.Contains(log.String(), "secret") {
		t.Errorf("a token was logged: %s", &log)
	}
}

func TestMistakesAreFoundAtStartUp(t *testing.T) {
	newHandlerPanic := func(h runtime.Handler, opts ...cehttp.HandlerOption) (text string) {
		defer func() { text = fmt.Sprint(recover()) }()
		cehttp.NewHandler(h, opts...)
		return ""
	}
	for want, opts := range map[string][]cehttp.HandlerOption{
		"empty token":          {cehttp.WithBearerToken("")},
		"empty origin":         {cehttp.WithAllowedOrigins("")},
		"WithMaxBodyBytes":     {cehttp.WithMaxBodyBytes(0)},
		"WithMaxBytesInFlight": {cehttp.WithMaxBytesInFlight(-1)},
		"WithBatchConcurrency": {cehttp.WithBatchConcurrency(0)},
		"WithVerifier":         {cehttp.WithVerifier(nil)},
		"a path such as":       {cehttp.WithLiveness("live")},
		"nil check":            {cehttp.WithReadiness("/ready", nil)},
		"already has a probe":  {cehttp.WithLiveness("/health"), cehttp.WithReadiness("/health")},
	} {
		if got := newHandlerPanic(acceptAll, opts...); !strings.Contains(got, want) {
			t.Errorf("NewHandler panicked with %s, want %q", got, want)
		}
		if err := cehttp.ListenAndServe(t.Context(), "127.0.0.1:0", acceptAll, opts...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ListenAndServe returned %v, want %q", err, want)
		}
	}
	for want, got := range map[string]string{
		"cannot honour WithStallTimeout":    newHandlerPanic(acceptAll, cehttp.WithStallTimeout(time.Second)),
		"cannot honour WithShutdownTimeout": newHandlerPanic(acceptAll, cehttp.WithShutdownTimeout(time.Second)),
		"the handler is nil":                newHandlerPanic(nil),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("NewHandler panicked with %s, want %q", got, want)
		}
	}
}

func TestProbes(t *testing.T) {
	var log journal
	var consumerErr error
	h := cehttp.NewHandler(acceptAll, logTo(&log), cehttp.WithBearerToken("secret"), cehttp.WithLiveness("/live"),
		cehttp.WithReadiness("/ready", func() error { return nil }, func() error { return consumerErr }))
	for _, c := range []struct {
		method, path string
		consumerErr  error
		status       int
	}{
		{"GET", "/live", nil, 200},
		{"GET", "/ready", nil, 200},
		{"HEAD", "/ready?verbose", nil, 200},
		{"GET", "/live", errors.New("private"), 200},
		{"GET", "/ready", errors.New("private"), 503},
		{"GET", "/other", nil, 405},
		{"POST", "/ready", nil, 401}, // An event is never answered as if it were a probe.
	} {
		consumerErr = c.consumerErr
		response := respond(h, httptest.NewRequest(c.method, c.path, nil))
		if response.Code != c.status || strings.Contains(response.Body.String(), "private") {
			t.Errorf("%+v: got %d %s", c, response.Code, response.Body)
		}
	}
	if !strings.Contains(log.String(), "private") {
		t.Errorf("the failed check was not logged: %s", &log)
	}
}

func TestHandshake(t *testing.T) {
	listed := serve(t, cehttp.NewHandler(acceptAll, cehttp.WithAllowedOrigins("Shop.Example"), cehttp.WithBearerToken("secret")))
	answering := func(headers ...string) string {
		return serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for i := 0; i < len(headers); i += 2 {
				w.Header().Set(headers[i], headers[i+1])
			}
		}))
	}
	for _, c := range []struct {
		name, url, origin string
		consents          bool
		rate              int
	}{
		{"listed", listed, "shop.example", true, 0},
		{"not listed", listed, "evil.example", false, 0},
		{"anyone", serve(t, cehttp.NewHandler(acceptAll, cehttp.WithAllowedOrigins("*"))), "shop.example", true, 0},
		{"not opted in", serve(t, cehttp.NewHandler(acceptAll)), "shop.example", false, 0},
		{"a status alone", answering(), "shop.example", false, 0},
		{"with a rate", answering("WebHook-Allowed-Origin", "*", "WebHook-Allowed-Rate", "120"), "shop.example", true, 120},
		{"with an unreadable rate", answering("WebHook-Allowed-Origin", "*", "WebHook-Allowed-Rate", "2/s"), "shop.example", false, 0},
	} {
		if rate, err := newSender(t, c.url, cehttp.WithOrigin(c.origin)).Handshake(t.Context()); (err == nil) != c.consents || rate != c.rate {
			t.Errorf("%s: got %d, %v", c.name, rate, err)
		}
	}
}

func TestWebhookDeliveryHasOriginAndBody(t *testing.T) {
	for name, opts := range waysToWrite {
		r := written(t, withPayload("", nil), append(opts, cehttp.WithOrigin("shop.example"))...)
		if r.Header.Get("WebHook-Request-Origin") != "shop.example" || r.Header.Get("Origin") != "shop.example" ||
			r.Header.Get("Content-Type") == "" || r.ContentLength == 0 {
			t.Errorf("%s: got %v and %d bytes", name, r.Header, r.ContentLength)
		}
	}
}

func TestReplies(t *testing.T) {
	reply := withPayload("", []byte("<html>, which net/http would give a content type"))
	replying := runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		if e.ID == "silent" {
			return nil
		}
		err := cehttp.Replier().Send(ctx, reply)
		if again := cehttp.Replier().Send(ctx, reply); !errors.Is(again, cehttp.ErrCannotReply) {
			t.Errorf("a second reply gave %v", again)
		}
		return err
	})
	var replies journal
	failOnce := cehttp.WithReplyHandler(runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
		if !sameEvent(e, reply) {
			t.Errorf("the reply is %v", e)
		}
		if replies.add(e.SpecVersion) == 1 {
			return errors.New("not now")
		}
		return nil
	}))
	err := senderTo(t, replying, failOnce, quickly, cehttp.WithSpecVersion("0.3")).Send(t.Context(), newEvent("i"), newEvent("silent"))
	if err != nil || replies.String() != "0.3 0.3" {
		t.Errorf("got %v, and the replies %q", err, &replies)
	}
	if err := senderTo(t, replying, quickly, cehttp.WithBatch(2)).Send(t.Context(), newEvent("i")); statusOf(err) != 500 {
		t.Errorf("a reply within a batch gave %v", err)
	}
}

// replyWithStatus is a target that answers every request with an event.
func replyWithStatus(t *testing.T, status int) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/cloudevents+json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, envelope("1.0", ""))
	}))
}

func TestBodyOfA202IsNotAReply(t *testing.T) {
	for status, want := range map[int]string{200: "i", 202: ""} {
		var replies journal
		err := newSender(t, replyWithStatus(t, status), cehttp.WithReplyHandler(byName(&replies))).Send(t.Context(), newEvent("sent"))
		if err != nil || replies.String() != want {
			t.Errorf("%d: got %v, and the replies %q", status, err, &replies)
		}
	}
}

func TestDroppedRepliesAreLoggedOnce(t *testing.T) {
	var log journal
	err := newSender(t, replyWithStatus(t, 200), logTo(&log)).Send(t.Context(), newEvent("a"), newEvent("b"))
	if err != nil || strings.Count(log.String(), "WithReplyHandler") != 1 {
		t.Errorf("got %v, and logged %s", err, &log)
	}
}
