// Package kafkatest starts Kafka brokers on loopback, for tests and benchmarks:
// kfake in the test's own process, or Apache Kafka.
package kafkatest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/testport"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// Server is a running broker. It ends with the test that started it.
type Server struct {
	// Address is the broker's host and port.
	Address string
	// Fake is the running kfake, or nil for Apache Kafka.
	Fake *kfake.Cluster

	launch func(testing.TB) (stop func())
	stop   func()
}

// StartFake runs kfake with one broker. The options come after its own.
func StartFake(t testing.TB, opts ...kfake.Opt) *Server {
	dir, port := t.TempDir(), testport.Free(t)
	opts = slices.Concat([]kfake.Opt{kfake.Ports(port), kfake.DataDir(dir), kfake.GroupMinSessionTimeout(time.Second)}, opts)
	s := &Server{Address: "127.0.0.1:" + strconv.Itoa(port)}
	s.launch = func(t testing.TB) func() {
		var err error
		s.Fake, err = kfake.NewCluster(opts...)
		transporttest.Check(t, err)
		return s.Fake.Close
	}
	t.Cleanup(s.Stop)
	s.Start(t)
	return s
}

// StartApache runs one node of Apache Kafka. It needs Java, so only a test with
// the build tag interop may call it.
func StartApache(t testing.TB) *Server {
	_, thisFile, _, _ := goruntime.Caller(0)
	script := filepath.Join(filepath.Dir(thisFile), "../../kafka/kafka.sh")
	dir, port, controllerPort := t.TempDir(), strconv.Itoa(testport.Free(t)), strconv.Itoa(testport.Free(t))
	s := &Server{Address: "127.0.0.1:" + port}
	s.launch = func(t testing.TB) func() {
		output, err := os.Create(filepath.Join(dir, "output"))
		transporttest.Check(t, err)
		defer output.Close()
		broker := exec.Command(script, dir, port, controllerPort)
		broker.Stdout, broker.Stderr = output, output
		transporttest.Check(t, broker.Start())
		ended := make(chan struct{})
		go func() { _ = broker.Wait(); close(ended) }()
		s.stop = func() { _ = broker.Process.Kill(); <-ended }

		admin := kadm.NewClient(s.Connect(t))
		transporttest.Eventually(t, "Kafka answers", func() bool {
			select {
			case <-ended:
				text, _ := os.ReadFile(output.Name())
				t.Fatalf("Kafka ended:\n%s", text)
			default:
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			metadata, err := admin.BrokerMetadata(ctx)
			return err == nil && len(metadata.Brokers) > 0
		})
		return s.stop
	}
	t.Cleanup(s.Stop)
	s.Start(t)
	return s
}

// Start brings a stopped broker back, on the same address and with its data.
func (s *Server) Start(t testing.TB) { s.stop = s.launch(t) }

// Stop ends the broker. For Apache Kafka that is a SIGKILL.
func (s *Server) Stop() {
	if s.stop != nil {
		s.stop()
		s.stop = nil
	}
}

// NewClient returns a client that notices changes sooner than the default one.
func NewClient(address string, opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(address),
		kgo.HeartbeatInterval(200 * time.Millisecond),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.FetchMaxWait(500 * time.Millisecond),
	}, opts)...)
}

// Connect returns a client from [NewClient], which is closed when the test ends.
func (s *Server) Connect(t testing.TB, opts ...kgo.Opt) *kgo.Client {
	client, err := NewClient(s.Address, opts...)
	transporttest.Check(t, err)
	t.Cleanup(client.Close)
	return client
}

// CreateTopic makes a topic with one replica, and waits until it can be used.
func (s *Server) CreateTopic(t testing.TB, name string, partitions int32, settings map[string]string) {
	admin := kadm.NewClient(s.Connect(t))
	defer admin.Close()
	configs := map[string]*string{}
	for name, value := range settings {
		configs[name] = &value
	}
	_, err := admin.CreateTopic(t.Context(), partitions, 1, configs, name)
	transporttest.Check(t, err)
	transporttest.Eventually(t, "the topic has its leaders", func() bool {
		ends, err := admin.ListEndOffsets(t.Context(), name)
		return err == nil && ends.Error() == nil && len(ends[name]) == int(partitions)
	})
}
