//go:build interop

package postgres

import (
	"context"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// TestInteropServerProcessIsKilled kills one process of the server, as the kernel does
// when memory runs out. The server then recovers from its write-ahead log, but keeps its
// start time. Consumers have to notice, because positions and transaction ids are given out again.
func TestInteropServerProcessIsKilled(t *testing.T) {
	t.Parallel()
	// The setting keeps a commit that does not wait for the disk in memory for long.
	d := newDatabase(t, pgtest.Start(t, pgtest.Debian, "wal_writer_delay=10s"), pgxPool)
	q, sender := d.openTopic(t, "orders", 4), d.openTopic(t, "orders", 1)
	victim := value[int](t, sender.client, "SELECT pg_backend_pid()")
	witness, err := pgx.Connect(t.Context(), d.url)
	tt.Check(t, err)
	defer witness.Close(context.Background())

	killed := make(chan struct{})
	ledger := tt.NewLedger(func(_ context.Context, _ *runtime.Event, _ int) error {
		select {
		case <-killed:
			return nil
		default:
			defer close(killed)
			return syscall.Kill(victim, syscall.SIGKILL)
		}
	})
	consumer := q.run(t, q.config(tt.Billing), ledger)
	tt.Eventually(t, "the consumer has its partitions", func() bool {
		return count(t, q.client, "cloudevents.partitions WHERE owner IS NOT NULL") == 16
	})
	tt.Send(t, sender, ordered(0))
	<-killed
	tt.Eventually(t, "the server has recovered", func() bool {
		// A crash ends the other connections a moment later, so one that works proves nothing yet.
		return witness.PgConn().Ping(t.Context()) != nil && sender.exec(t.Context(), "SELECT 1") == nil
	})
	tt.Send(t, sender, ordered(1), ordered(2))

	tt.Eventually(t, "the last event has arrived", func() bool { return ledger.Calls(2) > 0 })
	ledger.WantInOrder(t)
	if ledger.Calls(1) == 0 {
		t.Error("the first event after the recovery was skipped")
	}
	consumer.Stop(t)
}
