// Package ceotel adds OpenTelemetry spans and metrics to any transport, by the
// messaging and CloudEvents semantic conventions.
//
// The trace travels in the traceparent and tracestate extensions, in W3C form
// whatever the global propagator is, because CloudEvents defines them that way.
package ceotel

import (
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

const scope = "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceotel"

// Option configures [NewSender], [Middleware] and [ObserveConsumer].
type Option func(*config)

type config struct {
	tracers             trace.TracerProvider
	meters              metric.MeterProvider
	system, destination string
}

func newConfig(system, destination string, opts []Option) config {
	c := config{tracers: otel.GetTracerProvider(), meters: otel.GetMeterProvider(), system: system, destination: destination}
	for _, apply := range opts {
		apply(&c)
	}
	return c
}

func (c config) meter() metric.Meter {
	return c.meters.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
}

// WithTracerProvider replaces the global tracer provider.
func WithTracerProvider(p trace.TracerProvider) Option { return func(c *config) { c.tracers = p } }

// WithMeterProvider replaces the global meter provider.
func WithMeterProvider(p metric.MeterProvider) Option { return func(c *config) { c.meters = p } }

// WithSystem names the messaging system, such as "kafka". The default is "cloudevents".
func WithSystem(system string) Option { return func(c *config) { c.system = system } }

// WithDestination sets messaging.destination.name, such as the topic, and puts it in span names.
func WithDestination(name string) Option { return func(c *config) { c.destination = name } }

// The buckets that the conventions advise. The SDK's own are meant for milliseconds.
var durationBuckets = metric.WithExplicitBucketBoundaries(0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10)

// operation is what the spans and metrics of sending, or of processing, have in common.
type operation struct {
	tracer     trace.Tracer
	meter      metric.Meter
	spanName   string
	attributes []attribute.KeyValue
}

func newOperation(operationType attribute.KeyValue, opts []Option) operation {
	c := newConfig("cloudevents", "", opts)
	name := operationType.Value.AsString()
	op := operation{
		tracer:     c.tracers.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL)),
		meter:      c.meter(),
		spanName:   name,
		attributes: []attribute.KeyValue{operationType, semconv.MessagingOperationName(name), semconv.MessagingSystemNameKey.String(c.system)},
	}
	if c.destination != "" {
		op.spanName += " " + c.destination
		op.attributes = append(op.attributes, semconv.MessagingDestinationName(c.destination))
	}
	return op
}

// labels returns the attributes of a measurement. An empty eventType and a nil err are left out.
func (op operation) labels(eventType string, err error) metric.MeasurementOption {
	labels := slices.Grow(slices.Clip(op.attributes), 2)
	if eventType != "" {
		labels = append(labels, semconv.CloudEventsEventType(eventType))
	}
	if err != nil {
		labels = append(labels, semconv.ErrorType(err))
	}
	return metric.WithAttributes(labels...)
}

// report passes an instrument's error to OpenTelemetry. The instrument then measures nothing, and events still flow.
func report[I any](instrument I, err error) I {
	if err != nil {
		otel.Handle(err)
	}
	return instrument
}

func describe(span trace.Span, e *runtime.Event) {
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(
		semconv.MessagingMessageID(e.ID),
		semconv.CloudEventsEventID(e.ID),
		semconv.CloudEventsEventSource(e.Source),
		semconv.CloudEventsEventType(e.Type),
		semconv.CloudEventsEventSpecVersion(e.SpecVersion),
	)
	if e.Subject != "" {
		span.SetAttributes(semconv.CloudEventsEventSubject(e.Subject))
	}
}

func end(span trace.Span, err error) {
	if err != nil {
		span.SetAttributes(semconv.ErrorType(err))
		span.SetStatus(codes.Error, err.Error())
	}
	span.End()
}

// carrier lets a propagator read and write an event's extensions.
type carrier struct{ extensions *runtime.Extensions }

func (c carrier) Get(name string) string {
	value, _ := c.extensions.Get(name)
	return value.String()
}

func (c carrier) Set(name, value string) { c.extensions.Set(name, ceattr.String(value)) }

func (c carrier) Keys() []string {
	var names []string
	for name := range c.extensions.All() {
		names = append(names, name)
	}
	return names
}
