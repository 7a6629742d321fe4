package brokers

import (
	"context"
	"iter"
	"net"
	"sync"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cemem"
)

// suite is a set of tests, each of which gets a T of its own.
type suite[T any] map[string]func(*testing.T, T)

// run overlaps the tests, which mostly wait, further than t.Parallel would on a small machine.
func (s suite[T]) run(t *testing.T, group string, fresh func(*testing.T) T) {
	t.Run(group, func(t *testing.T) {
		var tests sync.WaitGroup
		slots := make(chan struct{}, 6)
		for name, test := range s {
			slots <- struct{}{}
			tests.Go(func() {
				defer func() { <-slots }()
				t.Run(name, func(t *testing.T) { test(t, fresh(t)) })
			})
		}
		tests.Wait()
	})
}

func TestMemory(t *testing.T) {
	t.Parallel()
	channelSuite.run(t, "channel", func(t *testing.T) channel { return newMemory(t) })
	queueSuite.run(t, "queue", func(t *testing.T) queue { return newMemory(t) })
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	channelSuite.run(t, "channel", func(t *testing.T) channel {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		sender, err := cehttp.NewSender("http://" + listener.Addr().String())
		check(t, err)
		return endpoint{sender, listener}
	})
}

func TestNATS(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	t.Run("sdk-go", func(t *testing.T) { testNATSWithSDK(t, s) })
	testBroker(t, s)
}

func TestKfake(t *testing.T) {
	t.Parallel()
	testKafka(t, startKfake(t))
}

func testKafka(t *testing.T, s *kafkaServer) {
	kafkaSuite.run(t, "kafka", func(*testing.T) *kafkaServer { return s })
	testBroker(t, s)
}

func testBroker(t *testing.T, b broker) {
	fresh := func(t *testing.T) topic { return b.newTopic(t) }
	channelSuite.run(t, "channel", func(t *testing.T) channel { return fresh(t) })
	queueSuite.run(t, "queue", func(t *testing.T) queue { return fresh(t) })
	topicSuite.run(t, "topic", fresh)
	t.Run("scenarios", func(t *testing.T) {
		scenarios.run(t, "consumer", fresh)
		t.Run("broker restarts", func(t *testing.T) { scenarioRestart(t, b) })
	})
}

type endpoint struct {
	*cehttp.Sender
	listener net.Listener
}

func (e endpoint) consume(ctx context.Context, _ string, h runtime.Handler, _ cedelivery.Policy) error {
	return cehttp.Serve(ctx, e.listener, h)
}

type memory struct {
	*cemem.Sender
	queue *cemem.Queue
}

func newMemory(t *testing.T) memory {
	q := cemem.NewQueue()
	sender, err := cemem.NewSender(q)
	check(t, err)
	return memory{sender, q}
}

func (m memory) consume(ctx context.Context, _ string, h runtime.Handler, policy cedelivery.Policy) error {
	return cemem.Consume(ctx, m.queue, h, cemem.ConsumerConfig{Policy: policy})
}

func (m memory) deadLetters(ctx context.Context, _ string) iter.Seq2[cedelivery.DeadLetter, error] {
	return cemem.DeadLetters(ctx, m.queue, cemem.ConsumerConfig{})
}

func (m memory) resend(ctx context.Context, _ string) (int, error) {
	return cemem.Resend(ctx, m.queue, cemem.ConsumerConfig{})
}
