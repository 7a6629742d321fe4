package ceotel_test

import (
	"context"
	"errors"
	"maps"
	"testing"

	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cemem"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceotel"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cetest"
)

type telemetry struct {
	spans   *tracetest.SpanRecorder
	metrics *sdkmetric.ManualReader
	tracer  trace.Tracer
	options []ceotel.Option
}

func newTelemetry() telemetry {
	spans, metrics := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	tracers := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	return telemetry{spans, metrics, tracers.Tracer("test"), []ceotel.Option{
		ceotel.WithTracerProvider(tracers),
		ceotel.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(metrics))),
		ceotel.WithSystem("kafka"),
		ceotel.WithDestination("orders"),
	}}
}

// counts returns a metric's measurements by "event type/error type".
func (tel telemetry) counts(t *testing.T, name string) map[string]int64 {
	t.Helper()
	var collected metricdata.ResourceMetrics
	if err := tel.metrics.Collect(t.Context(), &collected); err != nil {
		t.Fatal(err)
	}
	counts := map[string]int64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				eventType, _ := point.Attributes.Value("cloudevents.event_type")
				errorType, _ := point.Attributes.Value("error.type")
				if m.Name == name {
					counts[eventType.AsString()+"/"+errorType.AsString()] += point.Value
				}
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				if m.Name == name && m.Unit == "s" && point.Bounds[0] == 0.005 {
					counts["all"] += int64(point.Count)
				}
			}
		}
	}
	return counts
}

func event(eventType string) *runtime.Event {
	return &runtime.Event{Attributes: runtime.Attributes{ID: "1", Source: "/test", Type: eventType}}
}

func TestConsumerContinuesTheProducersTrace(t *testing.T) {
	tel, recorder, original := newTelemetry(), &cetest.Recorder{}, event("created")
	if err := ceotel.NewSender(recorder, tel.options...).Send(t.Context(), original); err != nil {
		t.Fatal(err)
	}
	if original.Extensions.Len() != 0 {
		t.Errorf("Send changed the caller's event: %v", original.Extensions)
	}

	var inHandler trace.SpanContext
	handler := ceotel.Middleware(tel.options...)(runtime.HandlerFunc(func(ctx context.Context, _ *runtime.Event) error {
		inHandler = trace.SpanContextFromContext(ctx)
		return nil
	}))
	ctx, server := tel.tracer.Start(t.Context(), "server")
	if err := handler.Handle(ctx, recorder.Events()[0]); err != nil {
		t.Fatal(err)
	}

	send, process := tel.spans.Ended()[0], tel.spans.Ended()[1]
	if send.Name() != "send orders" || send.SpanKind() != trace.SpanKindProducer || process.Name() != "process orders" || process.SpanKind() != trace.SpanKindConsumer {
		t.Errorf("spans are %q (%v) and %q (%v)", send.Name(), send.SpanKind(), process.Name(), process.SpanKind())
	}
	if process.Parent().SpanID() != send.SpanContext().SpanID() || inHandler.TraceID() != send.SpanContext().TraceID() {
		t.Errorf("the handler ran in %v, under %v; want a child of %v", inHandler, process.Parent(), send.SpanContext())
	}
	if links := process.Links(); len(links) != 1 || !links[0].SpanContext.Equal(server.SpanContext()) {
		t.Errorf("links = %v, want the server's span", links)
	}
}

func TestForwardingKeepsTheOriginalTrace(t *testing.T) {
	tel, recorder := newTelemetry(), &cetest.Recorder{}
	sender := ceotel.NewSender(recorder, tel.options...)
	if err := errors.Join(sender.Send(t.Context(), event("created")), sender.Send(t.Context(), recorder.Events()[0])); err != nil {
		t.Fatal(err)
	}
	first, _ := recorder.Events()[0].Extensions.Get("traceparent")
	second, _ := recorder.Events()[1].Extensions.Get("traceparent")
	if first.String() == "" || first != second || len(tel.spans.Ended()[1].Links()) != 1 {
		t.Errorf("traceparent went from %q to %q, with links %v", first, second, tel.spans.Ended()[1].Links())
	}
}

func TestSenderCountsEachEventsOutcome(t *testing.T) {
	tel := newTelemetry()
	partly := runtime.SenderFunc(func(context.Context, ...*runtime.Event) error {
		return &runtime.SendError{Failures: []runtime.SendFailure{{Index: 1, Err: errors.New("full")}}}
	})
	if err := ceotel.NewSender(partly, tel.options...).Send(t.Context(), event("a"), event("b"), event("a")); err == nil {
		t.Fatal("the failure was swallowed")
	}
	want := map[string]int64{"a/": 2, "b/*errors.errorString": 1}
	if got := tel.counts(t, "messaging.client.sent.messages"); !maps.Equal(got, want) {
		t.Errorf("sent = %v, want %v", got, want)
	}
	if got := tel.counts(t, "messaging.client.operation.duration"); got["all"] != 1 {
		t.Errorf("durations = %v, want one", got)
	}
}

func TestSenderDoesNotCountEventsThatWereNeverSent(t *testing.T) {
	tel := newTelemetry()
	queue, err := cemem.NewSender(cemem.NewQueue())
	if err != nil {
		t.Fatal(err)
	}
	sender := ceotel.NewSender(queue, tel.options...)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if sender.Send(t.Context(), event("held back"), event("")) == nil || sender.Send(t.Context(), event("")) == nil ||
		sender.Send(cancelled, event("too late")) == nil || sender.Send(t.Context(), event("sent")) != nil {
		t.Fatal("only the last call should succeed")
	}
	if got, want := tel.counts(t, "messaging.client.sent.messages"), map[string]int64{"sent/": 1}; !maps.Equal(got, want) {
		t.Errorf("sent = %v, want %v", got, want)
	}
}

func TestMiddlewareRecordsPanicsAndUnknownTypes(t *testing.T) {
	tel, mux := newTelemetry(), runtime.NewMux()
	mux.Use(ceotel.Middleware(tel.options...))
	mux.Register("explodes", runtime.HandlerFunc(func(context.Context, *runtime.Event) error { panic("boom") }))
	func() {
		defer func() {
			if got := recover(); got != "boom" {
				t.Errorf("recovered %v, want the handler's own panic", got)
			}
		}()
		_ = mux.Handle(t.Context(), event("explodes"))
	}()
	if err := mux.Handle(t.Context(), event("made.up")); !errors.Is(err, runtime.ErrNoHandler) {
		t.Errorf("Handle = %v", err)
	}

	want := map[string]int64{"explodes/panic": 1, "/*runtime.InvalidEventError": 1}
	if got := tel.counts(t, "messaging.client.consumed.messages"); !maps.Equal(got, want) {
		t.Errorf("consumed = %v, want %v", got, want)
	}
	if got := tel.counts(t, "messaging.process.duration"); got["all"] != 2 {
		t.Errorf("durations = %v, want two", got)
	}
	if status := tel.spans.Ended()[0].Status(); status.Code != codes.Error {
		t.Errorf("status = %v", status)
	}
}
