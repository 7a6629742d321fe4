package cehttp

import (
	"bytes"
	"io"
	"maps"
	"net/http"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

// message is the headers and body of a request or a response.
type message struct {
	header http.Header
	body   []byte
	// id is what a Signer calls the message. It is empty if there is no signer.
	id string
}

// eventMessage validates e and writes it as a message. If header is not nil it
// has to be empty, and the message may use it in place of a new map.
func (c *config) eventMessage(e *runtime.Event, header http.Header) (message, error) {
	const (
		usualCoreHeaders = 7
		smallMapCapacity = 8 // A map of up to this many entries never has to grow.
	)
	count := usualCoreHeaders + e.Extensions.Len()
	if c.write.Structured || c.write.Protobuf {
		count = 1
	}
	if header == nil || count+len(c.header) > smallMapCapacity {
		header = make(http.Header, count+len(c.header))
	}
	// One array holds the values of all the headers, which saves an allocation for each.
	values := make([]string, 0, count)
	body, err := cebinding.HTTP.Write(e, c.write, func(name, value string) {
		values = append(values, value)
		header[name] = values[len(values)-1 : len(values) : len(values)]
	})
	if err != nil {
		return message{}, err
	}
	m := c.finishMessage(header, body)
	if c.signer != nil {
		// Write falls back to binary mode for a payload that version 0.2 cannot embed.
		if hasAttributeHeaders(header) {
			return message{}, errUnsignedAttributes
		}
		m.id = eventMessageID(e)
	}
	return m, nil
}

// batchMessage joins events, whose bodies are envelopes, into one message.
func (c *config) batchMessage(events []*outgoing) message {
	envelopes := make([][]byte, len(events))
	for i, o := range events {
		envelopes[i] = o.body
	}
	contentType, body := c.write.Batch(envelopes)
	m := c.finishMessage(http.Header{"Content-Type": {contentType}}, body)
	if c.signer != nil {
		m.id = batchMessageID(events)
	}
	return m
}

// finishMessage adds the configured headers, and compresses the body if that is configured.
func (c *config) finishMessage(header http.Header, body []byte) message {
	maps.Copy(header, c.header)
	if c.gzip && len(body) > 0 {
		header.Set("Content-Encoding", "gzip")
		body = compress(body)
	}
	return message{header: header, body: body}
}

func hasAttributeHeaders(header http.Header) bool {
	for name := range header {
		if cebinding.HTTP.IsAttributeHeader(name) {
			return true
		}
	}
	return false
}

func (m message) attachTo(r *http.Request) {
	body := m.body
	r.Header = m.header
	r.ContentLength = int64(len(body))
	r.Body = newBodyReader(body)
	r.GetBody = func() (io.ReadCloser, error) { return newBodyReader(body), nil }
}

func newBodyReader(body []byte) io.ReadCloser {
	if len(body) == 0 {
		return http.NoBody
	}
	// net/http recognizes this pair of types, and sends such a body in one write with the headers.
	return io.NopCloser(bytes.NewReader(body))
}
