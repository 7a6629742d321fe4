//go:build interop

package cectl

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

const tailedEvents = 100_000

// BenchmarkTail times whole runs of each program, from its start to its exit, on one topic of
// Apache Kafka. cectl decodes each protobuf payload. kcat prints its bytes, or with -J also the headers.
func BenchmarkTail(b *testing.B) {
	server := kafkatest.StartApache(b)
	for _, size := range []struct {
		name     string
		newEvent func(testing.TB, int) *runtime.Event
	}{{"3_fields", shipped}, {"10_line_items", created}} {
		tp := kafkaTopics(server, 4)(b)
		for n := 0; n < tailedEvents; n += 1000 {
			batch := make([]*runtime.Event, 1000)
			for i := range batch {
				batch[i] = size.newEvent(b, n+i)
			}
			tp.send(b, batch...)
		}
		count := fmt.Sprint(tailedEvents)
		kcat := func(args ...string) *exec.Cmd {
			return exec.Command("kcat", append([]string{"-C", "-q", "-b", server.Address, "-t", tp.name, "-o", "beginning", "-c", count}, args...)...)
		}
		for _, program := range []struct {
			name    string
			command func() *exec.Cmd
		}{
			{"ours", func() *exec.Cmd {
				return tp.cectl(b, "tail", "--schema", ordersSchema, "--from", "start", "--count", count).Cmd
			}},
			{"kcat", func() *exec.Cmd { return kcat() }},
			{"kcat_-J", func() *exec.Cmd { return kcat("-J") }},
		} {
			b.Run("100000_events/"+size.name+"/"+program.name, func(b *testing.B) { timeProgram(b, program.command) })
		}
	}
}

func timeProgram(b *testing.B, command func() *exec.Cmd) {
	path := filepath.Join(b.TempDir(), "output")
	run := func() *os.ProcessState {
		file, err := os.Create(path)
		tt.Check(b, err)
		defer file.Close()
		program := command()
		program.Stdout = file
		tt.Check(b, program.Run())
		return program.ProcessState
	}
	run() // This warms up the broker.
	var processorTime time.Duration
	for b.Loop() {
		state := run()
		processorTime += state.UserTime() + state.SystemTime()
	}
	b.ReportMetric(processorTime.Seconds()/float64(b.N), "cpu-s/op")

	file, err := os.Open(path)
	tt.Check(b, err)
	defer file.Close()
	payloads := 0
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if strings.Contains(lines.Text(), orderID(0)[:24]) && !strings.Contains(lines.Text(), "data_base64") {
			payloads++
		}
	}
	wantEqual(b, "the payloads printed", payloads, tailedEvents)
}

func created(t testing.TB, n int) *runtime.Event {
	order := &shopv1.OrderCreated{
		OrderId: orderID(n), StoreId: "oslo", TotalCents: 1 + int64(n), Currency: "NOK", PlacedAt: timestamppb.Now(),
		Customer: &shopv1.Customer{Id: fmt.Sprint("c-", n%50), Email: "ada@example.com"},
	}
	for i := range 10 {
		order.Items = append(order.Items, &shopv1.LineItem{Sku: fmt.Sprint("SKU-", n*7+i), Quantity: 1 + int32(i), PriceCents: int64(n % 9999)})
	}
	e, err := shopv1.NewOrderCreatedEvent(order, runtime.WithEncoding(runtime.EncodingProtobuf)).Encode()
	tt.Check(t, err)
	return e
}
