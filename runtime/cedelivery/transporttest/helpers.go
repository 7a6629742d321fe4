package transporttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// Patience is how long a test waits for something that has to happen.
const Patience = 2 * time.Minute

// Policies for tests.
var (
	// Quick retries as the default policy does, only sooner and less often.
	Quick = cedelivery.Policy{MaxAttempts: 4, FirstRetryDelay: 5 * time.Millisecond}
	// Stubborn never gives up within a test.
	Stubborn = cedelivery.Policy{MaxAttempts: 1 << 30, FirstRetryDelay: 20 * time.Millisecond, MaxRetryDelay: 100 * time.Millisecond}
)

// ErrDown is the retryable error of the scenarios' handlers.
var ErrDown = errors.New("the database is down")

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError fails the test unless err mentions text.
func WantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one that mentions %q", err, text)
	}
}

// Eventually waits until condition is true, and ends the test if that takes longer than [Patience].
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

var lastName atomic.Int64

// UniqueName returns a name for a topic that this process has not used yet.
func UniqueName() string { return fmt.Sprint("orders", lastName.Add(1)) }

func config(name string, policy cedelivery.Policy) Config {
	if policy.Logger == nil && !*showLog {
		policy.Logger = slog.New(slog.DiscardHandler)
	}
	return Config{Name: name, Policy: policy}
}

// Open returns the named consumer of q, which is not running.
func Open(t testing.TB, q Queue, name string, policy cedelivery.Policy) *cedelivery.Consumer {
	t.Helper()
	consumer, err := q.NewConsumer(config(name, policy))
	Check(t, err)
	return consumer
}

// Running is a function, usually a consumer, in the background. It ends with the test.
type Running struct {
	// Consumer is set by [Start] and [Run].
	*cedelivery.Consumer

	cancel context.CancelFunc
	done   chan struct{}
	err    error
	label  string
}

// Start runs the named consumer of q.
func Start(t testing.TB, q Queue, name string, h runtime.Handler, policy cedelivery.Policy) *Running {
	t.Helper()
	return Run(t, Open(t, q, name, policy), h)
}

// Run runs a consumer.
func Run(t testing.TB, consumer *cedelivery.Consumer, h runtime.Handler) *Running {
	r := Background(t, func(ctx context.Context) error { return consumer.Run(ctx, h) })
	r.Consumer = consumer
	return r
}

// Background runs a function until it is stopped.
func Background(t testing.TB, run func(context.Context) error) *Running {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Running{cancel: cancel, done: make(chan struct{}), label: UniqueName()}
	go pprof.Do(ctx, pprof.Labels("consumer", r.label), func(ctx context.Context) {
		defer close(r.done)
		r.err = run(ctx)
	})
	t.Cleanup(func() {
		if err := r.End(); err != nil && t.Failed() {
			t.Log("a consumer ended with:", err)
		}
	})
	return r
}

// Wait returns the function's result, once it has ended by itself.
func (r *Running) Wait() error {
	<-r.done
	return r.err
}

// End cancels the function's context, and returns its result.
func (r *Running) End() error {
	r.cancel()
	return r.Wait()
}

// Stop checks that the function ends cleanly, and with it every goroutine that it started.
func (r *Running) Stop(t testing.TB) {
	t.Helper()
	Check(t, r.End())
	var left []string
	defer func() {
		for _, stack := range left {
			t.Log("left running:", stack)
		}
	}()
	Eventually(t, "the consumer's goroutines have ended", func() bool {
		var profile bytes.Buffer
		Check(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
		left = slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(stack string) bool {
			return !strings.Contains(stack, strconv.Quote(r.label))
		})
		return len(left) == 0
	})
}

// AwaitReady waits until the consumer is ready, and ends the test if it fails first.
func (r *Running) AwaitReady(t testing.TB) {
	t.Helper()
	Eventually(t, "the consumer is ready", func() bool {
		select {
		case <-r.done:
			t.Fatal("the consumer has ended:", r.err)
		default:
		}
		return r.Ready() == nil
	})
}

// Collect returns a whole list of dead letters.
func Collect(list iter.Seq2[cedelivery.DeadLetter, error]) ([]cedelivery.DeadLetter, error) {
	var letters []cedelivery.DeadLetter
	for letter, err := range list {
		if err != nil {
			return nil, err
		}
		letters = append(letters, letter)
	}
	return letters, nil
}

// AwaitLetters waits for at least count dead letters, and checks that there are no more.
func AwaitLetters(t testing.TB, c *cedelivery.Consumer, count int) (letters []cedelivery.DeadLetter) {
	t.Helper()
	Eventually(t, fmt.Sprint("there are ", count, " dead letters"), func() bool {
		var err error
		letters, err = Collect(c.DeadLetters(t.Context()))
		return err == nil && len(letters) >= count
	})
	if len(letters) != count {
		t.Fatalf("got %d dead letters, want %d", len(letters), count)
	}
	return letters
}

// ResendAll resends every dead letter, and checks their number.
func ResendAll(t testing.TB, c *cedelivery.Consumer, want int) {
	t.Helper()
	if got, err := c.Resend(t.Context(), nil); got != want || err != nil {
		t.Fatalf("resent %d dead letters with error %v, want %d", got, err, want)
	}
}

// AwaitBacklog waits until the broker reports exactly that backlog.
func AwaitBacklog(t testing.TB, c *cedelivery.Consumer, backlog int) (status cedelivery.Status) {
	t.Helper()
	var err error
	reached := false
	defer func() {
		if !reached {
			t.Logf("the last status was %+v, with error %v", status, err)
		}
	}()
	Eventually(t, fmt.Sprint("the backlog is ", backlog), func() bool {
		status, err = c.Status(t.Context())
		reached = err == nil && status.Backlog == int64(backlog)
		return reached
	})
	return status
}
