//go:build unix

package jetstream

import (
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestFrozenReaderComesBack(t *testing.T) {
	t.Parallel()
	const total = 4000
	n, l := newTopic(t, natstest.Start(t).URL(), jetstream.StreamConfig{}), tt.NewLedger(nil)
	tt.Fill(t, n, 0, total/2, tt.Keys(20))
	frozen := startChild(t, childOrder{URL: n.url, Stream: n.name}, l)
	l.Await(t, 1)
	tt.Check(t, frozen.process.Signal(syscall.SIGSTOP))

	successor := tt.Start(t, n, billing, l, tt.Quick)
	l.Await(t, total/2)
	before := frozen.calls.Load()
	tt.Check(t, frozen.process.Signal(syscall.SIGCONT))
	tt.Fill(t, n, total/2, total, tt.Keys(20))
	tt.Eventually(t, "the process that was frozen stands by", frozen.standingBy.Load)
	l.Await(t, total)
	tt.AwaitBacklog(t, successor.Consumer, 0)
	l.WantInOrder(t)
	// Each worker may have been frozen between its last check and its call.
	if late := frozen.calls.Load() - before; late > childConcurrency {
		t.Errorf("the process began %d calls after it had lost its lease", late)
	}

	successor.Stop(t)
	tt.Send(t, n, tt.NewEvent(total, ""))
	l.Await(t, total+1) // It takes over again.
}
