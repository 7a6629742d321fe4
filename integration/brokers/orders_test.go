package brokers

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
)

func TestOrdersExampleRunsOnEachBroker(t *testing.T) {
	t.Parallel()
	for transport, address := range map[string]string{
		"nats":  natstest.Start(t).URL(),
		"kafka": kafkatest.StartFake(t).Address,
	} {
		output, err := exec.CommandContext(t.Context(), "go", "-C", "../..", "run", "./examples/orders", "-transport", transport, "-address", address).CombinedOutput()
		if err != nil || strings.Count(string(output), "billing: received") != 4 {
			t.Errorf("%s: %v\n%s", transport, err, output)
		}
	}
}
