package cehttp_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	goruntime "runtime"
	"strings"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

// start runs Serve, and returns its address and a function that stops it and returns its result.
func start(t *testing.T, h runtime.HandlerFunc, opts ...cehttp.HandlerOption) (string, func() error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- cehttp.Serve(ctx, listener, h, append(opts, quiet)...) }()
	return listener.Addr().String(), func() error {
		cancel()
		return <-result
	}
}

func dial(t *testing.T, address, text string) net.Conn {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		t.Cleanup(func() { conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, err = io.WriteString(conn, text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func head(contentLength int) string {
	return fmt.Sprintf("POST / HTTP/1.1\nHost: h\n%sContent-Length: %d\n\n", binaryHeaders("1.0", ""), contentLength)
}

// wantModestMemory counts all that work allocates, which bounds what it holds at once.
func wantModestMemory(t *testing.T, work func()) {
	t.Helper()
	var before, after goruntime.MemStats
	goruntime.ReadMemStats(&before)
	work()
	goruntime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20 {
		t.Errorf("%d MiB were allocated", allocated>>20)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestLimits(t *testing.T) {
	declared, chunked := newRequest(structured, ""), newRequest(structured, "")
	declared.ContentLength, declared.Body = 200e6, io.NopCloser(io.MultiReader())
	chunked.ContentLength, chunked.Body = -1, io.NopCloser(io.LimitReader(zeros{}, 200e6))
	var zipped bytes.Buffer
	compressor := gzip.NewWriter(&zipped)
	_, _ = io.CopyN(compressor, zeros{}, 1e6)
	compressor.Close()
	var headers, members, entries strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&headers, "ce-x%d: y\n", i)
		fmt.Fprintf(&members, `,"x%d":1`, i)
		entries.WriteString(entry(fmt.Sprint("x", i), field(3, "y")))
	}
	for _, c := range []struct {
		name   string
		r      *http.Request
		status int
		detail string
	}{
		{"declared length", declared, 413, "16777216 bytes"},
		{"chunked", chunked, 413, "16777216 bytes"},
		{"gzip", newRequest(structured+"\nContent-Encoding: GZIP", strings.Repeat(zipped.String(), 200)), 413, "16777216 bytes"},
		{"batch", newRequest(batch, "["+strings.Repeat(envelope("1.0", "")+",", 10_000)+envelope("1.0", "")+"]"), 413, "10000 events"},
		{"JSON nesting", newRequest(structured, envelope("1.0", `,"data":`+strings.Repeat("[", 1e6)+strings.Repeat("]", 1e6))), 400, "depth"},
		{"protobuf nesting", newRequest(protobuf, strings.Repeat("\x7B", 1e6)), 400, "protobuf"},
		{"headers", newRequest(binaryHeaders("1.0", headers.String()), ""), 400, "1000 extension"},
		{"members", newRequest(structured, envelope("1.0", strings.Repeat(members.String(), 100))), 400, "1000 extension"},
		{"entries", newRequest(protobuf, protobufEnvelope(entries.String())), 400, "1000 extension"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantModestMemory(t, func() {
				if response := respond(cehttp.NewHandler(acceptAll, quiet), c.r); response.Code != c.status || !strings.Contains(response.Body.String(), c.detail) {
					t.Errorf("got %d %.300s", response.Code, response.Body)
				}
			})
		})
	}
}

func TestBodyLimitIsExact(t *testing.T) {
	const limit = 300_000
	for _, size := range []int{limit, limit + 1} {
		for _, declared := range []int{-1, 10, size} {
			r := newRequest(binaryHeaders("1.0", ""), strings.Repeat("x", size))
			r.ContentLength = int64(declared)
			events, err := cehttp.ReadRequest(r, cehttp.WithMaxBodyBytes(limit))
			if size > limit && !errors.Is(err, cehttp.ErrTooLarge) || size == limit && (err != nil || len(events[0].Data) != size) {
				t.Errorf("%d bytes declared as %d: got %v", size, declared, err)
			}
		}
	}
}

func TestStalledClientsAreCutOff(t *testing.T) {
	address, stop := start(t, func(context.Context, *runtime.Event) error {
		t.Error("half a request was handled")
		return nil
	}, cehttp.WithStallTimeout(time.Second))
	wantModestMemory(t, func() {
		conns := []net.Conn{dial(t, address, ""), dial(t, address, "POST / HTTP/1.1\nHost")}
		for range 100 {
			conns = append(conns, dial(t, address, head(16e6)+"x"))
		}
		for _, conn := range conns {
			if response, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) || bytes.HasPrefix(response, []byte("HTTP/1.1 2")) {
				t.Fatalf("got %q, %v", response, err)
			}
		}
	})
	if response := readAll(dial(t, address, head(200e6))); !strings.HasPrefix(response, "HTTP/1.1 413") {
		t.Errorf("a huge body that never came got %q", response)
	}
	if err := stop(); err != nil {
		t.Error(err)
	}
}

func TestSlowHandlerAndSteadyUploadOutliveTheStallTimeout(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start startFunc) {
		server := start(func(ctx context.Context, _ *runtime.Event) error {
			time.Sleep(time.Hour)
			return ctx.Err()
		})
		for _, size := range []int{10, 128 << 10, 2 << 20} {
			if status := server.post(t, io.LimitReader(slowZeros{}, int64(size)), size); status != 204 {
				t.Errorf("%d bytes: got %d", size, status)
			}
		}
	})
}

func TestIdleConnectionOutlastsThatOfGooglesLoadBalancers(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start startFunc) {
		server := start(acceptAll)
		first := server.send(t, newEvent("a"))
		time.Sleep(601 * time.Second)
		if err := errors.Join(first, server.send(t, newEvent("b"))); err != nil || server.dials.Load() != 1 {
			t.Errorf("got %v after %d connections", err, server.dials.Load())
		}
	})
}

func TestHTTP2WithoutTLSIsServedAndDrained(t *testing.T) {
	running, finish := make(chan struct{}), make(chan struct{})
	address, stop := start(t, func(ctx context.Context, _ *runtime.Event) error {
		close(running)
		<-finish
		return ctx.Err()
	}, cehttp.WithStallTimeout(time.Hour))
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	sender := newSender(t, "http://"+address, cehttp.WithClient(&http.Client{Transport: transport}), cehttp.WithRetry(1, 0))
	spare := dial(t, address, "")
	sent, stopped := make(chan error), make(chan error)
	go func() { sent <- sender.Send(t.Context(), newEvent("i")) }()
	select {
	case <-running:
	case err := <-sent:
		t.Fatalf("the handler was not called: %v", err)
	}
	go func() { stopped <- stop() }()
	readAll(spare) // It is closed once shutdown has begun.
	close(finish)
	if err := errors.Join(<-sent, <-stopped); err != nil {
		t.Error(err)
	}
}

func TestClientThatLeavesCancelsItsHandlerOnly(t *testing.T) {
	running := make(chan struct{})
	address, stop := start(t, func(ctx context.Context, e *runtime.Event) error {
		if e.ID == "i" {
			close(running)
			<-ctx.Done()
		}
		return nil
	})
	conn := dial(t, address, head(0))
	<-running
	conn.Close()
	if err := errors.Join(newSender(t, "http://"+address).Send(t.Context(), newEvent("next")), stop()); err != nil {
		t.Error(err)
	}
}

func TestShutdownDrains(t *testing.T) {
	running, finish := make(chan struct{}), make(chan struct{})
	address, stop := start(t, func(ctx context.Context, _ *runtime.Event) error {
		close(running)
		<-finish
		return ctx.Err()
	}, cehttp.WithStallTimeout(time.Hour))
	spare, busy := dial(t, address, ""), dial(t, address, head(0))
	<-running
	stopped := make(chan error)
	go func() { stopped <- stop() }()
	readAll(spare) // It is closed once shutdown has begun.
	select {
	case err := <-stopped:
		t.Fatalf("Serve returned %v while a handler ran", err)
	default:
	}
	close(finish)
	if response, err := readAll(busy), <-stopped; !strings.HasPrefix(response, "HTTP/1.1 204") || err != nil {
		t.Errorf("got %q and %v", response, err)
	}
}

func TestShutdownCancelsAtItsTimeout(t *testing.T) {
	running, cancelled := make(chan struct{}), make(chan struct{})
	address, stop := start(t, func(ctx context.Context, _ *runtime.Event) error {
		close(running)
		<-ctx.Done()
		close(cancelled)
		return ctx.Err()
	}, cehttp.WithShutdownTimeout(time.Millisecond))
	dial(t, address, head(0))
	<-running
	if err := stop(); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	<-cancelled
}
