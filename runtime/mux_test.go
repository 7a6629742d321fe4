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

func TestSelectorsComeBeforeTheTypesHandlerAndTheFallback(t *testing.T) {
	named := func(name string) runtime.Handler {
		return runtime.HandlerFunc(func(context.Context, *runtime.Event) error { return errors.New(name) })
	}
	mux := runtime.NewMux()
	expect := func(subject, want string) {
		t.Helper()
		err := mux.Handle(t.Context(), &runtime.Event{Attributes: runtime.Attributes{Type: "t", Subject: subject}})
		if !strings.HasSuffix(err.Error(), want) {
			t.Errorf("subject %q gave %v, want %s", subject, err, want)
		}
	}
	mux.RegisterSelected("t", runtime.Selector{Attribute: "subject", Equals: "a"}, named("selected"))
	expect("b", `no handler for the event type "t" with subject "b"`)
	mux.Fallback(named("fallback"))
	expect("", "fallback")
	mux.Register("t", named("others"))
	expect("b", "others")
	expect("a", "selected")
}

func TestConflictingSelectorsPanic(t *testing.T) {
	first := runtime.Selector{Attribute: "topic", Equals: "a"}
	for _, second := range []runtime.Selector{first, {Attribute: "table", Equals: "b"}, {Attribute: "topic"}} {
		t.Run(second.String(), func(t *testing.T) {
			mux := runtime.NewMux()
			mux.RegisterSelected("t", first, runtime.NewMux())
			defer func() {
				if message := fmt.Sprint(recover()); !strings.Contains(message, `"t"`) {
					t.Errorf("panic = %s", message)
				}
			}()
			mux.RegisterSelected("t", second, runtime.NewMux())
		})
	}
}
