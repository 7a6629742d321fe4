package brokers

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	goruntime "runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// childVariable turns the test binary into a consumer process.
const childVariable = "BROKERS_CHILD"

// childOrder tells a consumer process what to do. It prints a number and a word
// per line, and ends when its standard input is closed.
type childOrder struct {
	NATS, Kafka, Topic string
	// HangAfter has it print the id and key of about so many events, and then hang.
	HangAfter int
	// Weigh has it handle so many events, and then print the most live heap it saw.
	Weigh int
}

func runChild(text string) {
	var order childOrder
	if err := json.Unmarshal([]byte(text), &order); err != nil {
		log.Fatal(err)
	}
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); os.Exit(0) }()
	var c channel = &natsStream{url: order.NATS, name: order.Topic}
	if order.Kafka != "" {
		c = &kafkaTopic{address: order.Kafka, name: order.Topic, consumerOpts: []kgo.Opt{kgo.SessionTimeout(3 * time.Second)}}
	}
	h := reportingHandler(order.HangAfter)
	if order.Weigh > 0 {
		h = weighingHandler(order.Weigh)
	}
	log.Fatalln("the consumer ended:", c.consume(context.Background(), billing, h, cedelivery.Policy{}))
}

func reportingHandler(hangAfter int) runtime.HandlerFunc {
	var calls atomic.Int64
	return func(_ context.Context, e *runtime.Event) error {
		if calls.Add(1) > int64(hangAfter) {
			select {}
		}
		fmt.Println(e.ID, e.PartitionKey())
		return nil
	}
}

// weighingHandler pauses all handlers now and then, which is when a consumer
// without bounds would pile up the backlog. It keeps a few events, which must not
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
			fmt.Println(peak, "bytes")
		}
		return nil
	}
}

// runProcess passes on a child's first lines, and then kills it with SIGKILL.
func runProcess(t *testing.T, order childOrder, lines int, each func(number int, word string)) {
	text, err := json.Marshal(order)
	check(t, err)
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childVariable+"="+string(text)), os.Stderr
	_, err = child.StdinPipe()
	check(t, err)
	output, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	kill := func() { _ = child.Process.Kill() }
	defer func() { kill(); _ = child.Wait() }()
	defer time.AfterFunc(patience, kill).Stop()
	reader := bufio.NewReader(output)
	for range lines {
		var number int
		var word string
		_, err := fmt.Fscanln(reader, &number, &word)
		check(t, err)
		each(number, word)
	}
}
