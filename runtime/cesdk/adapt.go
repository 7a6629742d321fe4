package cesdk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	sdkbinding "github.com/cloudevents/sdk-go/v2/binding"
	"github.com/cloudevents/sdk-go/v2/client"
	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/protocol"
	sdkhttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/answer"
)

// NewSender returns a Sender that sends through an sdk-go client, one event
// after another. An event counts as accepted when the client reports an ACK;
// retries, timeouts and redirects are the client's. After a failure, later
// events with the same partition key are held back.
func NewSender(c client.Client) runtime.Sender {
	return runtime.SenderFunc(func(ctx context.Context, events ...*runtime.Event) error {
		converted, err := runtime.PrepareSend(events, ToSDK)
		if err != nil {
			return err
		}
		outcomes := make([]error, len(events))
		failedKeys := map[string]bool{}
		for i, e := range events {
			key := e.PartitionKey()
			result := runtime.ErrNotSent
			if !failedKeys[key] {
				result = c.Send(withMode(ctx, e), converted[i])
			}
			if !protocol.IsACK(result) {
				if answer.RefusesSender(statusOf(result)) {
					result = fmt.Errorf("%w: %w", runtime.ErrTargetUnusable, result)
				}
				outcomes[i] = result
				failedKeys[key] = key != "" // Events without a key have no order to keep.
			}
		}
		return runtime.SendResult(events, outcomes, canRetry)
	})
}

// withMode asks for structured mode if e needs percent-encoding in binary mode, which sdk-go does not do.
func withMode(ctx context.Context, e *runtime.Event) context.Context {
	if cebinding.HTTP.SuitsBinary(e) {
		return ctx
	}
	return sdkbinding.WithForceStructured(ctx)
}

func canRetry(result error) bool {
	status := statusOf(result)
	return status == 0 || answer.Retryable(status)
}

// statusOf returns the HTTP status in a client's result, or 0.
func statusOf(result error) int {
	if retried, ok := errors.AsType[*sdkhttp.RetriesResult](result); ok {
		result = retried.Result // It has no Unwrap.
	}
	if response, ok := errors.AsType[*sdkhttp.Result](result); ok {
		return response.StatusCode
	}
	return 0
}

// Receiver returns h as the function that an sdk-go client's StartReceiver and
// Cloud Functions take.
//
// When h fails, its error is logged through [slog.Default]. The function then returns an
// sdk-go HTTP result with the status that package cehttp would answer. The result does not
// reveal the error's text. Transports other than HTTP treat it as a NACK, whatever the status.
func Receiver(h runtime.Handler) func(context.Context, event.Event) error {
	return func(ctx context.Context, in event.Event) error {
		var refusal *answer.Refusal
		if e, err := FromSDK(in); err != nil {
			slog.WarnContext(ctx, "event refused", "error", err)
			refusal = answer.Invalid(err)
		} else if refusal = answer.Handle(ctx, slog.Default(), h, e); refusal == nil {
			return nil
		}
		return sdkhttp.NewResult(refusal.Status, "%s", refusal.Detail)
	}
}

// Handler returns a receiver function written for sdk-go as a Handler, such as
// the fallback of a [runtime.Mux]. The status of an HTTP result decides: 2xx accepts
// the event, and 4xx other than 404, 408, 409 and 429 is permanent. Any other result
// accepts the event if it is an ACK.
func Handler[Result error](receive func(context.Context, event.Event) Result) runtime.Handler {
	return runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		converted, err := ToSDK(e)
		if err != nil {
			return runtime.Permanent(err)
		}
		var result error = receive(ctx, converted)
		response, isHTTP := errors.AsType[*sdkhttp.Result](result)
		switch {
		case !isHTTP && protocol.IsACK(result), isHTTP && response.StatusCode/100 == 2:
			return nil
		// If the result wraps a NACK, the function is passing on the failure of its own
		// Send. That status is about the event that it sent, so e is retried.
		case isHTTP && response.StatusCode/100 == 4 && !answer.Retryable(response.StatusCode) && !protocol.IsNACK(result):
			return runtime.Permanent(result)
		default:
			return result
		}
	})
}
