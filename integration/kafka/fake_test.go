package kafka

import (
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestSharedScenarios(t *testing.T) {
	t.Parallel()
	tt.RunBroker(t, broker{kafkatest.StartFake(t)})
}
