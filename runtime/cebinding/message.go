package cebinding

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/lenient"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// message is a received message, with its headers sorted by what they are for.
type message struct {
	*Protocol
	body []byte
	// fields has the values of the attribute headers, which are not decoded yet.
	fields      []format.Field
	contentType string
	tracing     [len(tracingHeaders)]string
	unusual     lenient.Headers
	// format is nil in binary mode.
	format *format.Format
	batch  bool
	err    error

	// addFunc is the add method, bound once so that scanning allocates nothing.
	addFunc func(name, value string) bool
}

var messages = sync.Pool{New: func() any {
	m := new(message)
	m.addFunc = m.add
	return m
}}

func (m *message) release() {
	clear(m.fields)
	*m = message{fields: m.fields[:0], addFunc: m.addFunc}
	messages.Put(m)
}

// scan collects the headers and selects the mode. The caller releases the result.
func (p *Protocol) scan(headers iter.Seq2[string, string], body []byte) *message {
	m := messages.Get().(*message)
	m.Protocol, m.body = p, body
	headers(m.addFunc)
	m.fields, m.contentType = m.unusual.Complete(m.fields, m.contentType)
	switch {
	case isEnvelope(m.contentType):
		m.format, m.batch = format.ByMediaType(m.contentType)
		if m.format == nil {
			m.err = fmt.Errorf("%w %.80q: the event formats are JSON and protobuf",
				runtime.ErrUnsupportedContentType, m.contentType)
		}
	case lenient.SpecVersion(m.fields) != "":
		return m // Binary mode.
	case !p.http:
		// Without a version header, the body may be a whole event.
		m.format = format.JSON
	case mediatype.IsJSON(m.contentType):
		// Over HTTP, such a body has to be labelled as JSON. A web page can make a browser post
		// text or unlabelled bytes to another site, and so could otherwise forge an event.
		m.format, m.batch = format.JSON, lenient.IsJSONArray(body)
	}
	m.body = lenient.WithoutRegistryFrame(body, m.format == format.Protobuf)
	return m
}

func (m *message) add(header, value string) bool {
	switch {
	case m.IsAttributeHeader(header):
		if len(m.fields) <= format.MaxFields {
			m.fields = append(m.fields, format.Field{Name: m.names.attribute(header), Value: ceattr.String(value)})
		}
	case len(header) == len(m.settings.ContentTypeHeader) && hasPrefixFold(header, m.settings.ContentTypeHeader):
		m.addContentType(value)
	case m.http && hasPrefixFold(header, "Trace"):
		for i, tracing := range tracingHeaders {
			if strings.EqualFold(header, tracing.header) {
				// HTTP joins the values of a repeated header with commas.
				m.tracing[i] = strings.TrimPrefix(m.tracing[i]+","+value, ",")
			}
		}
	case !m.http:
		m.unusual.Note(header, value)
	}
	return true
}

func (m *message) addContentType(value string) {
	if value == "" {
		return
	}
	value = strings.ReplaceAll(value, "\t", " ") // A header may hold a tab, and an attribute may not.
	if m.contentType != "" && mediatype.Essence(m.contentType) != mediatype.Essence(value) {
		m.err = errors.New("datacontenttype: Content-Type occurs twice, with different values, so the body cannot be parsed")
	}
	m.contentType = value
}
