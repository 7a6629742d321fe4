package jetstream

import (
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestSharedSuite(t *testing.T) {
	t.Parallel()
	tt.RunBroker(t, broker{natstest.Start(t)})
}
