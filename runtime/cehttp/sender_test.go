package cehttp_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

func TestStatuses(t *testing.T) {
	for status, attempts := range map[int]int{
		200: 1, 202: 1, 204: 1, 301: 1, 302: 1, 307: 1, 400: 1, 401: 1, 410: 1, 413: 1, 422: 1,
		404: 3, 408: 3, 409: 3, 429: 3, 500: 3, 503: 3,
	} {
		for _, client := range []*http.Client{nil, {}} {
			var requests journal
			var repeats atomic.Int32
			url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				repeats.Store(int32(requests.add(fmt.Sprint(r.URL, r.Header, readAll(r.Body)))))
				w.Header().Set("Location", "/elsewhere")
				http.Error(w, "the\nreason", status)
			}))
			err := newSender(t, url, quickly, cehttp.WithClient(client)).Send(t.Context(), newEvent("i"))
			if int(repeats.Load()) != attempts || strings.Count(requests.String(), "grams") != attempts {
				t.Errorf("%d: want the same request %d times, got %s", status, attempts, &requests)
			}
			if status < 300 {
				if err != nil {
					t.Errorf("%d: %v", status, err)
				}
				continue
			}
			if f := failures(t, err)[0]; statusOf(err) != status || f.Retryable != (attempts > 1) || f.Attempts != attempts {
				t.Errorf("%d: got %+v", status, f)
			}
			if want := status == 400 || status == 410 || status == 413 || status == 422; failures(t, err)[0].Refused() != want {
				t.Errorf("%d: want the event to count as refused: %t", status, want)
			}
			if strings.Contains(err.Error(), "the reason") != (status >= 400) || strings.Contains(err.Error(), "3 attempts") != (attempts == 3) {
				t.Errorf("%d: the error says %q", status, err)
			}
		}
	}
}

func TestConnectionErrorsAreRetried(t *testing.T) {
	var attempts atomic.Int32
	url := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		readAll(r.Body)
		if attempts.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
	}))
	if err := newSender(t, url, quickly).Send(t.Context(), newEvent("i")); err != nil || attempts.Load() != 2 {
		t.Errorf("got %v after %d attempts", err, attempts.Load())
	}
}

func TestSecretsStayOutOfErrorsAndLogs(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	echo := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cache-Control") != "no-store" {
			t.Error("a URL with a token may be cached")
		}
		http.Error(w, fmt.Sprint(r.URL, r.Header), http.StatusBadGateway)
	}))
	for _, base := range []string{closed.URL, echo} {
		for _, client := range []*http.Client{nil, {}} {
			var log journal
			url := strings.Replace(base, "//", "//user:SECRET1@", 1) + "/hooks/SECRET2-0123456789?access_token=SECRET3&sig=SECRET4%2B0"
			err := newSender(t, url, quickly, cehttp.WithClient(client), cehttp.WithBearerToken("SECRET5"), cehttp.WithHeader("X-Key", "SECRET6-0"),
				logTo(&log)).Send(t.Context(), newEvent("i"))
			if !failures(t, err)[0].Retryable || log.String() == "" || strings.Contains(err.Error()+log.String(), "SECRET") {
				t.Errorf("got %v, and logged %s", err, &log)
			}
		}
	}
}

func TestNewSenderRefusesMistakes(t *testing.T) {
	for _, url := range []string{"", "host/SECRET", "ftp://host/SECRET", "http:///SECRET", "http://u:SECRET@host:x/"} {
		if _, err := cehttp.NewSender(url); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v", url, err)
		}
	}
	for want, opts := range map[string][]cehttp.SenderOption{
		"2.0":             {cehttp.WithSpecVersion("2.0")},
		"no batches":      {cehttp.WithSpecVersion("0.2"), cehttp.WithBatch(2)},
		"protobuf":        {cehttp.WithSpecVersion("0.3"), cehttp.WithProtobufFormat()},
		"structured":      {cehttp.WithBinary(), cehttp.WithStructured()},
		"WithBinary":      {cehttp.WithBinary(), cehttp.WithBatch(2)},
		"WithRetry":       {cehttp.WithRetry(0, 0)},
		"carries":         {cehttp.WithHeader("ce-id", "x")},
		"header name":     {cehttp.WithHeader("a: SECRET", "")},
		"control":         {cehttp.WithBearerToken("SECRET\r\nX: y")},
		"WithSigner":      {cehttp.WithSigner(nil)},
		"WithOrigin":      {cehttp.WithOrigin("")},
		"WithBearerToken": {cehttp.WithBearerToken(" ")},
	} {
		if _, err := cehttp.NewSender("http://127.0.0.1", opts...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// inProcess is a transport without a socket, for tests on a fake clock.
type inProcess http.HandlerFunc

func (h inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	response := respond(http.HandlerFunc(h), r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return response.Result(), nil
}

// scripted returns a sender whose target gives each answer, "status Retry-After", once
// and then accepts, and the times since now at which requests arrive.
func scripted(t *testing.T, answers []string, opts ...cehttp.SenderOption) (*cehttp.Sender, *[]time.Duration) {
	var arrivals []time.Duration
	start := time.Now()
	target := inProcess(func(w http.ResponseWriter, _ *http.Request) {
		if arrivals = append(arrivals, time.Since(start)); len(arrivals) <= len(answers) {
			var status int
			_, _ = fmt.Sscan(answers[len(arrivals)-1], &status)
			w.Header().Set("Retry-After", strings.TrimSpace(answers[len(arrivals)-1][3:]))
			w.WriteHeader(status)
		}
	})
	return newSender(t, "http://127.0.0.1", append(opts, cehttp.WithClient(&http.Client{Transport: target}))...), &arrivals
}

func TestBackoffAndRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := time.Now().Add(20 * time.Second).UTC().Format(http.TimeFormat)
		sender, arrivals := scripted(t, []string{"500", "500 soon", "429 7", "503 " + date}, cehttp.WithRetry(5, 100*time.Millisecond))
		if err := sender.Send(t.Context(), newEvent("i")); err != nil {
			t.Fatal(err)
		}
		at, near := *arrivals, func(d, want time.Duration) bool { return want/2 <= d && d <= want*3/2+1 }
		if !near(at[1], 100*time.Millisecond) || !near(at[2]-at[1], 200*time.Millisecond) || at[3]-at[2] != 7*time.Second || at[4] != 20*time.Second {
			t.Errorf("requests arrived at %v", at)
		}
	})
}

func TestReplyHandlerCanAskForADelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replying := cehttp.NewHandler(runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error { return cehttp.Replier().Send(ctx, e) }))
		start := time.Now()
		var arrivals []time.Duration
		busy := runtime.HandlerFunc(func(context.Context, *runtime.Event) error {
			arrivals = append(arrivals, time.Since(start))
			return runtime.RetryAfter(errors.New("busy"), 7*time.Second)
		})
		sender := newSender(t, "http://127.0.0.1", quickly, cehttp.WithReplyHandler(busy), cehttp.WithClient(&http.Client{Transport: inProcess(replying.ServeHTTP)}))
		if err := sender.Send(t.Context(), newEvent("i")); !failures(t, err)[0].Retryable || fmt.Sprint(arrivals) != "[0s 7s 14s]" {
			t.Errorf("got %v, with replies at %v", err, arrivals)
		}
	})
}

func TestTooManyRequestsPausesEverySend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender, arrivals := scripted(t, []string{"429 9"}, cehttp.WithRetry(1, 0))
		first, second := sender.Send(t.Context(), newEvent("a")), sender.Send(t.Context(), newEvent("b"))
		if statusOf(first) != 429 || second != nil || fmt.Sprint(*arrivals) != "[0s 9s]" {
			t.Errorf("got %v and %v, with requests at %v", first, second, *arrivals)
		}
	})
}

func TestHugeRetryAfterIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		sender, arrivals := scripted(t, []string{"429 99999999999999999999999"})
		for range 2 {
			if err := sender.Send(t.Context(), newEvent("i")); statusOf(err) != 429 || !failures(t, err)[0].Retryable {
				t.Errorf("got %v", err)
			}
		}
		if time.Since(start) != 0 || len(*arrivals) != 1 {
			t.Errorf("%v passed, with requests at %v", time.Since(start), *arrivals)
		}
		time.Sleep(time.Hour)
		if err := sender.Send(t.Context(), newEvent("i")); err != nil {
			t.Errorf("the pause has not ended: %v", err)
		}
	})
}

func TestGonePausesTheSender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender, arrivals := scripted(t, []string{"410"})
		if f := failures(t, sender.Send(t.Context(), newEvent("refused")))[0]; statusOf(f.Err) != 410 || f.Retryable {
			t.Errorf("the refused event got %+v", f)
		}
		held := failures(t, sender.Send(t.Context(), newEvent("held")))[0]
		delay, _ := runtime.RetryDelay(held.Err)
		if statusOf(held.Err) != 410 || !held.Retryable || held.Attempts != 0 || delay == 0 || len(*arrivals) != 1 {
			t.Errorf("during the pause, got %+v with requests at %v", held, *arrivals)
		}
		time.Sleep(delay)
		if err := sender.Send(t.Context(), newEvent("held")); err != nil {
			t.Errorf("after the pause, got %v", err)
		}
	})
}

func TestForwardPassesBackWhatTheTargetSays(t *testing.T) {
	for _, c := range []struct {
		target     string
		status     int
		retryAfter string
	}{
		{"202", 204, ""},
		{"400", 422, ""},
		{"404", 500, ""},
		{"503", 500, ""},
		{"429 7", 429, "7"},
		{"503 3600", 429, "3600"},
		{"429 99999999999", 429, "86400"},
	} {
		sender, _ := scripted(t, []string{c.target}, cehttp.WithRetry(1, 0))
		response := respond(cehttp.NewHandler(runtime.Forward(sender), quiet), written(t, newEvent("i")))
		if response.Code != c.status || response.Header().Get("Retry-After") != c.retryAfter {
			t.Errorf("%+v: got %d %v", c, response.Code, response.Header())
		}
	}
}

func TestSenderKeepsTheRateOfItsHandshake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var arrivals []time.Time
		var mu sync.Mutex
		rate := "7"
		target := inProcess(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			if r.Method == http.MethodOptions {
				w.Header().Set("WebHook-Allowed-Origin", "*")
				w.Header().Set("WebHook-Allowed-Rate", rate)
			} else if arrivals = append(arrivals, time.Now()); len(arrivals) == 3 {
				w.WriteHeader(http.StatusInternalServerError) // A retry counts against the rate too.
			}
		})
		sender := newSender(t, "http://127.0.0.1", cehttp.WithOrigin("shop.example"), cehttp.WithClient(&http.Client{Transport: target}))
		if _, err := sender.Handshake(t.Context()); err != nil {
			t.Fatal(err)
		}
		var calls sync.WaitGroup
		for range 2 {
			calls.Go(func() {
				if err := sender.Send(t.Context(), unkeyed(35)...); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		for i := 7; i < len(arrivals); i++ {
			if span := arrivals[i].Sub(arrivals[i-7]); span < time.Minute || span > time.Minute+time.Second {
				t.Errorf("request %d came %v after the seventh before it, want a minute", i, span)
			}
		}

		hurried, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := sender.Send(hurried, newEvent("i"))
		if delay, _ := runtime.RetryDelay(err); !failures(t, err)[0].Retryable || delay == 0 || len(arrivals) != 71 {
			t.Errorf("a call with no time to wait got %v, after %d requests", err, len(arrivals))
		}

		rate = "*"
		if _, err := sender.Handshake(t.Context()); err != nil || sender.Send(hurried, unkeyed(20)...) != nil {
			t.Errorf("a new handshake did not lift the limit: %v", err)
		}
	})
}

func TestContextEndsRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		sender, _ := scripted(t, []string{"503 10"})
		if err := sender.Send(ctx, newEvent("i")); statusOf(err) != 503 || !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestSilentTargetTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := inProcess(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		start, sender := time.Now(), newSender(t, "http://127.0.0.1", cehttp.WithRetry(2, 0), cehttp.WithClient(&http.Client{Transport: silent}))
		err := sender.Send(t.Context(), newEvent("i"))
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "no response within 30s") || time.Since(start) != time.Minute {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := sender.Send(ctx, newEvent("i")); !errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), "30s") {
			t.Errorf("the caller's own deadline gave %v", err)
		}
	})
}

func TestConcurrentRequestsKeepTheirConnections(t *testing.T) {
	const atOnce, rounds = 16, 10
	var arrived, connections atomic.Int32
	release := make(chan struct{}, atOnce)
	server := httptest.NewUnstartedServer(cehttp.NewHandler(runtime.HandlerFunc(func(context.Context, *runtime.Event) error {
		if arrived.Add(1)%atOnce == 0 {
			for range atOnce {
				release <- struct{}{}
			}
		}
		<-release
		return nil
	})))
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		connections.Add(1)
		return ctx
	}
	server.Start()
	defer server.Close()
	sender := newSender(t, server.URL)
	for range rounds {
		if err := sender.Send(t.Context(), unkeyed(atOnce)...); err != nil {
			t.Fatal(err)
		}
	}
	if connections.Load() > 2*atOnce {
		t.Errorf("%d connections were opened", connections.Load())
	}
}

func FuzzResponse(f *testing.F) {
	f.Add(500, "1", `{"detail":"x","batch":{"size":2,"failures":[{"index":1,"status":422}]}}`)
	f.Add(429, "Sun, 06 Nov 1994 08:49:37 GMT", `{"batch":{"size":2,"failures":[{"index":-1,"status":200}]}}`)
	f.Fuzz(func(t *testing.T, status int, retryAfter, body string) {
		target := inProcess(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/problem+json")
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(300 + int(uint(status)%300))
			_, _ = fmt.Fprint(w, body)
		})
		sender := newSender(t, "http://127.0.0.1", cehttp.WithBatch(2), cehttp.WithRetry(1, 0), cehttp.WithClient(&http.Client{Transport: target}))
		if err := sender.Send(t.Context(), keyed("a1", "b1")...); err == nil || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q", err)
		}
	})
}
