//go:build interop

package postgres

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

var processSuite = tt.Suite[*database]{
	"a handler is killed before and after its commit": testKilledAroundCommit,
	"a consumer is frozen past its lease":             testFrozenConsumer,
}

func testKilledAroundCommit(t *testing.T, d *database) {
	const total = 1000
	q := newEffects(t, d)
	tt.Send(t, q, tt.NewEvents(0, total, tt.Keys(50))...)
	process, observer := q.startApplier(t, 300, 600), tt.Open(t, q, "apply", tt.Quick)
	tt.Eventually(t, "every event is acknowledged", func() bool {
		process = process.restartIfEnded(t)
		status, err := observer.Status(t.Context())
		return err == nil && status.Backlog == 0
	})
	wantEffects(t, q.client, total)
}

func testFrozenConsumer(t *testing.T, d *database) {
	const total, workers = 5000, 32
	q, ledger := d.newTopic(t), tt.NewLedger(nil)
	tt.Send(t, q, tt.NewEvents(0, total, tt.Keys(100))...)
	frozen := q.startJob(t, "print")
	calls := func() int { return frozen.output.Count("\n") }
	tt.Eventually(t, "it is at work", func() bool { return calls() > 100 })
	frozen.signal(syscall.SIGSTOP)

	successor := q.run(t, q.config("print"), ledger)
	tt.AwaitBacklog(t, successor.Consumer, 0)
	successor.Stop(t)
	ledger.WantInOrder(t)
	before := calls()

	// It wakes with hundreds of fetched events. It must drop them, and then work again.
	frozen.signal(syscall.SIGCONT)
	tt.Send(t, q, ordered(total))
	tt.Eventually(t, "it has joined again", func() bool { return frozen.output.Count(fmt.Sprintln(total)) == 1 })
	// A call that had just passed the check for the lease may print only now. Handlers mostly sleep, so that is rare.
	if late := calls() - before - 1; late >= workers/2 {
		t.Errorf("it started %d calls for partitions that it had lost", late)
	}
	tt.AwaitBacklog(t, successor.Consumer, 0)
	for id := range strings.FieldsSeq(frozen.output.String()) {
		number, _ := strconv.Atoi(id)
		ledger.Record(number, "")
	}
	if ledger.Count() != total+1 {
		t.Errorf("%d events were handled, want %d", ledger.Count(), total+1)
	}
}
