//go:build interop

package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

// jobVariable turns the test binary into one of the programs below.
const jobVariable = "POSTGRES_TEST_JOB"

type role string

const (
	migrator role = "migrator"
	// relayer passes the topic on to the broker.
	relayer role = "relayer"
	// applier applies each event's effect through Once. It reads the broker, or else the topic.
	applier role = "applier"
	// journalist prints the number of each event when its slow handler starts.
	journalist role = "journalist"
)

type job struct {
	Role role
	place
	// NATS or Kafka is the address of the broker, if there is one.
	NATS, Kafka string
	// An applier kills itself the first time that it comes to these points. It keeps track in Marks.
	KillBeforeCommit, KillAfterCommit, Marks string
}

func runJobIfAsked() {
	text := os.Getenv(jobVariable)
	if text == "" {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); stop() }() // The test has ended.
	var j job
	err := json.Unmarshal([]byte(text), &j)
	if err == nil {
		err = j.run(ctx)
	}
	if err != nil {
		log.Fatalf("the %s failed: %v", j.Role, err)
	}
	os.Exit(0)
}

func (j job) run(ctx context.Context) error {
	c, err := connect(j.Driver, j.URL, 10)
	if err != nil {
		return err
	}
	cfg := cepg.ConsumerConfig{Topic: j.Topic, Group: string(j.Role), Lease: 2 * shortLease, Policy: cedelivery.Policy{Logger: silent}}
	switch j.Role {
	case migrator:
		return cepg.Migrate(ctx, c.db)
	case journalist:
		return cepg.Consume(ctx, c.db, runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
			_, err := fmt.Println(e.ID)
			time.Sleep(20 * time.Millisecond)
			return err
		}), cfg)
	}

	sender, consumer, err := j.openBroker(cfg.Policy)
	switch {
	case err != nil:
		return err
	case j.Role == relayer:
		return cepg.Relay(ctx, c.db, sender, cfg)
	case consumer == nil:
		return cepg.Consume(ctx, c.db, j.handler(c.db), cfg)
	}
	return consumer.Run(ctx, j.handler(c.db))
}

func (j job) openBroker(policy cedelivery.Policy) (runtime.Sender, *cedelivery.Consumer, error) {
	switch {
	case j.NATS != "":
		js, err := natstest.Dial(j.NATS)
		if err != nil {
			return nil, nil, err
		}
		sender, senderErr := cenats.NewSender(js, j.Topic)
		consumer, err := cenats.NewConsumer(js, cenats.ConsumerConfig{Stream: j.Topic, Durable: tt.Billing, Policy: policy})
		return sender, consumer, errors.Join(senderErr, err)
	case j.Kafka != "":
		client, err := kafkatest.NewClient(j.Kafka, kgo.SessionTimeout(3*time.Second))
		if err != nil {
			return nil, nil, err
		}
		sender, senderErr := cekafka.NewSender(client, j.Topic)
		consumer, err := cekafka.NewConsumer(client, cekafka.ConsumerConfig{Topic: j.Topic, Group: tt.Billing, Policy: policy})
		return sender, consumer, errors.Join(senderErr, err)
	}
	return nil, nil, nil
}

func (j job) handler(db *cepg.DB) runtime.Handler {
	killAt := func(id string, h runtime.Handler) runtime.HandlerFunc {
		return func(ctx context.Context, e *runtime.Event) error {
			err := h.Handle(ctx, e)
			if err == nil && e.ID == id && os.Mkdir(filepath.Join(j.Marks, id), 0o700) == nil {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
			return err
		}
	}
	return killAt(j.KillAfterCommit, cepg.Once(db, tt.Billing, killAt(j.KillBeforeCommit, applyEffect)))
}

// child is the test's side of a process that does a job.
type child struct {
	job     job
	command *exec.Cmd
	output  tt.Log
	ended   chan struct{}
}

func startChild(t *testing.T, j job) *child {
	text, err := json.Marshal(j)
	tt.Check(t, err)
	c := &child{job: j, command: exec.Command(os.Args[0]), ended: make(chan struct{})}
	c.command.Env = append(os.Environ(), jobVariable+"="+string(text), "GORACE=atexit_sleep_ms=0")
	c.command.Stdout, c.command.Stderr = &c.output, os.Stderr
	_, err = c.command.StdinPipe()
	tt.Check(t, errors.Join(err, c.command.Start()))
	go func() { _ = c.command.Wait(); close(c.ended) }()
	t.Cleanup(c.kill)
	return c
}

func (c *child) signal(signal syscall.Signal) { _ = c.command.Process.Signal(signal) }

func (c *child) kill() {
	c.signal(syscall.SIGKILL)
	<-c.ended
}

// restartIfEnded returns c, or a new process with its job.
func (c *child) restartIfEnded(t *testing.T) *child {
	select {
	case <-c.ended:
		return startChild(t, c.job)
	default:
		return c
	}
}
