package jetstream

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
)

// childVariable turns the test binary into a consumer process, for the faults
// that the shared suite does not have.
const childVariable = "JETSTREAM_TEST_CHILD"

type childOrder struct {
	URL, Stream string
	Unordered   bool
	// CrashOn is the id of an event that ends the process.
	CrashOn string
}

// childMain prints the id and key of each event when its call begins, and a line
// "standby" whenever the consumer is standing by.
func childMain(text string) error {
	var order childOrder
	if err := json.Unmarshal([]byte(text), &order); err != nil {
		return err
	}
	js, err := natstest.Dial(order.URL)
	if err != nil {
		return err
	}
	consumer, err := cenats.NewConsumer(js, cenats.ConsumerConfig{
		Stream: order.Stream, Durable: billing, AckWait: shortAckWait, Unordered: order.Unordered,
		Policy: cedelivery.Policy{Concurrency: childConcurrency, Logger: new(tt.Log).Logger()},
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); stop() }()
	go func() {
		for range time.Tick(50 * time.Millisecond) {
			if consumer.Stats().StandingBy {
				fmt.Println("standby")
			}
		}
	}()
	return consumer.Run(ctx, runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
		if e.ID == order.CrashOn {
			os.Exit(1)
		}
		fmt.Println(e.ID, e.PartitionKey())
		time.Sleep(5 * time.Millisecond)
		return nil
	}))
}

const childConcurrency = 4

// child is the test's side of a consumer process.
type child struct {
	process           *os.Process
	calls             atomic.Int64
	standingBy, ended atomic.Bool
}

// startChild records the process's events in l.
func startChild(t *testing.T, order childOrder, l *tt.Ledger) *child {
	text, err := json.Marshal(order)
	tt.Check(t, err)
	command := exec.Command(os.Args[0])
	command.Env = append(os.Environ(), childVariable+"="+string(text), "GORACE=atexit_sleep_ms=0")
	command.Stderr = os.Stderr
	_, err = command.StdinPipe() // It stops if the test's process ends.
	tt.Check(t, err)
	output, err := command.StdoutPipe()
	tt.Check(t, err)
	tt.Check(t, command.Start())
	c := &child{process: command.Process}
	t.Cleanup(func() { _ = c.process.Kill() })
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			id, key, _ := strings.Cut(lines.Text(), " ")
			if number, err := strconv.Atoi(id); err == nil {
				c.calls.Add(1)
				l.Record(number, key)
			} else {
				c.standingBy.Store(true)
			}
		}
		_ = command.Wait()
		c.ended.Store(true)
	}()
	return c
}
