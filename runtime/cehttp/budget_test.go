package cehttp_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

const megabyte = 1 << 20

// gauge is a handler that takes a second, and records the most payload bytes that it held at once.
type gauge struct {
	mu         sync.Mutex
	held, peak int
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held += n
	g.peak = max(g.peak, g.held)
}

func (g *gauge) handle(ctx context.Context, e *runtime.Event) error {
	g.add(len(e.Data))
	defer g.add(-len(e.Data))
	time.Sleep(time.Second)
	return ctx.Err()
}

func blob(size int) *runtime.Event { return withPayload("image/png", make([]byte, size)) }

func TestLargeBodiesWaitForTheBudget(t *testing.T) {
	for name, send := range map[string]func(*testing.T, pipeServer) bool{
		"declared length": func(t *testing.T, s pipeServer) bool { return s.send(t, blob(megabyte)) == nil },
		"gzip":            func(t *testing.T, s pipeServer) bool { return s.send(t, blob(megabyte), cehttp.WithGzip()) == nil },
		"chunked":         func(t *testing.T, s pipeServer) bool { return s.post(t, io.LimitReader(zeros{}, megabyte), -1) == 204 },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, start startFunc) {
				var g gauge
				// The stall timeout is shorter than the wait, which must not count against the client.
				server := start(g.handle, cehttp.WithMaxBodyBytes(megabyte), cehttp.WithMaxBytesInFlight(2*megabyte),
					cehttp.WithStallTimeout(time.Second))
				var clients sync.WaitGroup
				for range 10 {
					clients.Go(func() {
						if !send(t, server) {
							t.Error("a request was not accepted")
						}
					})
					synctest.Wait() // With HTTP/2, the next request then shares the connection.
				}
				clients.Wait()
				if g.peak != 2*megabyte {
					t.Errorf("handlers held %d bytes at once, want the budget of %d", g.peak, 2*megabyte)
				}
			})
		})
	}
}

func TestFullBudgetRefusesLargeBodiesAndServesSmallOnes(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start startFunc) {
		finish := make(chan struct{})
		server := start(func(_ context.Context, e *runtime.Event) error {
			if len(e.Data) > megabyte {
				<-finish
			}
			return nil
		}, cehttp.WithMaxBytesInFlight(megabyte))
		held := make(chan error)
		go func() { held <- server.send(t, blob(2*megabyte)) }() // It is above the budget, but alone.
		synctest.Wait()

		err := server.send(t, blob(megabyte))
		if delay, _ := runtime.RetryDelay(err); statusOf(err) != 503 || delay == 0 {
			t.Errorf("a large event got %v, want 503 with Retry-After", err)
		}
		if err := server.send(t, newEvent("small")); err != nil {
			t.Errorf("a small event got %v", err)
		}
		close(finish)
		if first, second := <-held, server.send(t, blob(megabyte)); first != nil || second != nil {
			t.Errorf("once there was room, got %v and %v", first, second)
		}
	})
}

func TestSmallBodiesHaveABudgetToo(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start startFunc) {
		var g gauge
		server := start(g.handle, cehttp.WithMaxBytesInFlight(10_000))
		results := make(chan error)
		for range 5 {
			go func() { results <- server.send(t, blob(4000)) }()
			synctest.Wait()
		}
		statuses := map[int]int{}
		for range 5 {
			statuses[statusOf(<-results)]++
		}
		if statuses[503] != 3 || g.peak != 8000 {
			t.Errorf("got the statuses %v, and handlers held %d bytes", statuses, g.peak)
		}
	})
}

func TestPayloadsThatCouldExpandWaitForTheBudget(t *testing.T) {
	const size = 300_000
	for name, c := range map[string]struct {
		e      *runtime.Event
		atOnce int
	}{
		"JSON of many values": {withPayload("application/json", []byte("["+strings.Repeat("{},", size/3-1)+"0]")), 1},
		"protobuf":            {withPayload("application/protobuf", make([]byte, size)), 1},
		"no content type":     {withPayload("", make([]byte, size)), 1},
		"JSON of one value":   {withPayload("application/json", []byte(strings.Repeat("1", size))), 5},
		"an image":            {blob(size), 5},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, start startFunc) {
				var g gauge
				server := start(g.handle, cehttp.WithMaxBytesInFlight(2*megabyte))
				var clients sync.WaitGroup
				for range 5 {
					clients.Go(func() {
						if err := server.send(t, c.e); err != nil {
							t.Error(err)
						}
					})
					synctest.Wait()
				}
				clients.Wait()
				if g.peak != c.atOnce*size {
					t.Errorf("handlers held %d bytes at once, want %d payloads of %d", g.peak, c.atOnce, size)
				}
			})
		})
	}
}

func TestExtensionsOfABatchCountAtTheirSizeInMemory(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start startFunc) {
		crowded := newEvent("i")
		for i := range 1000 {
			crowded.Extensions.Set(fmt.Sprintf("%03d", i), ceattr.Integer(1))
		}
		var g gauge
		server := start(g.handle, cehttp.WithMaxBytesInFlight(2*megabyte))
		sender := newSender(t, "http://127.0.0.1", cehttp.WithClient(server.client), cehttp.WithRetry(1, 0), cehttp.WithBatch(100))
		events := slices.Repeat([]*runtime.Event{crowded}, 20) // About 160 kB.
		first := make(chan error)
		go func() { first <- sender.Send(t.Context(), events...) }()
		synctest.Wait()
		if second := sender.Send(t.Context(), events...); statusOf(second) != 503 {
			t.Errorf("the second batch got %v", second)
		}
		if err := <-first; err != nil {
			t.Errorf("the first batch got %v", err)
		}
	})
}

func TestSlowClientHoldsOnlyWhatItHasSent(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start startFunc) {
		server := start(acceptAll, cehttp.WithMaxBytesInFlight(4*megabyte))
		slow := make(chan int)
		go func() { slow <- server.post(t, io.LimitReader(slowZeros{}, 4*megabyte), 4*megabyte) }()
		time.Sleep(3 * time.Second) // Its body now counts as large.
		if err := server.send(t, blob(2*megabyte)); err != nil {
			t.Errorf("beside the slow client, got %v", err)
		}
		if status := <-slow; status != 204 {
			t.Errorf("the slow client got %d", status)
		}
	})
}

func TestRefusedRequestsGiveBackTheirShare(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start startFunc) {
		server := start(acceptAll, cehttp.WithMaxBodyBytes(megabyte), cehttp.WithMaxBytesInFlight(megabyte))
		if err := server.send(t, blob(2*megabyte), cehttp.WithGzip()); statusOf(err) != 413 {
			t.Errorf("a gzip bomb got %v", err)
		}
		if status := server.post(t, io.LimitReader(zeros{}, megabyte/2), megabyte); status == 204 {
			t.Error("half a body was accepted")
		}
		if err := server.send(t, blob(megabyte)); err != nil {
			t.Errorf("afterwards, got %v", err)
		}
	})
}
