package cectl

import (
	"context"
	"fmt"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

func orderID(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

// shipped returns an event with a protobuf payload.
func shipped(t testing.TB, n int) *runtime.Event {
	e, err := shopv1.NewOrderShippedEvent(&shopv1.OrderShipped{
		OrderId: orderID(n), CustomerId: fmt.Sprint("c-", n%50), TrackingCode: fmt.Sprint("T", n),
	}).Encode()
	tt.Check(t, err)
	return e
}

// cancelled returns an event with a JSON payload.
func cancelled(t testing.TB, n int) *runtime.Event {
	e, err := shopv1.NewOrderCancelledEvent(&shopv1.OrderCancelled{OrderId: orderID(n), CustomerId: fmt.Sprint("c-", n%50)}).Encode()
	tt.Check(t, err)
	return e
}

// inbox is a handler that keeps its events.
type inbox struct {
	mu       sync.Mutex
	received []*runtime.Event
}

func (in *inbox) Handle(_ context.Context, e *runtime.Event) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.received = append(in.received, e)
	return nil
}

func (in *inbox) events() []*runtime.Event {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.received)
}

func (in *inbox) await(t testing.TB, count int) []*runtime.Event {
	t.Helper()
	tt.Eventually(t, fmt.Sprint(count, " events have arrived"), func() bool { return len(in.events()) >= count })
	if got := len(in.events()); got != count {
		t.Fatalf("got %d events, want %d", got, count)
	}
	return in.events()
}

// startReceiver returns the URL of an HTTP receiver, and its events.
func startReceiver(t testing.TB, opts ...cehttp.HandlerOption) (string, *inbox) {
	in := new(inbox)
	server := httptest.NewServer(cehttp.NewHandler(in, opts...))
	t.Cleanup(server.Close)
	return server.URL, in
}

// listen starts cectl tail on a free port, and returns its URL.
func listen(t testing.TB, scheme string, args ...string) (string, *process) {
	tail := cectl(t, append([]string{"tail", scheme + "://127.0.0.1:0"}, args...)...).awaitNote(".\n")
	var url string
	_, err := fmt.Sscanf(tail.stderr.String(), "Listening on %s", &url)
	tt.Check(t, err)
	return url[:len(url)-len(".")], tail
}
