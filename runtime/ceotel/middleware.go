package ceotel

import (
	"context"
	"errors"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/semconv/v1.45.0/messagingconv"
	"go.opentelemetry.io/otel/trace"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

type panicked struct{}

func (panicked) Error() string     { return "the handler panicked" }
func (panicked) ErrorType() string { return "panic" }

// Middleware gives each attempt to handle an event a consumer span, and records
// messaging.client.consumed.messages and messaging.process.duration.
//
// The span is a child of the event's traceparent. It links to any span that the
// context already has, such as an HTTP server's.
func Middleware(opts ...Option) runtime.Middleware {
	op := newOperation(semconv.MessagingOperationTypeProcess, opts)
	consumed := report(messagingconv.NewClientConsumedMessages(op.meter)).Inst()
	duration := report(messagingconv.NewProcessDuration(op.meter, durationBuckets)).Inst()
	return func(next runtime.Handler) runtime.Handler {
		return runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
			start := time.Now()
			ctx, span := op.startConsumerSpan(ctx, e)
			var err error = panicked{} // Until the handler returns.
			defer func() {
				end(span, err)
				eventType := e.Type
				if errors.Is(err, runtime.ErrNoHandler) {
					eventType = "" // Any sender can make up types, and each would be a new time series.
				}
				labels := op.labels(eventType, err)
				consumed.Add(ctx, 1, labels)
				duration.Record(ctx, time.Since(start).Seconds(), labels)
			}()
			err = next.Handle(ctx, e)
			return err
		})
	}
}

func (op operation) startConsumerSpan(ctx context.Context, e *runtime.Event) (context.Context, trace.Span) {
	options := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(op.attributes...)}
	if origin := originOf(e); origin.IsValid() {
		if ambient := trace.LinkFromContext(ctx); ambient.SpanContext.IsValid() {
			options = append(options, trace.WithLinks(ambient))
		}
		ctx = trace.ContextWithRemoteSpanContext(ctx, origin)
	}
	ctx, span := op.tracer.Start(ctx, op.spanName, options...)
	describe(span, e)
	return ctx, span
}
