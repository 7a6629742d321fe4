package cemem_test

import (
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cemem"
)

type suiteQueue struct {
	*cemem.Sender
	queue *cemem.Queue
}

func (q suiteQueue) NewConsumer(cfg transporttest.Config) (*cedelivery.Consumer, error) {
	return cemem.NewConsumer(q.queue, cemem.ConsumerConfig{StartAtEnd: cfg.StartAtEnd, Policy: cfg.Policy})
}

func TestSharedSuite(t *testing.T) {
	transporttest.RunQueue(t, func(t *testing.T) transporttest.Queue {
		queue := cemem.NewQueue()
		sender, err := cemem.NewSender(queue)
		transporttest.Check(t, err)
		return suiteQueue{sender, queue}
	})
}
