package transporttest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// NewEvent returns the event with the given number, which is its id.
func NewEvent(number int, key string) *runtime.Event {
	e := &runtime.Event{
		Attributes: runtime.Attributes{
			ID: strconv.Itoa(number), Source: "/shop", Type: "com.example.order.created", DataContentType: "application/json",
		},
		Data: fmt.Appendf(nil, `{"number":%d}`, number),
	}
	runtime.WithPartitionKey(key)(&e.Attributes)
	return e
}

// NumberOf returns the number of an event from [NewEvent].
func NumberOf(e *runtime.Event) int {
	number, _ := strconv.Atoi(e.ID)
	return number
}

// KeyFunc gives each event number its partition key.
type KeyFunc func(number int) string

// NoKey is a [KeyFunc] for events without order.
func NoKey(int) string { return "" }

// OneKey is a [KeyFunc] that gives all events the key "one".
func OneKey(int) string { return "one" }

// Keys returns a [KeyFunc] that goes round n keys.
func Keys(n int) KeyFunc {
	return func(number int) string { return fmt.Sprint("key", number%n) }
}

// NewEvents returns the events with the numbers from up to, but not including, to.
func NewEvents(from, to int, key KeyFunc) (events []*runtime.Event) {
	for number := from; number < to; number++ {
		events = append(events, NewEvent(number, key(number)))
	}
	return events
}

// Noise returns bytes that do not compress.
func Noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

// Send sends events in one call, which has to succeed.
func Send(t testing.TB, s runtime.Sender, events ...*runtime.Event) {
	t.Helper()
	Check(t, s.Send(t.Context(), events...))
}

// Fill sends events of 1 KB as a careful user would: it sends those that failed
// again, until each is accepted. It can run beside the test.
func Fill(t testing.TB, s runtime.Sender, from, to int, key KeyFunc) {
	const perCall = 500
	for ; from < to; from += perCall {
		events := NewEvents(from, min(from+perCall, to), key)
		for _, e := range events {
			e.DataContentType, e.Data = "application/octet-stream", Noise(NumberOf(e), 1024)
		}
		for t.Context().Err() == nil {
			err := s.Send(t.Context(), events...)
			if err == nil {
				break
			}
			failed, ok := errors.AsType[*runtime.SendError](err)
			if !ok || !failed.Retryable() {
				t.Error(err)
				return
			}
			events = nil
			for _, failure := range failed.Failures {
				events = append(events, failure.Event)
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
}
