package kafka

import (
	"maps"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestSharedScenarios(t *testing.T) {
	t.Parallel()
	tt.RunBroker(t, broker{kafkatest.StartFake(t)})
}

func TestKafkaScenarios(t *testing.T) {
	t.Parallel()
	runKafkaScenarios(t, broker{kafkatest.StartFake(t)})
}

// runKafkaScenarios runs the tests that hold for Kafka alone, on kfake and on Apache Kafka.
func runKafkaScenarios(t *testing.T, b broker) {
	all := tt.Suite[broker]{}
	for _, suite := range []tt.Suite[broker]{groupSuite, progressSuite, letterSuite, topicSuite, sendSuite, tailSuite, fixtureSuite} {
		maps.Copy(all, suite)
	}
	all.Run(t, "kafka", func(*testing.T) broker { return b })
}
