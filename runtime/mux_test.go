package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

func TestMuxRunsMiddlewareInOrderAroundEveryRoute(t *testing.T) {
	var calls []string
	record := func(name string) runtime.Handler {
		return runtime.HandlerFunc(func(context.Context, *runtime.Event) error {
			calls = append(calls, name)
			return nil
		})
	}
	before := func(name string) runtime.Middleware {
		return func(next runtime.Handler) runtime.Handler {
			return runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
				calls = append(calls, name)
				return next.Handle(ctx, e)
			})
		}
	}
	mux := runtime.NewMux()
	mux.Use(before("first"))
	mux.Register("known", record("handler"))
	mux.Use(before("second"))
	mux.Fallback(record("fallback"))
	for _, eventType := range []string{"known", "unknown"} {
		if err := mux.Handle(t.Context(), &runtime.Event{Attributes: runtime.Attributes{Type: eventType}}); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"first", "second", "handler", "first", "second", "fallback"}; !slices.Equal(calls, want) {
		t.Errorf("calls = %v, want %v", calls, want)
	}
}

func TestUnknownTypeFailsForGoodUnlessIgnored(t *testing.T) {
	mux, e := runtime.NewMux(), &runtime.Event{Attributes: minimalAttributes()}
	if err := mux.Handle(t.Context(), e); !errors.Is(err, runtime.ErrNoHandler) || runtime.ShouldRetry(e, err) {
		t.Errorf("Handle = %v", err)
	}
	mux.IgnoreUnknown()
	if err := mux.Handle(t.Context(), e); err != nil {
		t.Errorf("Handle = %v", err)
	}
}

func TestSecondHandlerForATypePanics(t *testing.T) {
	mux := runtime.NewMux()
	mux.Register("twice", runtime.NewMux())
	defer func() {
		if message := fmt.Sprint(recover()); !strings.Contains(message, `"twice"`) {
			t.Errorf("panic = %s", message)
		}
	}()
	mux.Register("twice", runtime.NewMux())
}
