package ceotel_test

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cemem"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceotel"
)

// consumerValues returns the consumer's metrics by the ends of their names.
func (tel telemetry) consumerValues(t *testing.T) map[string]float64 {
	var collected metricdata.ResourceMetrics
	tt.Check(t, tel.metrics.Collect(t.Context(), &collected))
	values := map[string]float64{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			name := strings.TrimPrefix(m.Name, "cloudevents.consumer.")
			switch data := m.Data.(type) {
			case metricdata.Gauge[int64]:
				values[name] = float64(data.DataPoints[0].Value)
			case metricdata.Sum[int64]:
				values[name] = float64(data.DataPoints[0].Value)
			case metricdata.Gauge[float64]:
				values[name] = data.DataPoints[0].Value
			}
		}
	}
	return values
}

func TestObserveConsumer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tel, queue := newTelemetry(), cemem.NewQueue()
		sender, err := cemem.NewSender(queue)
		tt.Check(t, err)
		consumer, err := cemem.NewConsumer(queue, cemem.ConsumerConfig{Policy: cedelivery.Policy{Logger: slog.New(slog.DiscardHandler)}})
		tt.Check(t, err)
		stop, err := ceotel.ObserveConsumer(consumer, tel.options...)
		tt.Check(t, err)

		tt.Send(t, sender, tt.NewEvents(0, 22, tt.NoKey)...)
		tt.Run(t, consumer, runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
			if tt.NumberOf(e) < 2 {
				return runtime.Permanent(tt.ErrDown)
			}
			return runtime.RetryAfter(tt.ErrDown, time.Hour)
		}))
		time.Sleep(time.Minute)
		want := map[string]float64{"backlog": 20, "backlog.age": 60, "dead_letters": 2, "dead_lettered": 2, "retries": 20, "outage": 1, "ready": 1}
		if got := tel.consumerValues(t); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		tt.Check(t, stop())
		if got := tel.consumerValues(t); len(got) > 0 {
			t.Errorf("got %v after stop", got)
		}
	})
}
