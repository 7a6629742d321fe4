package cehttp_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

// byName fails as an event's id says: "down" always, "once" the first time, and "bad" permanently.
func byName(calls *journal) runtime.HandlerFunc {
	return func(_ context.Context, e *runtime.Event) error {
		switch count := calls.add(e.ID); {
		case strings.HasSuffix(e.ID, "down"), strings.HasSuffix(e.ID, "once") && count == 1:
			return errors.New("not now")
		case strings.HasSuffix(e.ID, "bad"):
			return runtime.Permanent(errors.New("never"))
		}
		return nil
	}
}

// summary lists failures as index:status, with a + if retryable.
func summary(t *testing.T, err error) string {
	var parts []string
	for _, f := range failures(t, err) {
		parts = append(parts, fmt.Sprintf("%d:%d%s", f.Index, statusOf(f.Err), map[bool]string{true: "+"}[f.Retryable]))
		if (statusOf(f.Err) == 0) != errors.Is(f.Err, runtime.ErrNotSent) || f.Event == nil {
			t.Errorf("%+v", f)
		}
	}
	return strings.Join(parts, " ")
}

var mixedIDs = []string{"a1", "bdown", "aonce", "b2", "cbad", "a3", "c2", "-bad", "-2"}

func TestSendErrorIsExact(t *testing.T) {
	for _, c := range []struct {
		batch         int
		failures, onC string
	}{
		{0, "1:500+ 3:0+ 4:422 6:0+ 7:422", "cbad"},
		{1, "1:500+ 3:0+ 4:422 6:0+ 7:422", "cbad"},
		{100, "1:500+ 3:500+ 4:422 7:422", "cbad c2"},
	} {
		var calls journal
		opts := []cehttp.SenderOption{quickly}
		if c.batch > 0 {
			opts = append(opts, cehttp.WithBatch(c.batch))
		}
		err := senderTo(t, byName(&calls), opts...).Send(t.Context(), keyed(mixedIDs...)...)
		if summary(t, err) != c.failures || calls.starting("a") != "a1 aonce aonce a3" ||
			calls.starting("b") != "bdown bdown bdown" || calls.starting("c") != c.onC || calls.starting("-2") != "-2" {
			t.Errorf("batches of %d: failures %s after the calls %s", c.batch, summary(t, err), &calls)
		}
	}
}

func TestInvalidEventStopsTheWholeCall(t *testing.T) {
	var calls journal
	err := senderTo(t, byName(&calls)).Send(t.Context(), newEvent("i"), newEvent(""), nil)
	if f := failures(t, err); len(f) != 3 || !f[0].Retryable || f[1].Retryable || f[2].Retryable || calls.String() != "" {
		t.Errorf("got %+v after the calls %s", f, &calls)
	}
}

func TestOrderWithinKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, batch := range []int{1, 7, 1000} {
		var ids []string
		for i := range 150 {
			ids = append(ids, fmt.Sprintf("%c%03d%s", "-aabcdefgh"[random.IntN(10)], i, []string{"once", "", "", "", ""}[random.IntN(5)]))
		}
		var calls journal
		if err := senderTo(t, byName(&calls), cehttp.WithBatch(batch), cehttp.WithRetry(50, 0)).Send(t.Context(), keyed(ids...)...); err != nil {
			t.Fatal(err)
		}
		for _, key := range "abcdefgh" {
			if order := strings.Fields(calls.starting(string(key))); !slices.IsSorted(order) {
				t.Errorf("batches of %d: handled %v", batch, order)
			}
		}
		if got, want := len(strings.Fields(calls.String())), len(ids)+strings.Count(fmt.Sprint(ids), "once"); got != want {
			t.Errorf("batches of %d: %d calls, want %d", batch, got, want)
		}
	}
}

// A sender that knows only the status repeats the whole batch while that says to.
func TestRepeatingABatchLosesNothing(t *testing.T) {
	var calls journal
	h := cehttp.NewHandler(byName(&calls), quiet, cehttp.WithBatchConcurrency(1))
	var elements []string
	for _, e := range keyed("abad", "aonce", "a3", "b1") {
		elements = append(elements, readAll(written(t, e, cehttp.WithStructured()).Body))
	}
	for _, want := range []int{500, 422} {
		if response := respond(h, newRequest(batch, "["+strings.Join(elements, ",")+"]")); response.Code != want {
			t.Errorf("got %d %s, want %d", response.Code, response.Body, want)
		}
	}
	if want := "abad aonce b1 abad aonce a3 b1"; calls.String() != want {
		t.Errorf("got the calls %s, want %s", &calls, want)
	}
}

func TestBatchIsRepeatedWholeUnlessTheReceiverSaysOtherwise(t *testing.T) {
	for _, answer := range []string{
		"", `{"batch":{"size":2,"failures":[]}}`, `{"batch":{"size":3,"failures":[{"index":0,"status":500}]}}`,
		`{"batch":{"size":2,"failures":[{"index":2,"status":500}]}}`,
	} {
		var bodies journal
		var repeats atomic.Int32
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			repeats.Store(int32(bodies.add(readAll(r.Body))))
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusServiceUnavailable)
			_, _ = fmt.Fprint(w, answer)
		}))
		err := newSender(t, url, quickly, cehttp.WithBatch(2), cehttp.WithGzip()).Send(t.Context(), keyed("a1", "b1")...)
		if summary(t, err) != "0:503+ 1:503+" || repeats.Load() != 3 {
			t.Errorf("%s: failures %s after %d like requests", answer, summary(t, err), repeats.Load())
		}
	}
}

func TestLargeEventsMakeSmallerBatches(t *testing.T) {
	events := keyed("a1", "a2", "a3", "a4", "a5")
	for _, e := range events {
		e.DataContentType, e.Data = "image/png", make([]byte, 400_000)
	}
	var calls journal
	url := serve(t, cehttp.NewHandler(byName(&calls), cehttp.WithMaxBodyBytes(1<<20)))
	err := newSender(t, url, cehttp.WithBatch(100), cehttp.WithProtobufFormat(), cehttp.WithGzip()).Send(t.Context(), events...)
	if err != nil || calls.String() != "a1 a2 a3 a4 a5" {
		t.Errorf("got %v after the calls %s", err, &calls)
	}
}

func TestLongCallGivesUpOnADeadTarget(t *testing.T) {
	var calls journal
	events := keyed(strings.Fields(strings.Repeat("-down ", 1000))...)
	err := senderTo(t, byName(&calls), quickly).Send(t.Context(), events...)
	if requests := strings.Count(calls.String(), "down"); len(failures(t, err)) != len(events) || requests > 100 {
		t.Errorf("%d failures after %d requests", len(failures(t, err)), requests)
	}
}

// sendToSlowHandler sends events to a handler that takes 400 ms of a fake clock for
// each. It returns the ids that were handled, and how long the call took.
func sendToSlowHandler(t *testing.T, events []*runtime.Event, opts ...cehttp.SenderOption) ([]string, time.Duration) {
	var calls journal
	h := cehttp.NewHandler(runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
		calls.add(e.ID)
		time.Sleep(400 * time.Millisecond)
		return nil
	}))
	opts = append(opts, cehttp.WithClient(&http.Client{Transport: inProcess(h.ServeHTTP)}))
	start := time.Now()
	if err := newSender(t, "http://127.0.0.1", opts...).Send(t.Context(), events...); err != nil {
		t.Error(err)
	}
	return strings.Fields(calls.String()), time.Since(start)
}

func TestSlowBatchIsHandledOnceAndAsFastAsSingleEvents(t *testing.T) {
	for name, c := range map[string]struct {
		count int
		keyOf func(i int) string
	}{
		"distinct keys":                 {100, func(i int) string { return fmt.Sprint(i) }},
		"no keys":                       {100, func(int) string { return "" }},
		"one key, for several timeouts": {1000, func(int) string { return "k" }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var events []*runtime.Event
				var ids []string
				for i := range c.count {
					ids = append(ids, fmt.Sprintf("%04d", i))
					events = append(events, newEvent(ids[i], runtime.WithPartitionKey(c.keyOf(i))))
				}
				_, singly := sendToSlowHandler(t, events)
				handled, batched := sendToSlowHandler(t, events, cehttp.WithBatch(c.count))
				if c.keyOf(0) != "k" {
					slices.Sort(handled)
				}
				if !slices.Equal(handled, ids) || batched > singly {
					t.Errorf("a batch took %v, against %v without, and handled %v", batched, singly, handled)
				}
			})
		})
	}
}

func TestBatchIsNotCutShortForASenderThatGivesNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := runtime.HandlerFunc(func(context.Context, *runtime.Event) error {
			time.Sleep(time.Hour)
			return nil
		})
		element := envelope("1.0", `,"partitionkey":"k"`)
		if response := respond(cehttp.NewHandler(slow), newRequest(batch, "["+element+","+element+"]")); response.Code != 204 {
			t.Errorf("got %d %s", response.Code, response.Body)
		}
	})
}

func FuzzPreferHeader(f *testing.F) {
	for _, seed := range []string{"wait=0", "reply, WAIT = 30", "wait=-1", "wait=99999999999999999999", "wait"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, prefer string) {
		r := newRequest(batch, "["+envelope("1.0", "")+"]")
		r.Header.Set("Prefer", prefer)
		if response := respond(cehttp.NewHandler(acceptAll), r); response.Code != 204 {
			t.Errorf("the first event of a batch was not handled: %d %s", response.Code, response.Body)
		}
	})
}
