package ceotel

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// statusTimeout keeps a broker that does not answer from holding up other metrics.
const statusTimeout = 2 * time.Second

// ObserveConsumer reports the state of a consumer each time metrics are
// collected, until stop is called. The consumer need not be running.
//
// These come from the broker, and are left out while it does not answer:
//
//	cloudevents.consumer.backlog       events that are not acknowledged
//	cloudevents.consumer.backlog.age   seconds that the oldest of them has waited
//	cloudevents.consumer.dead_letters  stored dead letters
//
// These are about this process:
//
//	cloudevents.consumer.retries        failed calls that were followed by a retry
//	cloudevents.consumer.dead_lettered  dead letters that it has stored
//	cloudevents.consumer.outage         1 during an outage, and otherwise 0
//	cloudevents.consumer.ready          1 while Ready returns nil, and otherwise 0
func ObserveConsumer(consumer *cedelivery.Consumer, opts ...Option) (stop func() error, err error) {
	name := consumer.Describe()
	c := newConfig(name.System, name.Topic, opts)
	labels := metric.WithAttributes(
		semconv.MessagingSystemNameKey.String(c.system),
		semconv.MessagingDestinationName(c.destination),
		semconv.MessagingConsumerGroupName(name.Consumer),
	)

	const prefix = "cloudevents.consumer."
	meter := c.meter()
	gauge := func(name, unit, description string) metric.Int64ObservableGauge {
		return report(meter.Int64ObservableGauge(prefix+name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	counter := func(name, unit, description string) metric.Int64ObservableCounter {
		return report(meter.Int64ObservableCounter(prefix+name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	var (
		backlog      = gauge("backlog", "{message}", "Events that are not acknowledged.")
		deadLetters  = gauge("dead_letters", "{message}", "Stored dead letters.")
		outage       = gauge("outage", "", "1 while every handler call fails.")
		ready        = gauge("ready", "", "1 while the consumer is connected and working, or standing by.")
		retries      = counter("retries", "{call}", "Failed handler calls that were followed by a retry.")
		deadLettered = counter("dead_lettered", "{message}", "Dead letters that this process has stored.")
		age          = report(meter.Float64ObservableGauge(prefix+"backlog.age",
			metric.WithUnit("s"), metric.WithDescription("How long the oldest unacknowledged event has waited.")))
	)

	observe := func(ctx context.Context, o metric.Observer) error {
		stats := consumer.Stats()
		o.ObserveInt64(retries, stats.Retries, labels)
		o.ObserveInt64(deadLettered, stats.DeadLettered, labels)
		o.ObserveInt64(outage, oneIf(stats.Outage), labels)
		o.ObserveInt64(ready, oneIf(consumer.Ready() == nil), labels)

		ctx, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		status, err := consumer.Status(ctx)
		if err != nil {
			// Returning it would stop the export of all other metrics, just when they are needed.
			otel.Handle(err)
			return nil
		}
		o.ObserveInt64(backlog, status.Backlog, labels)
		o.ObserveInt64(deadLetters, status.DeadLetters, labels)
		o.ObserveFloat64(age, status.Age().Seconds(), labels)
		return nil
	}
	registration, err := meter.RegisterCallback(observe, backlog, deadLetters, outage, ready, retries, deadLettered, age)
	if err != nil {
		return nil, fmt.Errorf("ceotel: %w", err)
	}
	return registration.Unregister, nil
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
