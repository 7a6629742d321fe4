package cebinding

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
)

// ErrBatchTooLong is the cause when a batch has more events than [Protocol.ReadAll] was told to take.
var ErrBatchTooLong = format.ErrBatchTooLong

// Pairs yields each value of a header map, such as an http.Header, with its name.
func Pairs(header map[string][]string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for name, values := range header {
			for _, value := range values {
				if !yield(name, value) {
					return
				}
			}
		}
	}
}

// Read returns the one event in a message, validated. Its error is a received
// [*runtime.InvalidEventError]. In binary mode the event keeps body and the
// header values, so the caller must not reuse their memory.
func (p *Protocol) Read(headers iter.Seq2[string, string], body []byte) (*runtime.Event, error) {
	m := p.scan(headers)
	defer m.release()
	e := new(runtime.Event)
	if err := m.read(body, e); err != nil {
		return nil, err
	}
	return e, nil
}

// ReadAll is like Read, but also takes a batch of at most limit events.
func (p *Protocol) ReadAll(headers iter.Seq2[string, string], body []byte, limit int) (events []*runtime.Event, batch bool, err error) {
	m := p.scan(headers)
	defer m.release()
	if !m.batch || m.err != nil {
		one := new(struct { // The event and its list are allocated together.
			event runtime.Event
			list  [1]*runtime.Event
		})
		if err := m.read(body, &one.event); err != nil {
			return nil, false, err
		}
		one.list[0] = &one.event
		return one.list[:], false, nil
	}
	events, err = readBatch(m.format, body, limit)
	return events, true, err
}

// HasEvent reports whether the headers of a message claim that it holds an event.
func (p *Protocol) HasEvent(headers iter.Seq2[string, string]) bool {
	m := p.scan(headers)
	defer m.release()
	return len(m.fields) > 0 || isEnvelope(m.mediaType)
}

func readBatch(f *format.Format, body []byte, limit int) ([]*runtime.Event, error) {
	events := []*runtime.Event{}
	err := f.ReadBatch(body, limit, func(e format.Event) {
		events = append(events, &runtime.Event{Attributes: runtime.Attributes(e.Attributes), Data: e.Data})
	})
	if err != nil {
		return nil, &runtime.InvalidEventError{Received: true, Err: err}
	}
	return events, nil
}

// message is what the headers of a message say.
type message struct {
	*Protocol
	// fields has the values of the attribute headers, still coded.
	fields    []format.Field
	tracing   [len(tracingHeaders)]string
	mediaType string
	// format is nil in binary mode.
	format *format.Format
	batch  bool
	err    error

	// addFunc is add, bound once so that scanning allocates nothing.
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

// scan collects the headers and selects the mode.
func (p *Protocol) scan(headers iter.Seq2[string, string]) *message {
	m := messages.Get().(*message)
	m.Protocol = p
	headers(m.addFunc)
	switch {
	case isEnvelope(m.mediaType):
		if m.format, m.batch = format.ByMediaType(m.mediaType); m.format == nil {
			m.err = fmt.Errorf("%w %.80q: the event formats are JSON and protobuf", runtime.ErrUnsupportedContentType, m.mediaType)
		}
	case !p.http && (m.mediaType == "" || p.settings.PrefixedContentType) && format.Find(m.fields, "specversion") == "":
		m.format = format.JSON // Brokers had structured JSON before they had headers.
	}
	return m
}

func (m *message) add(header, value string) bool {
	switch {
	case m.IsAttributeHeader(header):
		if len(m.fields) <= format.MaxFields {
			m.fields = append(m.fields, format.Field{Name: m.attributeName(header), Value: ceattr.String(value)})
		}
	case len(header) == len(m.settings.ContentTypeHeader) && hasPrefixFold(header, m.settings.ContentTypeHeader) && value != "":
		if m.mediaType != "" && !strings.EqualFold(m.mediaType, value) {
			m.err = errors.New("datacontenttype: Content-Type occurs twice, with different values")
		}
		m.mediaType = strings.ReplaceAll(value, "\t", " ") // A header may hold a tab, and an attribute may not.
	case m.http && hasPrefixFold(header, "Trace"):
		for i, tracing := range tracingHeaders {
			if strings.EqualFold(header, tracing.header) {
				m.tracing[i] = strings.TrimPrefix(m.tracing[i]+","+value, ",")
			}
		}
	}
	return true
}

// read fills e with the one event of the message.
func (m *message) read(body []byte, e *runtime.Event) error {
	err := m.err
	switch {
	case err != nil:
	case m.batch:
		err = fmt.Errorf("%w %.80q: one event is expected, not a batch", runtime.ErrUnsupportedContentType, m.mediaType)
	case m.format != nil:
		var whole format.Event
		whole, err = m.format.Read(body)
		e.Attributes, e.Data = runtime.Attributes(whole.Attributes), whole.Data
	default:
		err = m.readHeaders((*format.Attributes)(&e.Attributes))
		if len(body) > 0 || m.settings.Tombstones {
			e.Data = body
		}
	}
	if err != nil {
		return &runtime.InvalidEventError{ID: e.ID, Source: e.Source, Type: e.Type, Received: true, Err: err}
	}
	return nil
}

// readHeaders fills a from the headers of binary mode.
func (m *message) readHeaders(a *format.Attributes) error {
	if len(m.fields) > format.MaxFields {
		return format.ErrTooManyAttributes
	}
	specVersion := format.Find(m.fields, "specversion")
	if specVersion == "" && m.http {
		return errors.New("specversion: there is no ce-specversion header, " +
			"and the Content-Type is not an event format such as " + format.JSON.MediaType)
	}
	v, err := format.VersionOf(unquote(percentDecode(specVersion)))
	if err != nil {
		return err
	}
	if m.http && v.Maps {
		if m.fields, err = m.joinMaps(v, m.fields); err != nil {
			return err
		}
	} else {
		m.decodeFields(v, m.fields)
	}
	if m.mediaType != "" && (!m.settings.PrefixedContentType || format.Find(m.fields, v.ContentTypeName) == "") {
		m.fields = slices.DeleteFunc(m.fields, func(f format.Field) bool { return f.Name == v.ContentTypeName })
		m.fields = append(m.fields, format.Field{Name: v.ContentTypeName, Value: ceattr.String(m.mediaType)})
	}
	for i, text := range m.tracing {
		if name := tracingHeaders[i].name; v.PlainTracing && text != "" && format.Find(m.fields, name) == "" {
			m.fields = append(m.fields, format.Field{Name: name, Value: ceattr.String(text)})
		}
	}
	return v.Assemble(a, m.fields)
}

func (p *Protocol) decodeFields(v *format.Version, fields []format.Field) {
	for i, field := range fields {
		if text := field.Value.String(); strings.HasPrefix(text, `"`) || strings.IndexByte(text, '%') >= 0 {
			fields[i].Value = ceattr.String(p.decodeValue(v, field.Name, text))
		}
	}
}
