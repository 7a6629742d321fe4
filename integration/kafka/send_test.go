package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
)

var sendSuite = tt.Suite[broker]{
	"sends do not linger":                 testLinger,
	"a refused event stops only its key":  testRefusedEvent,
	"no event overtakes a refused one":    testNoOvertaking,
	"senders do not fail for one another": testSendersShareBatches,
}

func testLinger(t *testing.T, b broker) {
	for _, counts := range [][]int{{1, 1, 20}, {20, 20, 1}} {
		k := b.newTopic(t, 4, nil, kgo.ProducerLinger(time.Minute)) // That is longer than a send may take.
		for _, count := range counts {
			tt.Send(t, k, tt.NewEvents(0, count, tt.Keys(20))...)
		}
	}
}

var smallBatches = map[string]string{"max.message.bytes": "20000"}

// failuresOf returns the events of a call that failed, and those among them that failed for good.
func failuresOf(t *testing.T, err error) (failed, forGood []int) {
	t.Helper()
	sendErr, ok := errors.AsType[*runtime.SendError](err)
	if !ok {
		t.Errorf("got %v, want a SendError", err)
		return nil, nil
	}
	for _, failure := range sendErr.Failures {
		if failed = append(failed, failure.Index); !failure.Retryable {
			forGood = append(forGood, failure.Index)
		}
	}
	return failed, forGood
}

func testRefusedEvent(t *testing.T, b broker) {
	const total, keys, refused = 3000, 3, 4
	for _, linger := range []time.Duration{0, 10 * time.Millisecond} {
		k, l := b.newTopic(t, 2, smallBatches, kgo.ProducerLinger(linger)), tt.NewLedger(nil)
		tt.Send(t, k, tt.NewEvent(total, ""))
		events := tt.NewEvents(0, total, tt.Keys(keys))
		withNoise(30_000, events[refused])
		err := k.Send(t.Context(), events...)
		failed, forGood := failuresOf(t, err)
		var want []int
		for number := refused; number < total; number += keys {
			want = append(want, number)
		}
		if !errors.Is(err, kerr.MessageTooLarge) || !slices.Equal(failed, want) || !slices.Equal(forGood, []int{refused}) {
			t.Errorf("%d events failed, %v for good, with %v; want event %d and the rest of its key", len(failed), forGood, err, refused)
		}
		drain(t, k, l, 0)
		l.WantExactly(t, 1+total-len(want))
	}
}

// Without linger, the broker often refuses the first event while the call is still
// handing later ones to the client.
func testNoOvertaking(t *testing.T, b broker) {
	k := b.newTopic(t, 1, smallBatches, kgo.ProducerLinger(0))
	var sending sync.WaitGroup
	for range 3 {
		sending.Go(func() {
			events := tt.NewEvents(0, 1000, tt.OneKey)
			withNoise(30_000, events[0])
			for range 10 {
				if failed, _ := failuresOf(t, k.Send(t.Context(), events...)); len(failed) != len(events) {
					t.Errorf("%d events are stored, although the first was refused", len(events)-len(failed))
				}
			}
		})
	}
	sending.Wait()
}

func testSendersShareBatches(t *testing.T, b broker) {
	const senders, each = 8, 20
	k, l := b.newTopic(t, 1, smallBatches), tt.NewLedger(nil)
	var sending sync.WaitGroup
	for i := range senders {
		sender, err := cekafka.NewSender(k.client, k.name)
		tt.Check(t, err)
		sending.Go(func() {
			for _, e := range tt.NewEvents(i*each, (i+1)*each, func(int) string { return fmt.Sprint(i) }) {
				ctx, cancel := context.WithCancel(t.Context())
				switch i {
				case 0:
					withNoise(30_000, e)
				case 1:
					e.ID = "-1"
					go cancel() // The client then drops all that waits for the partition.
				}
				if err := sender.Send(ctx, e); i == 0 && err == nil || i > 1 && err != nil {
					t.Errorf("sender %d got %v", i, err)
				}
				cancel()
			}
		})
	}
	sending.Wait()
	drain(t, k, l, 0)
	for number := 2 * each; number < senders*each; number++ {
		if l.Calls(number) != 1 {
			t.Errorf("event %d is stored %d times", number, l.Calls(number))
		}
	}
}

func testEventWithoutKeyOnCompactedTopic(t *testing.T, b broker) {
	k, l := b.newTopic(t, 1, map[string]string{"cleanup.policy": "compact"}), tt.NewLedger(nil)
	events := tt.NewEvents(0, 20, tt.Keys(20))
	events[7] = tt.NewEvent(7, "")
	err := k.Send(t.Context(), events...)
	if failed, forGood := failuresOf(t, err); !errors.Is(err, kerr.InvalidRecord) || !slices.Equal(failed, []int{7}) || len(forGood) != 1 {
		t.Errorf("got %v, want only event 7 to fail, for good", err)
	}
	drain(t, k, l, 0)
	l.WantExactly(t, 19)
}
