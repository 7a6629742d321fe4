// Package transporttest checks that a [cedelivery.Transport] keeps the promises
// that every transport makes. Like that interface, it may still change.
//
// Implement [Broker] for a real server, call [ChildMain] from TestMain, and call
// [RunBroker] and [RunChaos] from tests. The flags -transporttest.events and
// -transporttest.outage make the runs larger, and -transporttest.log shows the
// consumers' logs.
package transporttest

import (
	"context"
	"flag"
	"sync"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

var (
	eventCount = flag.Int("transporttest.events", 1500, "the number of events in each fault scenario")
	outageTime = flag.Duration("transporttest.outage", 0, "run the outage scenarios for this long with the default policy")
	showLog    = flag.Bool("transporttest.log", false, "show the consumers' logs")
)

// Billing is the name of the consumer in most scenarios.
const Billing = "billing"

// Config is what a scenario asks of a consumer.
type Config struct {
	// Name is the group or durable.
	Name       string
	StartAtEnd bool
	Policy     cedelivery.Policy
}

// Channel is any way from a sender to a handler, HTTP included.
type Channel interface {
	runtime.Sender
	// Receive passes events to h until ctx ends.
	Receive(ctx context.Context, h runtime.Handler) error
}

// Queue is a place that stores events and dead letters. It starts empty.
type Queue interface {
	runtime.Sender
	// NewConsumer may be called many times, also for one name. Each consumer stands
	// for a process of its own.
	NewConsumer(cfg Config) (*cedelivery.Consumer, error)
}

// Topic is a [Queue] on a broker, which outlasts its consumers and can have several.
type Topic interface {
	Queue
	// Address tells the function given to [ChildMain] where the topic is.
	Address() string
	// RefuseDeadLetters makes storing a dead letter of that consumer fail, until
	// allow is called. The consumer is running.
	RefuseDeadLetters(t *testing.T, consumer string) (allow func())
}

// RawTopic is a [Topic] whose broker also takes messages that are no events, and
// refuses those of 2 MiB. Further scenarios run on a topic that is one.
type RawTopic interface {
	Topic
	// SendRaw stores a message as it is.
	SendRaw(t *testing.T, headers []cedelivery.Header, body []byte)
	// LargestBody is about the most that the broker takes in one message.
	LargestBody() int
}

// Broker is a running server.
type Broker interface {
	// NewTopic may be called concurrently.
	NewTopic(t *testing.T) Topic
	// Stop ends the server, and Start brings it back on the same address with its
	// data. For [RunChaos], a cluster may stop just one of its nodes.
	Stop(t *testing.T)
	Start(t *testing.T)
}

// Suite is a set of named tests, each of which gets a T of its own.
type Suite[T any] map[string]func(*testing.T, T)

// Run runs the tests as subtests of a group. They mostly wait, so it overlaps
// them further than t.Parallel would on a small machine.
func (s Suite[T]) Run(t *testing.T, group string, fresh func(*testing.T) T) {
	t.Run(group, func(t *testing.T) {
		var tests sync.WaitGroup
		slots := make(chan struct{}, 8)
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

// RunChannel runs the scenarios that hold on every transport.
func RunChannel(t *testing.T, fresh func(*testing.T) Channel) {
	channelSuite.Run(t, "channel", fresh)
}

// RunQueue runs the scenarios of [RunChannel], and those that hold for every consumer.
func RunQueue(t *testing.T, fresh func(*testing.T) Queue) {
	RunChannel(t, func(t *testing.T) Channel { return queueChannel{fresh(t)} })
	queueSuite.Run(t, "queue", fresh)
}

// RunBroker runs the scenarios of [RunQueue], and those that hold on every
// broker. The last of them stop and start b.
func RunBroker(t *testing.T, b Broker) {
	RunQueue(t, func(t *testing.T) Queue { return b.NewTopic(t) })
	topicSuite.Run(t, "topic", b.NewTopic)
	if _, ok := b.NewTopic(t).(RawTopic); ok {
		rawSuite.Run(t, "raw", func(t *testing.T) RawTopic { return b.NewTopic(t).(RawTopic) })
	}
	faultSuite.Run(t, "faults", b.NewTopic)
	t.Run("the broker goes away", func(t *testing.T) { testBrokerGoesAway(t, b) })
}

type queueChannel struct{ Queue }

func (q queueChannel) Receive(ctx context.Context, h runtime.Handler) error {
	consumer, err := q.NewConsumer(config(Billing, Quick))
	if err != nil {
		return err
	}
	return consumer.Run(ctx, h)
}
