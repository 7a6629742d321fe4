package delivery_test

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// hanging is a message whose dead-letter destination does not answer.
type hanging struct{}

func (hanging) Settle() {}
func (hanging) Bury(ctx context.Context, _ cedelivery.DeadLetter) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestIntakeIsBounded(t *testing.T) {
	block := func(ctx context.Context, _ *runtime.Event) error { <-ctx.Done(); return ctx.Err() }
	fail := func(context.Context, *runtime.Event) error { return errors.New("down") }
	refuse := func(context.Context, *runtime.Event) error { return runtime.Permanent(errors.New("poison")) }
	for name, c := range map[string]struct {
		handler    runtime.HandlerFunc
		key        string
		size, want int
	}{
		"busy workers":         {block, "", 1, 96},
		"one slow key":         {block, "key", 1, 10_000},
		"one failing key":      {fail, "key", 1, 10_000},
		"large events":         {fail, "", 1 << 20, 64},
		"hanging dead letters": {refuse, "", 1, 10_000},
	} {
		synctest.Test(t, func(t *testing.T) {
			policy, _ := delivery.Resolve(cedelivery.Policy{Logger: slog.New(slog.DiscardHandler)})
			loop := delivery.Start(t.Context(), c.handler, policy)
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			taken := 0
			for room, ok := loop.Room(ctx); ok; room, ok = loop.Room(ctx) {
				for added := (delivery.Load{}); !added.Reaches(room); added.Add(c.size) {
					loop.Add(&delivery.Task{Message: hanging{}, Event: &runtime.Event{}, Key: c.key, Size: c.size})
					taken++
				}
				synctest.Wait()
			}
			if _ = loop.Stop(); taken != c.want {
				t.Errorf("%s: took %d events, want %d", name, taken, c.want)
			}
		})
	}
}

func FuzzLetterHeaders(f *testing.F) {
	f.Add("Nats-Msg-Id", "1", "line\r\nbreak \xff", 3)
	f.Add("Dead-Letter-Original-Dead-Letter-Cause", "", "", 0)
	f.Fuzz(func(t *testing.T, name, value, cause string, attempts int) {
		letter := cedelivery.DeadLetter{
			Headers: []cedelivery.Header{{Name: name, Value: value}},
			Cause:   cause, Attempts: attempts, Time: time.Unix(1e9, 1).UTC(), Origin: "orders@1",
		}
		delivery.ParseLetter(letter.Headers) // Any header at all is readable.
		stored := delivery.LetterHeaders(letter)
		if strings.HasPrefix(stored[0].Name, "Nats-") || strings.ContainsAny(stored[1].Value, "\r\n\x00") {
			t.Errorf("%q is not safe to store", stored)
		}
		if got := delivery.ParseLetter(stored); !reflect.DeepEqual(got, letter) {
			t.Errorf("got %+v, want %+v", got, letter)
		}
	})
}
