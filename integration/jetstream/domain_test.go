package jetstream

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/testport"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestDomains(t *testing.T) {
	t.Parallel()
	for _, hubDomain := range []string{"hub", ""} {
		t.Run("letters stay in the leaf of a hub in the domain "+strconv.Quote(hubDomain), func(t *testing.T) {
			hub, leaf := startHubAndLeaf(t, hubDomain)
			testLettersStayInDomain(t, hub, leaf)
		})
	}
	t.Run("dead-letter streams of an earlier release", func(t *testing.T) {
		hub, leaf := startHubAndLeaf(t, "hub")
		for _, n := range []*topic{hub, leaf} {
			_, err := n.js.CreateStream(t.Context(), jetstream.StreamConfig{
				Name: "ORDERS_DEADLETTERS", Subjects: []string{"_DEADLETTER.ORDERS.>"}, Discard: jetstream.DiscardNew,
			})
			tt.Check(t, err)
		}
		testLettersStayInDomain(t, hub, leaf)
	})
	t.Run("durables that share acknowledgements are reported", func(t *testing.T) {
		hub, leaf := startHubAndLeaf(t, "hub")
		hub.createDurable(t, jetstream.ConsumerConfig{Durable: billing})
		tt.Eventually(t, "a consumer that starts says so", func() bool {
			var log tt.Log
			consumer := tt.Start(t, leaf, billing, tt.NewLedger(nil), cedelivery.Policy{Logger: log.Logger()})
			time.Sleep(200 * time.Millisecond)
			consumer.Stop(t)
			return log.Count("another JetStream domain") > 0
		})
	})
	t.Run("a client of the hub reads the leaf's stream", func(t *testing.T) {
		hub, leaf := startHubAndLeaf(t, "hub")
		leaf.apiPrefix = "$JS.leaf.API"
		roundTripLetter(t, leaf.at(hub.url))
	})
}

// startHubAndLeaf returns two streams that are both named ORDERS.
func startHubAndLeaf(t *testing.T, hubDomain string) (hub, leaf *topic) {
	port := testport.Free(t)
	hubServer := natstest.StartWith(t, fmt.Sprintf(`
		server_name: hub, jetstream {domain: %q}, leafnodes {listen: "127.0.0.1:%d"}`, hubDomain, port))
	leafServer := natstest.StartWith(t, fmt.Sprintf(`
		server_name: leaf, jetstream {domain: leaf}, leafnodes {remotes: [{url: "nats://127.0.0.1:%d"}]}`, port))
	tt.Eventually(t, "the leaf is connected", func() bool { return hubServer.Leafnodes()+leafServer.Leafnodes() == 2 })
	hub = newTopic(t, hubServer.URL(), jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"hub.>"}})
	leaf = newTopic(t, leafServer.URL(), jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"leaf.>"}})
	return hub, leaf
}

func testLettersStayInDomain(t *testing.T, hub, leaf *topic) {
	onHub := tt.NewLedger(nil)
	consumer := tt.Start(t, hub, billing, onHub, tt.Quick)
	consumer.AwaitReady(t)
	roundTripLetter(t, leaf)

	tt.Send(t, hub, tt.NewEvent(1, ""))
	onHub.Await(t, 1)
	consumer.Stop(t)
	if stored := hub.stream(t, "ORDERS_DEADLETTERS").CachedInfo().State.LastSeq; stored > 0 || onHub.Calls(0) > 0 {
		t.Errorf("the hub stored %d of the leaf's letters, and handled its event %d times", stored, onHub.Calls(0))
	}
}
