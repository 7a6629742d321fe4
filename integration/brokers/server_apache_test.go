//go:build interop

package brokers

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

func init() {
	benchKafka = func(t testing.TB) *kafkaServer {
		// Without a warm-up, whoever is timed first pays for the JVM's compiler.
		s := startApacheKafka(t)
		topic := s.newTopic(t)
		for _, e := range newEvents(0, 60_000, keys(100)) {
			send(t, topic, e)
		}
		return s
	}
}

// startApacheKafka runs kafka.sh. Its stop is a SIGKILL.
func startApacheKafka(t testing.TB) *kafkaServer {
	dir, port, controllerPort := t.TempDir(), strconv.Itoa(freePort(t)), strconv.Itoa(freePort(t))
	s := &kafkaServer{address: "127.0.0.1:" + port}
	s.start = func(t testing.TB) {
		broker := exec.Command("../kafka/kafka.sh", dir, port, controllerPort)
		log, err := os.Create(dir + "/output")
		check(t, err)
		defer log.Close()
		broker.Stdout, broker.Stderr = log, log
		check(t, broker.Start())
		ended := make(chan struct{})
		go func() { _ = broker.Wait(); close(ended) }()
		s.stop = func() { _ = broker.Process.Kill(); <-ended }

		admin := kadm.NewClient(s.connect(t))
		eventually(t, "Kafka answers", func() bool {
			select {
			case <-ended:
				output, _ := os.ReadFile(log.Name())
				t.Fatalf("Kafka ended:\n%s", output)
			default:
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			metadata, err := admin.BrokerMetadata(ctx)
			return err == nil && len(metadata.Brokers) > 0
		})
	}
	t.Cleanup(func() {
		if s.stop != nil {
			s.stop()
		}
	})
	s.start(t)
	return s
}

func TestInteropKafka(t *testing.T) {
	t.Parallel()
	testKafka(t, startApacheKafka(t))
}
