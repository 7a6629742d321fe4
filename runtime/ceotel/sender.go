package ceotel

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/semconv/v1.45.0/messagingconv"
	"go.opentelemetry.io/otel/trace"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

type sender struct {
	operation
	next     runtime.Sender
	sent     metric.Int64Counter
	duration metric.Float64Histogram
}

// NewSender wraps next with a producer span for each call, and the metrics
// messaging.client.sent.messages and messaging.client.operation.duration.
//
// Each event is sent with the span as its traceparent. One that has a
// traceparent already keeps it, and the span links to it.
func NewSender(next runtime.Sender, opts ...Option) runtime.Sender {
	op := newOperation(semconv.MessagingOperationTypeSend, opts)
	return &sender{
		operation: op,
		next:      next,
		sent:      report(messagingconv.NewClientSentMessages(op.meter)).Inst(),
		duration:  report(messagingconv.NewClientOperationDuration(op.meter, durationBuckets)).Inst(),
	}
}

func (s *sender) Send(ctx context.Context, events ...*runtime.Event) error {
	if len(events) == 0 || slices.Contains(events, nil) {
		return s.next.Send(ctx, events...)
	}
	start := time.Now()
	ctx, span := s.tracer.Start(ctx, s.spanName, trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(s.attributes...))
	if len(events) == 1 {
		describe(span, events[0])
	} else {
		span.SetAttributes(semconv.MessagingBatchMessageCount(len(events)))
	}
	traced := make([]*runtime.Event, len(events))
	for i, e := range events {
		traced[i] = withTrace(ctx, span, e)
	}
	tooLate := ctx.Err() != nil
	err := s.next.Send(ctx, traced...)
	end(span, err)
	s.duration.Record(ctx, time.Since(start).Seconds(), s.labels("", err))
	if err == nil || !tooLate {
		s.count(ctx, events, err)
	}
	return err
}

func withTrace(ctx context.Context, span trace.Span, e *runtime.Event) *runtime.Event {
	if origin := originOf(e); origin.IsValid() {
		span.AddLink(trace.Link{SpanContext: origin})
		return e
	}
	traced := *e // Send may not change the caller's event.
	propagation.TraceContext{}.Inject(ctx, carrier{&traced.Extensions})
	return &traced
}

// originOf returns the span in which e was first sent. It is invalid if e has none.
func originOf(e *runtime.Event) trace.SpanContext {
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier{&e.Extensions}))
}

// count counts the events that the sender tried to deliver, each with its
// outcome. The conventions forbid counting those that were never sent.
func (s *sender) count(ctx context.Context, events []*runtime.Event, err error) {
	if !s.sent.Enabled(ctx) {
		return
	}
	failures := map[int]runtime.SendFailure{}
	if partial, ok := errors.AsType[*runtime.SendError](err); ok {
		for _, failure := range partial.Failures {
			failures[failure.Index] = failure
		}
		err = nil
	}
	for i, e := range events {
		failure, failed := failures[i]
		switch {
		case !failed:
			s.sent.Add(ctx, 1, s.labels(e.Type, err))
		case !failure.Unsent && !errors.Is(failure.Err, runtime.ErrNotSent):
			s.sent.Add(ctx, 1, s.labels(e.Type, failure.Err))
		}
	}
}
