//go:build interop

package jetstream

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

// cluster is three nodes as a [tt.Broker], whose streams have a replica on each.
type cluster struct {
	natstest.Cluster
	newest  *topic
	stopped *natstest.Server
	stops   int
}

func (c *cluster) NewTopic(t *testing.T) tt.Topic { return c.newTopic(t) }

func (c *cluster) newTopic(t *testing.T) *topic {
	c.newest = newTopic(t, c.URL(), jetstream.StreamConfig{Replicas: len(c.Cluster)})
	return c.newest
}

// Stop takes turns between the nodes that lead the durable, the stream and the lease's stream.
func (c *cluster) Stop(t *testing.T) {
	n := c.newest
	tt.Eventually(t, "there is a leader to stop", func() bool {
		var group *jetstream.ClusterInfo
		if name := []string{"", n.name, n.name + "_CONSUMERSTATE"}[c.stops%3]; name == "" {
			if durable, err := n.js.Consumer(context.Background(), n.name, billing); err == nil {
				group = durable.CachedInfo().Cluster
			}
		} else if stream, err := n.js.Stream(context.Background(), name); err == nil {
			group = stream.CachedInfo().Cluster
		}
		if group == nil || group.Leader == "" {
			return false
		}
		c.stopped = c.Cluster[group.Leader]
		return true
	})
	c.stops++
	c.stopped.Stop()
}

func (c *cluster) Start(t *testing.T) { c.stopped.Start(t) }

func TestInteropChaos(t *testing.T) {
	t.Parallel()
	tt.RunChaos(t, broker{natstest.Start(t)})
}

func TestInteropClusterChaos(t *testing.T) {
	t.Parallel()
	tt.RunChaos(t, &cluster{Cluster: natstest.StartCluster(t)})
}

func TestInteropCluster(t *testing.T) {
	t.Parallel()
	c := &cluster{Cluster: natstest.StartCluster(t)}
	for name, test := range map[string]func(*testing.T, *topic){
		"dead letters":               roundTripLetter,
		"one event twice in a call":  testSameEventTwice,
		"processes stand by":         testStandby,
		"a starting replica answers": testStartingReplica,
		"tail":                       testTailFromStart,
	} {
		t.Run(name, func(t *testing.T) { test(t, c.newTopic(t)) })
	}
}

func testSameEventTwice(t *testing.T, n *topic) {
	events := slices.Concat(tt.NewEvents(0, 50, tt.NoKey), tt.NewEvents(0, 50, tt.NoKey))
	slices.SortStableFunc(events, func(a, b *runtime.Event) int { return tt.NumberOf(a) - tt.NumberOf(b) })
	tt.Send(t, n, events...)
	n.wantStored(t, 50)
}

func testStartingReplica(t *testing.T, n *topic) {
	tt.Send(t, n, tt.NewEvents(0, 10, tt.OneKey)...)
	durable := n.createDurable(t, jetstream.ConsumerConfig{Durable: billing, AckWait: shortAckWait})
	replica := &startingReplica{JetStream: n.js}
	consumer, err := cenats.NewConsumer(replica, cenats.ConsumerConfig{Stream: n.name, Durable: billing, Policy: quiet})
	tt.Check(t, err)

	replica.lagging.Store(true)
	if status, err := consumer.Status(t.Context()); err != nil || status.Backlog == 0 {
		t.Errorf("got the status %+v with error %v, want a backlog", status, err)
	}
	replica.lagging.Store(false)

	tt.Eventually(t, "a process that then crashes has taken the first event", func() bool {
		_, err := durable.Next() // For a moment, other nodes know of no one who answers for a new durable.
		return err == nil
	})
	replica.blankAnswers.Store(4)
	l := tt.NewLedger(nil)
	tt.Run(t, consumer, l)
	l.Await(t, 10)
	l.WantInOrder(t)
}

// startingReplica gives the answers about the durable that a node which has just
// restarted gives for only a moment.
type startingReplica struct {
	jetstream.JetStream
	// blankAnswers is how many more answers have no state and name no leader.
	blankAnswers atomic.Int64
	// lagging has the node lead the durable while its replica of the stream is behind.
	lagging atomic.Bool
}

func (r *startingReplica) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := r.JetStream.Stream(ctx, name)
	return startingStream{stream, r}, err
}

type startingStream struct {
	jetstream.Stream
	replica *startingReplica
}

func (s startingStream) Consumer(ctx context.Context, name string) (jetstream.Consumer, error) {
	durable, err := s.Stream.Consumer(ctx, name)
	if err != nil || name != billing {
		return durable, err
	}
	info := durable.CachedInfo()
	if s.replica.blankAnswers.Add(-1) >= 0 {
		*info = jetstream.ConsumerInfo{Stream: info.Stream, Name: info.Name, Config: info.Config}
	} else if s.replica.lagging.Load() {
		info.NumPending = 0
	}
	return durable, nil
}
