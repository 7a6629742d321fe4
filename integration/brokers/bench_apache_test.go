//go:build interop

package brokers

import (
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func init() {
	benchKafka = func(t testing.TB) *kafkatest.Server {
		// Without a warm-up, whoever is timed first pays for the JVM's compiler.
		server := kafkatest.StartApache(t)
		topic := newKafkaTopic(t, server, 4)
		for _, e := range tt.NewEvents(0, 60_000, tt.Keys(100)) {
			tt.Send(t, topic, e)
		}
		return server
	}
}

func TestInteropSDKOnApacheKafka(t *testing.T) { testKafkaWithSDK(t, kafkatest.StartApache(t)) }
