package brokers

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// TestKfakeFaults needs what only kfake can be made to do.
func TestKfakeFaults(t *testing.T) {
	t.Parallel()
	type rig struct {
		*kfake.Cluster
		*kafkaTopic
	}
	suite[rig]{
		"compacted gaps": func(t *testing.T, r rig) {
			for _, e := range newEvents(0, 30, func(n int) string { return fmt.Sprint(n % 2 * n) }) {
				send(t, r, e)
			}
			r.Compact()
			l := newLedger(failOnce)
			consumer := start(t, r, billing, l, quick)
			awaitSettled(t, r, billing)
			consumer.stop(t)
			l.wantExactly(t, 16)
		},
		"lost partitions": func(t *testing.T, r rig) {
			l := newLedger(func(ctx context.Context, e *runtime.Event, attempt int) error {
				if numberOf(e) == 3 && attempt == 1 {
					r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.IllegalGeneration})
					<-ctx.Done()
				}
				return ctx.Err()
			})
			send(t, r, newEvents(0, 10, oneKey)...)
			consumer := start(t, r, billing, l, quick)
			awaitSettled(t, r, billing)
			consumer.stop(t)
			if l.count() != 10 || len(l.overtaken) > 0 {
				t.Errorf("handled %d events, %v out of order", l.count(), l.overtaken)
			}
		},
		"a refused group": func(t *testing.T, r rig) {
			r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Err: kerr.GroupAuthorizationFailed, Count: -1})
			wantError(t, r.consume(t.Context(), billing, newLedger(nil), cedelivery.Policy{}), "GROUP_AUTHORIZATION_FAILED")
		},
		"a send that nobody answers": func(t *testing.T, r rig) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			r.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				cancel()
				return nil, nil, true
			})
			if err := r.Send(ctx, newEvents(0, 2, oneKey)...); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want the context's error", err)
			}
		},
	}.run(t, "kafka", func(t *testing.T) rig {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
		check(t, err)
		t.Cleanup(cluster.Close)
		s := &kafkaServer{address: cluster.ListenAddrs()[0]}
		return rig{cluster, s.newPartitions(t, 1, map[string]*string{"cleanup.policy": new("compact")})}
	})
}

// It is not parallel, as it weighs the heap.
func TestWaitingRecordsDoNotKeepTheirBatches(t *testing.T) {
	const batches, perBatch, size = 50, 8, 100_000
	k := startKfake(t).newPartitions(t, 1, nil)
	for batch := range batches {
		events := newEvents(batch*perBatch, (batch+1)*perBatch, noKey)
		for _, e := range events[2:] {
			e.DataContentType, e.Data = "application/octet-stream", make([]byte, size)
		}
		runtime.WithPartitionKey("one")(&events[0].Attributes)
		send(t, k, events...)
	}
	heap := func() int {
		var stats goruntime.MemStats
		goruntime.GC()
		goruntime.GC() // The second one empties the pools.
		goruntime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	l := newLedger(func(_ context.Context, e *runtime.Event, _ int) error {
		if numberOf(e)%perBatch < 2 {
			return runtime.RetryAfter(errDown, time.Hour)
		}
		return nil
	})
	start(t, k, billing, l, quick)
	l.await(t, batches*(perBatch-2))
	eventually(t, "the batches are freed", func() bool { return heap()-before < batches*size*2 })
}
