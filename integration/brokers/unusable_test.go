package brokers

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestForwardKeepsEventsWhileItsTargetIsUnusable(t *testing.T) {
	t.Parallel()
	closed := newNATSStream(t, natstest.Start(t))
	closed.js.Conn().Close()
	kafka := kafkatest.StartFake(t)
	forbidden := newKafkaTopic(t, kafka, 1)
	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: forbidden.name, Err: kerr.TopicAuthorizationFailed, Count: -1})

	for name, sender := range map[string]runtime.Sender{"a closed connection": closed, "a forbidden topic": forbidden} {
		err := runtime.Forward(sender).Handle(t.Context(), tt.NewEvent(0, "one"))
		if !errors.Is(err, runtime.ErrTargetUnusable) || runtime.IsPermanent(err) {
			t.Errorf("%s: got %v, want a retryable ErrTargetUnusable", name, err)
		}
	}
}
