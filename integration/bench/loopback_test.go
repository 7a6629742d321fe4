package bench_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cloudevents/sdk-go/v2/client"
	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/protocol"
	sdkhttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cewebhook"
)

const senders = 16

// link starts a receiver for the subject. It returns a function that builds the events of one request and sends them.
type link func(b *testing.B, s subject) (send func() error)

// BenchmarkHTTP times typed events from constructor to handler, over loopback.
func BenchmarkHTTP(b *testing.B) {
	for _, s := range subjects(small, medium, large) {
		measureLink(b, s, "ours", 1, ourLink(1, nil))
		measureLink(b, s, "sdk-go", 1, peerLink)
		measureLink(b, s, "bare", 1, bareLink)
	}
}

// BenchmarkHTTPBatch100 compares batches with sdk-go's client and receiver, which carry one event at a time.
func BenchmarkHTTPBatch100(b *testing.B) {
	for _, s := range subjects(small) {
		measureLink(b, s, "ours", 100, ourLink(100, nil, cehttp.WithBatch(100)))
		measureLink(b, s, "sdk-go", 1, peerLink)
	}
}

// BenchmarkHTTPSigned times signed webhooks. sdk-go cannot sign, so its deliveries are unsigned.
func BenchmarkHTTPSigned(b *testing.B) {
	keys, err := cewebhook.NewKeys(cewebhook.NewSecret())
	if err != nil {
		b.Fatal(err)
	}
	for _, s := range subjects(medium) {
		measureLink(b, s, "ours", 1, ourLink(1, []cehttp.HandlerOption{cehttp.WithVerifier(keys)}, cehttp.WithSigner(keys)))
		measureLink(b, s, "sdk-go-unsigned", 1, peerLink)
	}
}

func measureLink(b *testing.B, s subject, implementation string, eventsPerSend int64, open link) {
	b.Run(s.name+"/"+implementation, func(b *testing.B) {
		send := open(b, s)
		var sent atomic.Int64
		sendUpTo := func(total int64) {
			var group sync.WaitGroup
			for range senders {
				group.Go(func() {
					for sent.Add(eventsPerSend)-eventsPerSend < total {
						if err := send(); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			group.Wait()
			sent.Store(0)
		}
		sendUpTo(4 * senders * eventsPerSend) // Opens the connections.
		b.ReportAllocs()
		b.ResetTimer()
		sendUpTo(int64(b.N))
		b.StopTimer()
	})
}

// serve runs a receiver on a loopback port until the benchmark ends, and returns its URL.
func serve(b *testing.B, receive func(context.Context, net.Listener) error) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- receive(b.Context(), listener) }()
	b.Cleanup(func() { <-done })
	return "http://" + listener.Addr().String()
}

// pooledClient keeps a connection for each sender, which http.DefaultClient would not.
func pooledClient(b *testing.B) *http.Client {
	transport := &http.Transport{MaxIdleConnsPerHost: senders}
	context.AfterFunc(b.Context(), transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// ourLink sends batch events in each call.
func ourLink(batch int, receiverOptions []cehttp.HandlerOption, senderOptions ...cehttp.SenderOption) link {
	return func(b *testing.B, s subject) func() error {
		url := serve(b, func(ctx context.Context, listener net.Listener) error {
			decode := runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error { return s.decode(e) })
			return cehttp.Serve(ctx, listener, decode, receiverOptions...)
		})
		sender, err := cehttp.NewSender(url, senderOptions...)
		if err != nil {
			b.Fatal(err)
		}
		return func() error {
			events := make([]*runtime.Event, batch)
			for i := range events {
				var err error
				if events[i], err = s.encode(); err != nil {
					return err
				}
			}
			return sender.Send(context.Background(), events...)
		}
	}
}

func peerLink(b *testing.B, s subject) func() error {
	url := serve(b, func(ctx context.Context, listener net.Listener) error {
		receiver, err := client.NewHTTP(sdkhttp.WithListener(listener))
		if err != nil {
			return err
		}
		return receiver.StartReceiver(ctx, func(e event.Event) protocol.Result { return jsonStack.decode(s, &e) })
	})
	sender, err := client.NewHTTP(sdkhttp.WithTarget(url), sdkhttp.WithClient(*pooledClient(b)))
	if err != nil {
		b.Fatal(err)
	}
	return func() error {
		e, err := jsonStack.encode(s)
		if err != nil {
			return err
		}
		if result := sender.Send(context.Background(), *e); !protocol.IsACK(result) {
			return result
		}
		return nil
	}
}

// bareLink posts the same headers and body with net/http alone, and neither builds nor decodes an event.
func bareLink(b *testing.B, s subject) func() error {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	b.Cleanup(server.Close)
	e, err := s.encode()
	model, httpClient := newRequest(), pooledClient(b)
	if err := errors.Join(err, cehttp.WriteRequest(model, e)); err != nil {
		b.Fatal(err)
	}
	return func() error {
		request, err := http.NewRequest(http.MethodPost, server.URL, bytes.NewReader(e.Data))
		if err != nil {
			return err
		}
		request.Header = model.Header
		response, err := httpClient.Do(request)
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusNoContent {
			err = fmt.Errorf("status %d", response.StatusCode)
		}
		return errors.Join(err, response.Body.Close())
	}
}
