// Package cehttp sends and receives CloudEvents over HTTP.
//
// A [Sender] delivers events to one URL, with retries. [ListenAndServe] and
// [NewHandler] pass received events to a [runtime.Handler]. [ReadRequest] and
// [WriteRequest] are the mapping alone, for use with any client or server.
//
// Receivers read binary, structured and batch modes, the JSON and protobuf event
// formats, and versions 1.0, 0.3 and 0.2, without being told which to expect.
package cehttp

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

var (
	// ErrTooLarge is the cause when a body or a batch is past its limit.
	ErrTooLarge = errors.New("too large")

	// ErrUnauthorized says that a request lacks the token given to [WithBearerToken].
	ErrUnauthorized = errors.New("the bearer token is missing or wrong")
)

// ReadRequest returns the events in r, validated: one, or those of a batch. It
// heeds the options for limits and tokens. If the fault is in what was sent, its
// error is a [*runtime.InvalidEventError].
func ReadRequest(r *http.Request, opts ...HandlerOption) ([]*runtime.Event, error) {
	c := configure(opts, HandlerOption.applyToHandler)
	if c.err != nil {
		return nil, c.err
	}
	events, _, err := c.readRequest(r, nil)
	return events, err
}

func (c *config) readRequest(r *http.Request, pace *pacer) (events []*runtime.Event, batch bool, err error) {
	if !c.authorizes(r) {
		return nil, false, ErrUnauthorized
	}
	return c.readEvents(r.Header, r.Body, r.ContentLength, pace)
}

// readEvents reads a request or a response, which map to events alike.
func (c *config) readEvents(header http.Header, content io.Reader, length int64, pace *pacer) (events []*runtime.Event, batch bool, err error) {
	body, err := readBody(header, content, length, c.maxBodyBytes, pace)
	if err != nil {
		return nil, false, err
	}
	events, batch, err = c.protocol.ReadAll(cebinding.Pairs(header), body, c.maxBatchEvents)
	if errors.Is(err, cebinding.ErrBatchTooLong) {
		err = invalidf("the batch is %w: the limit is %d events", ErrTooLarge, c.maxBatchEvents)
	}
	return events, batch, err
}

// WriteRequest validates e and makes it the headers and body of r, in place of
// any event that r held. It heeds the options for version, mode, format, gzip,
// headers and tokens. The body may share memory with e.Data.
func WriteRequest(r *http.Request, e *runtime.Event, opts ...SenderOption) error {
	c := configure(opts, SenderOption.applyToSender)
	switch {
	case c.err != nil:
		return c.err
	case e == nil:
		return runtime.ErrNilEvent
	}
	header := r.Header
	if len(header) > 0 {
		header = nil // A new map takes what is kept, and r stays whole if e is invalid.
	}
	m, err := c.eventMessage(e, header)
	if err != nil {
		return err
	}
	if header == nil {
		for name, values := range r.Header {
			if _, replaced := m.header[name]; !replaced && !carriesEvent(name) {
				m.header[name] = values
			}
		}
	}
	m.attachTo(r)
	r.Host = cmp.Or(c.host, r.Host)
	return nil
}

// message is the headers and body of a request or a response.
type message struct {
	header http.Header
	body   []byte
}

// eventMessage writes e. It may use header, which has to be empty or nil.
func (c *config) eventMessage(e *runtime.Event, header http.Header) (message, error) {
	const usualCoreHeaders = 7
	count := usualCoreHeaders + e.Extensions.Len()
	if c.write.Structured || c.write.Protobuf {
		count = 1
	}
	const fitsWithoutGrowing = 8
	if header == nil || count+len(c.header) > fitsWithoutGrowing {
		header = make(http.Header, count+len(c.header))
	}
	values := make([]string, 0, count) // One array backs the values of all headers.
	body, err := cebinding.HTTP.Write(e, c.write, func(name, value string) {
		values = append(values, value)
		header[name] = values[len(values)-1 : len(values) : len(values)]
	})
	if err != nil {
		return message{}, err
	}
	return c.finishMessage(header, body), nil
}

func (c *config) batchMessage(envelopes [][]byte) message {
	contentType, body := c.write.Batch(envelopes)
	return c.finishMessage(http.Header{"Content-Type": {contentType}}, body)
}

func (c *config) finishMessage(header http.Header, body []byte) message {
	if c.header != nil {
		maps.Copy(header, c.header)
	}
	if c.gzip && len(body) > 0 {
		header.Set("Content-Encoding", "gzip")
		body = compress(body)
	}
	return message{header, body}
}

func (m message) attachTo(r *http.Request) {
	r.Header, r.ContentLength = m.header, int64(len(m.body))
	body := m.body
	r.Body, r.GetBody = open(body), func() (io.ReadCloser, error) { return open(body), nil }
}

func open(body []byte) io.ReadCloser {
	if len(body) == 0 {
		return http.NoBody
	}
	// net/http knows this pair of types, and sends such a body in one write with the headers.
	return io.NopCloser(bytes.NewReader(body))
}
