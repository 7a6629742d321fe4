package bench_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	goruntime "runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/bench/benchpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

// hostileRequest is a request that is made to cost a receiver much memory.
type hostileRequest struct {
	name, contentType string
	body              func() []byte
	gzip              bool
}

const maxBody = 16<<20 - 1024

// fill returns at most size bytes: start, unit as often as fits, and end.
func fill(size int, start, unit, end string) func() []byte {
	return func() []byte { return []byte(start + strings.Repeat(unit, (size-len(start)-len(end))/len(unit)) + end) }
}

func hostileRequests() []hostileRequest {
	const json, protobuf, batch = "application/json", "application/protobuf", "application/cloudevents-batch+json"
	const attributes = `"specversion":"1.0","id":"1","source":"/s","type":"com.example.ticket.updated.v1"`
	emptyComments := func(size int) func() []byte { return fill(size, `{"comments":[`, "{},", "{}]}") }
	var extensions strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&extensions, `,"%x":1`, i)
	}
	batchOf := func(size int, members string) func() []byte {
		element := "{" + attributes + members + "}"
		return fill(size, "[", element+",", element+"]")
	}
	return []hostileRequest{
		{"one-long-string", json, fill(maxBody, `{"title":"`, "a", `"}`), false},
		{"gzip-past-the-limit", json, fill(100<<20, `{"title":"`, "a", `"}`), true},
		{"empty-messages-gzip", json, emptyComments(maxBody), true},
		{"empty-messages-600KB", json, emptyComments(600_000), false},
		{"empty-messages-protobuf-16KB", protobuf, fill(16_000, "", "\x42\x00", ""), false},
		{"empty-messages-protobuf-64KB", protobuf, fill(64_000, "", "\x42\x00", ""), false},
		{"small-messages-protobuf-16MiB", protobuf, fill(maxBody, "", "\x42\x04\x12\x02ab", ""), false},
		{"batch-of-empty-messages", batch, batchOf(1<<20, `,"datacontenttype":"application/json","data":`+string(emptyComments(60_000)())), false},
		{"batch-of-extensions-16MiB", batch, batchOf(maxBody, extensions.String()+`,"data":{}`), true},
		{"batch-of-extensions-1MiB", batch, batchOf(1<<20, extensions.String()+`,"data":{}`), false},
	}
}

// BenchmarkHostileRequests reports the peak memory of a process whose receiver gets
// 100 hostile requests at once. Its handler keeps each decoded payload for a second.
// The benchmark fails if that memory passes 1 GiB, or if an ordinary event sent
// meanwhile is not accepted.
func BenchmarkHostileRequests(b *testing.B) {
	all := hostileRequests()
	for _, hostile := range all {
		b.Run(hostile.name, func(b *testing.B) { measureMemory(b, []hostileRequest{hostile}, runtime.SkipPayloadRules()) })
	}
	b.Run("mixed", func(b *testing.B) { measureMemory(b, all, runtime.SkipPayloadRules()) })
	// With the rules checked, every payload is invalid, and millions of values break a rule.
	b.Run("mixed-with-rules", func(b *testing.B) { measureMemory(b, all) })
}

// measureMemory sends 100 requests at once, of each kind in turn.
func measureMemory(b *testing.B, kinds []hostileRequest, opts ...runtime.DecodeOption) {
	var bodies [][]byte
	for _, kind := range kinds {
		bodies = append(bodies, kind.encode())
	}
	url, handlerCalled := serveSlowTickets(b, opts)
	debug.FreeOSMemory()
	ctx, stop := context.WithTimeout(b.Context(), 3*time.Second) // Enough for several rounds of handlers.
	defer stop()
	var clients sync.WaitGroup
	for i := range 100 {
		clients.Go(func() { kinds[i%len(kinds)].post(ctx, url, bodies[i%len(kinds)]) })
	}
	sendOrdinary := sync.OnceFunc(func() { clients.Go(func() { sendOrdinaryEvent(b, url) }) })
	var peak uint64
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		peak = max(peak, memoryInUse())
		if handlerCalled.Load() {
			sendOrdinary()
		}
	}
	sendOrdinary() // In case every hostile request was refused unread.
	clients.Wait()
	b.ReportMetric(float64(peak>>20), "peak-MiB")
	if peak > 1<<30 {
		b.Errorf("the process used %d MiB", peak>>20)
	}
}

// serveSlowTickets returns the URL of a receiver, and a flag that is set once its handler has been called.
func serveSlowTickets(b *testing.B, opts []runtime.DecodeOption) (string, *atomic.Bool) {
	var called atomic.Bool
	mux := runtime.NewMux()
	mux.Register(benchpb.TicketSpec.Type, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		called.Store(true)
		ticket, err := benchpb.DecodeTicketEvent(e, opts...)
		if err == nil {
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
		goruntime.KeepAlive(ticket)
		return err
	}))
	mux.IgnoreUnknown()
	return serve(b, func(ctx context.Context, listener net.Listener) error {
		return cehttp.Serve(ctx, listener, mux, cehttp.WithLogger(slog.New(slog.DiscardHandler)))
	}), &called
}

func (h hostileRequest) encode() []byte {
	if !h.gzip {
		return h.body()
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write(h.body())
	_ = w.Close()
	return compressed.Bytes()
}

// post ignores the response: a receiver is free to refuse a hostile request.
func (h hostileRequest) post(ctx context.Context, url string, body []byte) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	request.Header = http.Header{
		"Content-Type": {h.contentType}, "Ce-Specversion": {"1.0"}, "Ce-Id": {"1"}, "Ce-Source": {"/s"}, "Ce-Type": {benchpb.TicketSpec.Type},
	}
	if h.gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	if response, err := http.DefaultClient.Do(request); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func sendOrdinaryEvent(b *testing.B, url string) {
	sender, err := cehttp.NewSender(url, cehttp.WithRetry(1, 0))
	if err == nil {
		err = benchpb.SendTelemetry(context.Background(), sender, benchpb.NewTelemetryEvent(benchpb.SampleTelemetry(medium)))
	}
	if err != nil {
		b.Errorf("an ordinary event was not accepted: %v", err)
	}
}

// memoryInUse returns the memory that the Go runtime holds from the operating system.
func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
