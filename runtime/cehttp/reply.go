package cehttp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

// ErrCannotReply is the cause when there is no response for a reply to go in.
var ErrCannotReply = errors.New("cannot reply: only a running handler of a single HTTP event can reply, and only once")

// Replier returns the Sender for reply events, as Knative uses them. Called with
// a handler's context, it puts one event in the response, in the version of the
// request. The reply is dropped if the handler then fails.
func Replier() runtime.Sender { return runtime.SenderFunc(sendReply) }

func sendReply(ctx context.Context, events ...*runtime.Event) error {
	_, err := runtime.PrepareSend(events, func(e *runtime.Event) (struct{}, error) {
		request, _ := ctx.Value(replyKey{}).(*replyContext)
		if request == nil || len(events) > 1 {
			return struct{}{}, ErrCannotReply
		}
		return struct{}{}, request.setReply(e)
	})
	return err
}

type replyKey struct{}

// replyContext is the context of a handler. It stores the handler's reply.
type replyContext struct {
	context.Context
	specVersion string

	mu     sync.Mutex
	reply  message
	closed bool
}

func (c *replyContext) Value(key any) any {
	if key == (replyKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func (c *replyContext) setReply(e *runtime.Event) error {
	writer := config{write: cebinding.WriteOptions{SpecVersion: c.specVersion}}
	reply, err := writer.eventMessage(e, nil)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return ErrCannotReply
	}
	// The handler may reuse e.Data before the response is written.
	reply.body = bytes.Clone(reply.body)
	c.reply, c.closed = reply, true
	return nil
}

// close returns the reply, if any, and refuses later ones.
func (c *replyContext) close() message {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	return c.reply
}

func (m message) writeReply(w http.ResponseWriter) {
	w.Header()["Content-Type"] = nil // Otherwise net/http would guess one.
	maps.Copy(w.Header(), m.header)
	w.WriteHeader(http.StatusOK)
	_, _ = w.Write(m.body) // If the client has gone, it sends its event again.
}

// handleReply passes the events in a successful response, if it has any, to the
// reply handler. With an error it reports whether to try the delivery again.
func (s *Sender) handleReply(ctx context.Context, response *http.Response) (retry bool, err error) {
	// Knative's data-plane contract says that the body of a 202 is never a reply.
	if response.StatusCode == http.StatusAccepted || !cebinding.HTTP.HasEvent(cebinding.Pairs(response.Header)) {
		return false, nil
	}
	if s.config.replies == nil {
		s.warnOfDroppedReply.Do(func() {
			s.config.log().WarnContext(ctx, "the target replies with events, which are dropped because the sender has no WithReplyHandler",
				"host", s.target.request.URL.Host)
		})
		return false, nil
	}
	var events []*runtime.Event
	body, err := s.config.readBody(response.Header, response.Body, response.ContentLength, nil)
	if err == nil {
		events, _, err = s.config.parseEvents(response.Header, body)
	}
	if err != nil {
		return !runtime.IsPermanent(err), fmt.Errorf("reading the reply: %w", err)
	}
	for _, e := range events {
		if _, failure := runtime.Invoke(ctx, s.config.replies, e); failure != nil {
			retry = retry || runtime.ShouldRetry(e, failure)
			err = errors.Join(err, fmt.Errorf("handling the reply: %w", failure))
		}
	}
	return retry, err
}
