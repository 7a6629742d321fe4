package cehttp

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/answer"
)

// NewHandler returns an HTTP handler that passes the events in each POST to h.
// It answers 204 if h returns nil, 4xx if the event is invalid or the error is
// permanent, 429 for [runtime.RetryAfter], and 500 for any other error.
//
// Timeouts are up to your server; [Serve] has safe ones. So that a mistake is found
// at start-up, NewHandler panics if h is nil, or if an option is invalid or is one
// that only Serve can honour.
func NewHandler(h runtime.Handler, opts ...HandlerOption) http.Handler {
	receiver, err := newHandler(h, opts)
	if err != nil {
		panic(err)
	}
	if name := receiver.serverOption; name != "" {
		panic(fmt.Errorf("cehttp: NewHandler cannot honour %s; use Serve, or set the timeout on your own http.Server", name))
	}
	return receiver
}

type handler struct {
	*config
	next runtime.Handler
	// ownsServer is true under Serve, where the handler manages the connection's deadlines.
	ownsServer bool

	smallBodies, largeBodies, decodedPayloads budget
}

func newHandler(next runtime.Handler, opts []HandlerOption) (*handler, error) {
	c := configure(opts, HandlerOption.applyToHandler)
	if c.err != nil {
		return nil, c.err
	}
	if next == nil {
		return nil, errors.New("cehttp: the handler is nil")
	}
	return &handler{
		config:          c,
		next:            next,
		smallBodies:     budget{size: c.maxBytesInFlight},
		largeBodies:     budget{size: c.maxBytesInFlight},
		decodedPayloads: budget{size: min(c.maxBytesInFlight, math.MaxInt/decodedBudgetFactor) * decodedBudgetFactor},
	}, nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		h.setWriteDeadline(w, 0)
		h.serveOtherMethod(w, r)
		return
	}
	reply, p := h.receive(w, r)
	if len(h.tokens) > 0 {
		w.Header().Set("Cache-Control", "private") // The token may be in the URL.
	}
	h.setWriteDeadline(w, len(reply.body))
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
	if checks, ok := h.probes[r.URL.Path]; ok && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		h.answerProbe(w, r, checks)
		return
	}
	w.Header().Set("Allow", http.MethodPost)
	if r.Method == http.MethodOptions && len(h.origins) > 0 {
		h.answerHandshake(w, r)
		return
	}
	newProblem(http.StatusMethodNotAllowed, "events are sent with POST").write(w)
}

// receive reads and handles a request. It returns a reply, a problem or neither.
func (h *handler) receive(w http.ResponseWriter, r *http.Request) (message, *problem) {
	startBy := lastStart(r)
	u := upload{handler: h, w: w, r: r, small: claim{budget: &h.smallBodies}}
	defer u.release()
	events, batch, err := h.readRequest(r, &u)
	u.finishReading()
	if err == nil && (!u.countExtensions(events) || !u.reserveForDecoding(events)) {
		err = errBusy
	}
	if err != nil {
		u.release()
		return message{}, h.refuseRequest(&u, err)
	}
	if batch {
		return message{}, h.handleBatch(r.Context(), events, startBy)
	}
	ctx := &replyContext{Context: r.Context(), specVersion: events[0].SpecVersion}
	p := problemFor(answer.Handle(ctx, h.log(), h.next, events[0]))
	return ctx.close(), p
}

// refuseRequest logs why a request could not be read, and returns the problem to answer with.
func (h *handler) refuseRequest(u *upload, err error) *problem {
	p := requestProblem(err)
	h.log().WarnContext(u.r.Context(), "request refused", "status", p.Status, "remote", u.r.RemoteAddr, "error", err)
	switch {
	case errors.Is(err, errBusy):
		u.discardRest()
	case errors.Is(err, errWrongToken):
		u.w.Header().Set("WWW-Authenticate", "Bearer")
	case !u.arrived && u.r.ProtoMajor == 1 && (p.Status == http.StatusRequestEntityTooLarge || p.Status == http.StatusRequestTimeout):
		u.w.Header().Set("Connection", "close") // Otherwise net/http would wait for more of the body.
	}
	return p
}

// setWriteDeadline gives the client a stall timeout for each stallBytes of a response.
func (h *handler) setWriteDeadline(w http.ResponseWriter, size int) {
	if h.ownsServer {
		// One timeout is added because net/http first waits for a body that was left unread.
		timeouts := time.Duration(size/stallBytes + 2)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(timeouts * h.stallTimeout))
	}
}
