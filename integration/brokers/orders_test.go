package brokers

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestOrdersExampleRunsOnEachBroker(t *testing.T) {
	t.Parallel()
	for transport, address := range map[string]string{
		"nats":  fmt.Sprint("127.0.0.1:", startNATS(t).options.Port),
		"kafka": startKfake(t).address,
	} {
		output, err := exec.CommandContext(t.Context(), "go", "-C", "../..", "run", "./examples/orders", "-transport", transport, "-address", address).CombinedOutput()
		if err != nil || strings.Count(string(output), "billing: received") != 4 {
			t.Errorf("%s: %v\n%s", transport, err, output)
		}
	}
}
