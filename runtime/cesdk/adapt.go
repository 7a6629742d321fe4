package cesdk

import (
	"context"
	"errors"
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
			key, result := e.PartitionKey(), runtime.ErrNotSent
			if !failedKeys[key] {
				result = c.Send(withMode(ctx, e), converted[i])
			}
			if !protocol.IsACK(result) {
				failedKeys[key], outcomes[i] = key != "", result
			}
		}
		return runtime.SendResult(events, outcomes, canRetry)
	})
}

// withMode asks for structured mode where binary would garble e: sdk-go does not percent-code.
func withMode(ctx context.Context, e *runtime.Event) context.Context {
	if cebinding.HTTP.SuitsBinary(e) {
		return ctx
	}
	return sdkbinding.WithForceStructured(ctx)
}

func canRetry(result error) bool {
	if retried, ok := errors.AsType[*sdkhttp.RetriesResult](result); ok {
		result = retried.Result // It has no Unwrap.
	}
	response, ok := errors.AsType[*sdkhttp.Result](result)
	return !ok || answer.Retryable(response.StatusCode)
}

// Receiver returns h as the function that an sdk-go client's StartReceiver and
// Cloud Functions take.
//
// When h fails, its error is logged through [slog.Default], and the result is an
// sdk-go HTTP result with the status that package cehttp would answer, and none
// of the handler's text. To other transports every such result is a NACK.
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
// the fallback of a [runtime.Mux]. An HTTP result goes by its status: 2xx accepts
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
		// With a NACK inside, the status is that of some Send of the function's own.
		case isHTTP && response.StatusCode/100 == 4 && !answer.Retryable(response.StatusCode) && !protocol.IsNACK(result):
			return runtime.Permanent(result)
		default:
			return result
		}
	})
}
