package transporttest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	goruntime "runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// childVariable turns the test binary into a consumer process.
const childVariable = "TRANSPORTTEST_CHILD"

// childOrder tells a consumer process what to do. It stops cleanly when its
// standard input is closed.
type childOrder struct {
	Address string
	// Journal is the file to which it appends a line for each event that it handles.
	Journal string

	// HangAfter has its handler hang after so many calls. Once the consumer has
	// stopped fetching, the process prints how many events it holds.
	HangAfter int
	// Weigh has it handle so many events, and then print the most live heap it saw.
	Weigh int
	// CrashOn is the id of an event that ends the process.
	CrashOn string
	// OutageFile makes every call fail while it exists. It also has some events
	// hang, fail once, or fail for good.
	OutageFile string
}

// ChildMain has to be called from TestMain. In the processes that scenarios start
// and kill, it runs a consumer from open and never returns. Elsewhere it does nothing.
//
// The address is that of a [Topic]. To keep the scenarios quick, open can shorten
// the time that the broker takes to notice a dead process.
func ChildMain(open func(address string, cfg Config) (*cedelivery.Consumer, error)) {
	text := os.Getenv(childVariable)
	if text == "" {
		return
	}
	flag.Parse()
	if err := runChild(text, open); err != nil {
		log.Fatalln("the consumer process failed:", err)
	}
	os.Exit(0)
}

func runChild(text string, open func(string, Config) (*cedelivery.Consumer, error)) error {
	var order childOrder
	if err := json.Unmarshal([]byte(text), &order); err != nil {
		return err
	}
	var policy cedelivery.Policy
	if order.OutageFile != "" {
		policy.HandlerTimeout = time.Second
	}
	consumer, err := open(order.Address, config(Billing, policy))
	if err != nil {
		return err
	}
	journal, err := os.OpenFile(order.Journal, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	handler := journalingHandler(order, journal, consumer)
	if order.Weigh > 0 {
		handler = weighingHandler(order.Weigh)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); stop() }()
	return consumer.Run(ctx, handler)
}

const crashExitCode = 7

// isPoison reports whether an event fails for good in a chaos run.
func isPoison(number int) bool { return number%500 == 499 }

func journalingHandler(order childOrder, journal io.Writer, consumer *cedelivery.Consumer) runtime.HandlerFunc {
	var calls atomic.Int64
	return func(ctx context.Context, e *runtime.Event) error {
		if call := int(calls.Add(1)); order.HangAfter > 0 && call > order.HangAfter {
			if call == order.HangAfter+1 {
				printHeldWhenSteady(consumer)
			}
			select {}
		}
		if e.ID == order.CrashOn {
			time.Sleep(5 * time.Millisecond) // Other events are running by now.
			os.Exit(crashExitCode)
		}
		if order.CrashOn != "" || order.OutageFile != "" {
			time.Sleep(2 * time.Millisecond)
		}
		if order.OutageFile != "" {
			if err := misbehave(ctx, NumberOf(e), order.OutageFile); err != nil {
				return err
			}
		}
		_, err := fmt.Fprintln(journal, e.ID, e.PartitionKey())
		return err
	}
}

func misbehave(ctx context.Context, number int, outageFile string) error {
	first := cedelivery.Attempt(ctx) == 1
	switch _, err := os.Stat(outageFile); {
	case err == nil:
		return ErrDown
	case isPoison(number):
		return runtime.Permanent(ErrDown)
	case first && number%701 == 350:
		<-ctx.Done()
		return ctx.Err()
	case first && number%50 == 7:
		return ErrDown
	}
	return nil
}

func printHeldWhenSteady(consumer *cedelivery.Consumer) {
	held := -1
	for now := 0; now != held; now = consumer.Stats().Held {
		held = now
		time.Sleep(300 * time.Millisecond)
	}
	fmt.Println(held)
}

// weighingHandler pauses all handlers now and then, which is when a consumer
// without limits would pile up the backlog. It keeps a few events, which must not
// keep their batches alive.
func weighingHandler(total int) runtime.HandlerFunc {
	var mu sync.Mutex
	var handled int
	var peak uint64
	var kept []*runtime.Event
	return func(_ context.Context, e *runtime.Event) error {
		mu.Lock()
		defer mu.Unlock()
		if handled%500 == 0 {
			kept = append(kept, e)
		}
		if handled++; handled%(total/5) == 1 {
			time.Sleep(300 * time.Millisecond)
			var stats goruntime.MemStats
			goruntime.GC()
			goruntime.ReadMemStats(&stats)
			peak = max(peak, stats.HeapAlloc)
		}
		if handled == total {
			fmt.Println(peak)
		}
		return nil
	}
}
