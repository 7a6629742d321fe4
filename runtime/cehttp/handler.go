package cehttp

import (
	"context"
	"fmt"
	"net/http"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/answer"
)

// NewHandler returns an HTTP handler that passes the events in each POST to h,
// in the request's goroutine. It answers 204 if h returns nil, 4xx if the event
// is invalid or the error is permanent, 429 for [runtime.RetryAfter], and else 500.
//
// Timeouts are up to the server; [Serve] has safe ones. If an option is wrong,
// the handler logs that and answers every request with 500.
func NewHandler(h runtime.Handler, opts ...HandlerOption) http.Handler {
	return &handler{next: h, config: configure(opts, HandlerOption.applyToHandler)}
}

type handler struct {
	*config
	next runtime.Handler
	// paced is true under Serve, where the deadlines of the connection are ours to move.
	paced bool
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var pace *pacer
	if h.paced {
		pace = &pacer{w: w, timeout: h.stallTimeout}
	}
	if h.err != nil {
		h.log().ErrorContext(r.Context(), "event receiver is misconfigured", "error", h.err)
		newProblem(http.StatusInternalServerError, "the receiver is misconfigured").write(w)
		return
	}
	if r.Method != http.MethodPost {
		pace.responding(0)
		h.serveOtherMethod(w, r)
		return
	}
	reply, p := h.receive(r, pace)
	if len(h.tokens) > 0 {
		w.Header().Set("Cache-Control", "private") // The token may be in the URL.
	}
	pace.responding(len(reply.body))
	switch {
	case p != nil:
		p.write(w)
	case reply.header != nil:
		reply.writeReply(w)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}

func (h *handler) serveOtherMethod(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Allow", http.MethodPost)
	if r.Method == http.MethodOptions && len(h.origins) > 0 {
		h.answerHandshake(w, r)
		return
	}
	newProblem(http.StatusMethodNotAllowed, "events are sent with POST").write(w)
}

// receive reads and handles a request. It returns a reply, a problem or neither.
func (h *handler) receive(r *http.Request, pace *pacer) (message, *problem) {
	events, batch, err := h.readRequest(r, pace)
	if err != nil {
		p := requestProblem(err)
		h.log().WarnContext(r.Context(), "request refused", "status", p.Status, "remote", r.RemoteAddr, "error", err)
		return message{}, p
	}
	if batch {
		return message{}, h.handleBatch(r.Context(), events)
	}
	ctx := &replyContext{Context: r.Context(), specVersion: events[0].SpecVersion}
	p := h.handle(ctx, events[0])
	return ctx.close(), p
}

func (h *handler) handle(ctx context.Context, e *runtime.Event) *problem {
	return problemFor(answer.Handle(ctx, h.log(), h.next, e))
}

// handleBatch handles events in order. If any can be retried the status says so,
// and a sender that repeats the whole batch loses nothing. A permanent failure
// stops no other event, as no retry would bring that one again.
func (h *handler) handleBatch(ctx context.Context, events []*runtime.Event) *problem {
	var failures []batchFailure
	var overall *problem
	waitingKeys := map[string]*problem{}
	for i, e := range events {
		key := e.PartitionKey() // Read first, as the handler may keep and change e.
		var p *problem
		switch earlier := waitingKeys[key]; {
		case earlier != nil:
			p = newProblem(earlier.Status, "not handled, as an earlier event with its partition key has to be retried")
		case ctx.Err() != nil:
			p = newProblem(http.StatusServiceUnavailable, "not handled, as the request was cancelled")
		default:
			if p = h.handle(ctx, e); p == nil {
				continue
			}
		}
		if key != "" && answer.Retryable(p.Status) {
			waitingKeys[key] = p
		}
		failures = append(failures, batchFailure{Index: i, Status: p.Status, Detail: p.Detail})
		overall = worse(overall, p)
	}
	if overall == nil {
		return nil
	}
	overall.Detail = fmt.Sprintf("%d of %d events were not accepted; index %d: %s",
		len(failures), len(events), failures[0].Index, failures[0].Detail)
	overall.Batch = &batchOutcome{Size: len(events), Failures: failures}
	return overall
}

// worse returns the problem that answers for both: 5xx before 429 before the
// permanent statuses, which are all lower, and with the longer delay.
func worse(a, b *problem) *problem {
	if a == nil {
		return b
	}
	p := newProblem(max(a.Status, b.Status), "")
	p.retryAfter = max(a.retryAfter, b.retryAfter)
	return p
}
