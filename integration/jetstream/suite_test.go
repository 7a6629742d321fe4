package jetstream

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// quiet is the default policy without its log.
var quiet = cedelivery.Policy{Logger: new(tt.Log).Logger()}

func TestSharedSuite(t *testing.T) {
	t.Parallel()
	tt.RunBroker(t, broker{natstest.Start(t)})
}

// runOnTopics gives each test a stream of its own, on one server.
func runOnTopics(t *testing.T, suite tt.Suite[*topic]) {
	t.Parallel()
	s := natstest.Start(t)
	suite.Run(t, "one server", func(t *testing.T) *topic { return newTopic(t, s.URL(), jetstream.StreamConfig{}) })
}

// refuseUntil returns a ledger for which every event fails for good until fixed is set.
func refuseUntil(fixed *atomic.Bool) *tt.Ledger {
	return tt.NewLedger(func(context.Context, *runtime.Event, int) error {
		if fixed.Load() {
			return nil
		}
		return runtime.Permanent(tt.ErrDown)
	})
}

// roundTripLetter has an event fail, be resent and be handled, on a consumer that is new.
func roundTripLetter(t *testing.T, n *topic) {
	t.Helper()
	var fixed atomic.Bool
	l := refuseUntil(&fixed)
	consumer := tt.Start(t, n, billing, l, tt.Quick)
	consumer.AwaitReady(t)
	tt.Send(t, n, tt.NewEvent(0, "one"))
	tt.AwaitLetters(t, consumer.Consumer, 1)
	fixed.Store(true)
	tt.ResendAll(t, consumer.Consumer, 1)
	l.Await(t, 1)
	tt.AwaitBacklog(t, consumer.Consumer, 0)
	consumer.Stop(t)
}
