package cehttp

import (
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
var ErrCannotReply = errors.New("a reply needs a running handler of one event that came over HTTP, and there can be only one")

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

// replyContext is the context of a handler, with room for its reply.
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
	// The body is written later, by when the handler may have reused e.Data.
	c.reply, c.closed = message{reply.header, append([]byte(nil), reply.body...)}, true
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
	w.Header()["Content-Type"] = nil // Or net/http would guess one.
	maps.Copy(w.Header(), m.header)
	w.WriteHeader(http.StatusOK)
	_, _ = w.Write(m.body) // If the client has gone, it sends its event again.
}

// handleReply passes the events in a successful response, if it has any, to the
// reply handler. With an error it says whether to try the delivery again.
func (s *Sender) handleReply(ctx context.Context, response *http.Response) (retry bool, err error) {
	if !cebinding.HTTP.HasEvent(cebinding.Pairs(response.Header)) {
		return false, nil
	}
	events, _, err := s.config.readEvents(response.Header, response.Body, response.ContentLength, nil)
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
