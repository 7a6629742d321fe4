// Package cenats carries events over NATS JetStream, at least once.
//
// A [Sender] publishes to subjects that a stream of yours captures.
// [NewConsumer] reads that stream through a durable pull consumer. [Consume],
// [DeadLetters] and [Resend] are short forms of its methods.
package cenats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

// Sender is a [runtime.Sender] that publishes to JetStream.
type Sender struct {
	js     jetstream.JetStream
	prefix string
	write  cebinding.WriteOptions
}

// SenderOption configures a [Sender].
type SenderOption func(*Sender)

// WithStructured writes each event as one JSON document, attributes included.
func WithStructured() SenderOption { return func(s *Sender) { s.write.Structured = true } }

// WithSpecVersion writes version "0.3" or "0.2" of CloudEvents in place of "1.0".
func WithSpecVersion(version string) SenderOption {
	return func(s *Sender) { s.write.SpecVersion = version }
}

// NewSender returns a sender that publishes each event to subjectPrefix + "." +
// its type. A stream has to capture subjectPrefix + ".>". What a subject cannot
// hold literally, such as a space or a wildcard in a type, is percent-escaped.
func NewSender(js jetstream.JetStream, subjectPrefix string, opts ...SenderOption) (*Sender, error) {
	if js == nil {
		return nil, errors.New("cenats: NewSender needs a JetStream")
	}
	if err := checkPrefix(subjectPrefix); err != nil {
		return nil, fmt.Errorf("cenats: %w", err)
	}
	s := &Sender{js: js, prefix: subjectPrefix}
	for _, opt := range opts {
		opt(s)
	}
	if err := s.write.Check(); err != nil {
		return nil, fmt.Errorf("cenats: %w", err)
	}
	return s, nil
}

// Send publishes the events in order, and returns once the stream has
// acknowledged each. It gives up when ctx ends, or when the server has been
// silent for the JetStream's default timeout.
//
// Many events are on their way at once, but only one for each partition key. So
// no event is stored after an earlier one of its key has failed.
//
// Sending an event again is safe. Within its duplicate window, the stream stores
// only the first of the events that have the same source, id, type and payload.
func (s *Sender) Send(ctx context.Context, events ...*runtime.Event) error {
	maxPayload := int(s.js.Conn().MaxPayload())
	batch, err := runtime.PrepareSend(events, func(e *runtime.Event) (outgoing, error) {
		return s.prepare(e, maxPayload)
	})
	if err != nil {
		return err
	}
	outcomes := publish(ctx, s.js, batch)
	for i, err := range outcomes {
		if errors.Is(err, nats.ErrConnectionClosed) {
			outcomes[i] = fmt.Errorf("%w: %w", runtime.ErrTargetUnusable, err)
		}
	}
	return runtime.SendResult(events, outcomes, isRetryable)
}

func (s *Sender) prepare(e *runtime.Event, maxPayload int) (outgoing, error) {
	msg := &nats.Msg{Header: nats.Header{}}
	values := make([]string, 0, 8+e.Extensions.Len()) // One array for all headers.
	setHeader := func(name, value string) {
		values = append(values, value)
		msg.Header[name] = values[len(values)-1 : len(values) : len(values)]
	}
	var err error
	if msg.Data, err = protocol.Write(e, s.write, setHeader); err != nil {
		return outgoing{}, err
	}
	if msg.Subject = subjectOf(s.prefix, e.Type); len(msg.Subject) > maxSubjectBytes {
		return outgoing{}, fmt.Errorf("%w: the event's type makes it longer than %d bytes", nats.ErrBadSubject, maxSubjectBytes)
	}
	// The subject stands for the type, and lets one event go to two prefixes of a stream.
	id := messageID(e.Data, msg.Subject, e.Source, e.ID)
	setHeader(jetstream.MsgIDHeader, id)
	if size := msg.Size() - len(msg.Subject); size > maxPayload && maxPayload > 0 {
		return outgoing{}, fmt.Errorf("%w: the event takes %d bytes, and the server allows %d", nats.ErrMaxPayload, size, maxPayload)
	}
	// A replicated stream refuses a duplicate while it is still storing the
	// original, so an event without a key waits for its own earlier copy.
	return outgoing{msg: msg, key: cmp.Or(e.PartitionKey(), id)}, nil
}

func isRetryable(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.Code != http.StatusBadRequest
	}
	return !errors.Is(err, nats.ErrMaxPayload) && !errors.Is(err, nats.ErrConnectionClosed)
}
