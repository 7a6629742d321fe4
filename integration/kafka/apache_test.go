//go:build interop

package kafka

import (
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestInteropApacheKafka(t *testing.T) {
	t.Parallel()
	b := broker{kafkatest.StartApache(t)}
	t.Run("compaction refuses one event", func(t *testing.T) { testEventWithoutKeyOnCompactedTopic(t, b) })
	runKafkaScenarios(t, b)
	t.Run("shared", func(t *testing.T) { tt.RunBroker(t, b) })
}

func TestInteropChaos(t *testing.T) {
	t.Parallel()
	tt.RunChaos(t, broker{kafkatest.StartApache(t)})
}
