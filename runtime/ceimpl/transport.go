package ceimpl

import (
	"context"
	"fmt"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Send encodes every event, and sends them only if all are valid.
func Send[E any](ctx context.Context, s runtime.Sender, events []E, encode func(E) (*runtime.Event, error)) error {
	if len(events) == 0 {
		return nil
	}
	encoded, err := runtime.PrepareSend(events, encode)
	if err != nil {
		return err
	}
	return s.Send(ctx, encoded...)
}

// Receive registers handle for the spec's type and its aliases.
func Receive[E any](
	mux *runtime.Mux,
	spec *Spec,
	decode func(*runtime.Event, ...runtime.DecodeOption) (E, error),
	handle func(context.Context, E) error,
	opts []runtime.DecodeOption,
) {
	if handle == nil {
		panic(fmt.Sprintf("cloudevents: the handler for %q is nil", spec.Type))
	}
	h := runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		typed, err := decode(e, opts...)
		if err != nil {
			return err
		}
		return handle(ctx, typed)
	})
	mux.RegisterSelected(spec.Type, spec.Selector, h)
	for _, alias := range spec.Aliases {
		mux.RegisterSelected(alias, spec.Selector, h)
	}
}
