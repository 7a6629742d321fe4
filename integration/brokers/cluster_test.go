//go:build interop

package brokers

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

func TestInteropNATSCluster(t *testing.T) {
	t.Parallel()
	c := startNATSCluster(t)
	t.Run("dead letters", func(t *testing.T) { testDeadLetters(t, c.newTopic(t)) })
	t.Run("stop with a backlog", func(t *testing.T) { testStopWithBacklog(t, c.newTopic(t)) })
	t.Run("a starting replica answers", func(t *testing.T) { testStartingReplica(t, c.newStream(t)) })
	t.Run("the leader restarts", func(t *testing.T) { scenarioRestart(t, c) })
}

func testStartingReplica(t *testing.T, n *natsStream) {
	send(t, n, newEvents(0, 10, oneKey)...)
	durable, err := n.js.CreateConsumer(t.Context(), n.name, jetstream.ConsumerConfig{Durable: billing, AckWait: ackWait})
	check(t, err)
	eventually(t, "a process that then crashes has taken the first event", func() bool {
		_, err := durable.Next() // For a moment, other nodes know of no one who answers for a new durable.
		return err == nil
	})

	var mended atomic.Bool
	l, js := refuseUnless(&mended), startingReplica{n.js}
	consumer := background(t, func(ctx context.Context) error { return cenats.Consume(ctx, js, l, n.config(billing)) })
	for i, letter := range awaitLetters(t, n, billing, 10) {
		if numberOf(letter.Event) != i {
			t.Errorf("event %s was handled in place of %d", letter.Event.ID, i)
		}
	}
	consumer.stop(t)
	if letters, err := collect(cenats.DeadLetters(t.Context(), js, n.config(billing))); len(letters) != 10 {
		t.Errorf("got %d dead letters with error %v, want 10", len(letters), err)
	}
}

// startingReplica gives the answers of a node that has just restarted, which a
// real one gives for only a moment: a stream's old state, and a blank durable.
type startingReplica struct{ jetstream.JetStream }

func (r startingReplica) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := r.JetStream.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	stream.CachedInfo().State = jetstream.StreamState{}
	return staleStream{stream}, nil
}

type staleStream struct{ jetstream.Stream }

func (s staleStream) Consumer(ctx context.Context, name string) (jetstream.Consumer, error) {
	durable, err := s.Stream.Consumer(ctx, name)
	return &blankDurable{Consumer: durable}, err
}

type blankDurable struct {
	jetstream.Consumer
	asked bool
}

func (d *blankDurable) Info(ctx context.Context) (*jetstream.ConsumerInfo, error) {
	if d.asked {
		return d.Consumer.Info(ctx)
	}
	d.asked = true
	known := d.CachedInfo()
	return &jetstream.ConsumerInfo{Stream: known.Stream, Name: known.Name, Config: known.Config}, nil
}
