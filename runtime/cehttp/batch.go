package cehttp

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/answer"
)

// batchItem is one event of a received batch.
type batchItem struct {
	event *runtime.Event
	// key is read before the event is handled, because a handler may change the event.
	key string
	// problem is nil once the event has been accepted.
	problem *problem
}

// notStarted is the problem of an event that no handler was called for, because
// the sender would not have waited for it.
var notStarted = newProblem(http.StatusServiceUnavailable, "not handled, because the request ran out of time")

// handleBatch handles the events of a batch, and returns nil if all were accepted.
// Events that share a partition key are handled in order, and others concurrently.
// Unless startBy is zero, only the first event may start after that time.
func (h *handler) handleBatch(ctx context.Context, events []*runtime.Event, startBy time.Time) *problem {
	items := make([]batchItem, len(events))
	indexes := make([]int, len(events))
	for i, e := range events {
		items[i] = batchItem{event: e, key: e.PartitionKey(), problem: notStarted}
		indexes[i] = i
	}
	lanes := [][]int{indexes}
	if h.batchConcurrency > 1 {
		lanes = groupByKey(indexes, func(i int) string { return items[i].key })
	}
	runLanes(lanes, h.batchConcurrency, func(lane []int) {
		// After a failure that will be retried, the later events of its key have to wait
		// for it. After a permanent failure they do not, because no retry will come.
		blockedKeys := map[string]*problem{}
		for _, i := range lane {
			item := &items[i]
			if earlier := blockedKeys[item.key]; earlier != nil {
				item.problem = newProblem(earlier.Status, "not handled, because an earlier event with its partition key has to be retried")
				continue
			}
			if ctx.Err() != nil || i > 0 && !startBy.IsZero() && time.Now().After(startBy) {
				return
			}
			item.problem = problemFor(answer.Handle(ctx, h.log(), h.next, item.event))
			if item.problem != nil && item.key != "" && answer.Retryable(item.problem.Status) {
				blockedKeys[item.key] = item.problem
			}
		}
	})
	return batchProblem(items)
}

// batchProblem lists the events that were not accepted, or returns nil if there are none.
//
// Its status is the highest of theirs. Permanent statuses are all below 429, so the
// status asks for a retry if any event needs one, and a sender that repeats the
// whole batch loses nothing.
func batchProblem(items []batchItem) *problem {
	var failures []batchFailure
	var status int
	var retryAfter time.Duration
	for i, item := range items {
		if p := item.problem; p != nil {
			failures = append(failures, batchFailure{Index: i, Status: p.Status, Detail: p.Detail, NotStarted: p == notStarted})
			status = max(status, p.Status)
			retryAfter = max(retryAfter, p.retryAfter)
		}
	}
	if failures == nil {
		return nil
	}
	first := failures[0]
	p := newProblem(status, fmt.Sprintf("%d of %d events were not accepted; index %d: %s", len(failures), len(items), first.Index, first.Detail))
	p.Batch = &batchOutcome{Size: len(items), Failures: failures}
	p.retryAfter = retryAfter
	return p
}

// waitPreference is the Prefer header of RFC 7240 with which a sender says how
// long it will wait for the response.
func waitPreference(timeout time.Duration) string {
	return fmt.Sprintf("wait=%d", max(timeout/time.Second, 1))
}

// lastStart returns the time after which a request that begins now should start no
// more handlers, or the zero time if its sender did not say how long it waits. That
// is half way through the wait, which leaves running handlers time to finish.
func lastStart(r *http.Request) time.Time {
	for _, header := range r.Header["Prefer"] {
		for preference := range strings.SplitSeq(header, ",") {
			name, value, _ := strings.Cut(preference, "=")
			if !strings.EqualFold(strings.TrimSpace(name), "wait") {
				continue
			}
			if seconds, err := strconv.ParseUint(strings.TrimSpace(value), 10, 31); err == nil {
				return time.Now().Add(time.Duration(seconds) * time.Second / 2)
			}
		}
	}
	return time.Time{}
}
