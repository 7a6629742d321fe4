package cebinding

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/lenient"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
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

// Read returns the one event in a message. It accepts what [runtime.ReadFields]
// accepts, and its error is a [*runtime.InvalidEventError] with Received set. In binary
// mode the event keeps body and the header values, so the caller must not reuse their memory.
func (p *Protocol) Read(headers iter.Seq2[string, string], body []byte) (*runtime.Event, error) {
	m := p.scan(headers, body)
	defer m.release()
	e := new(runtime.Event)
	if err := m.readOne(e); err != nil {
		return nil, err
	}
	return e, nil
}

// ReadAll is like Read, but also takes a batch of at most limit events.
func (p *Protocol) ReadAll(
	headers iter.Seq2[string, string], body []byte, limit int,
) (events []*runtime.Event, batch bool, err error) {
	m := p.scan(headers, body)
	defer m.release()
	if m.batch && m.err == nil {
		events, err = m.readBatch(limit)
		return events, true, err
	}
	one := new(struct { // The event and its list are allocated together.
		event runtime.Event
		list  [1]*runtime.Event
	})
	if err := m.readOne(&one.event); err != nil {
		return nil, false, err
	}
	one.list[0] = &one.event
	return one.list[:], false, nil
}

// HasEvent reports whether the headers of a message claim that it holds an event.
func (p *Protocol) HasEvent(headers iter.Seq2[string, string]) bool {
	m := p.scan(headers, nil)
	defer m.release()
	return len(m.fields) > 0 || isEnvelope(m.contentType)
}

// readOne fills e with the one event of the message.
func (m *message) readOne(e *runtime.Event) error {
	var err error
	switch {
	case m.err != nil:
		err = m.err
	case m.batch:
		err = fmt.Errorf("%w %.80q: one event is expected, not a batch", runtime.ErrUnsupportedContentType, m.contentType)
	case m.format != nil:
		err = m.readStructured(e)
	default:
		err = m.readBinary(e)
	}
	if err != nil {
		return &runtime.InvalidEventError{ID: e.ID, Source: e.Source, Type: e.Type, Received: true, Err: err}
	}
	return nil
}

func (m *message) readStructured(e *runtime.Event) error {
	err := m.format.Read(m.body, func(d *format.Document) error { return readDocument(e, d) })
	if err != nil && m.format == format.JSON && lenient.SpecVersion(m.fields) != "" && lenient.IsBarePayload(m.body) {
		// The content type is wrong: the message is in binary mode, and has a JSON payload.
		m.contentType = mediatype.JSON
		return m.readBinary(e)
	}
	return m.explain(err)
}

func (m *message) readBinary(e *runtime.Event) error {
	if len(m.body) > 0 || m.settings.Tombstones {
		e.Data = m.body
	}
	return m.readHeaders(&e.Attributes)
}

func (m *message) readBatch(limit int) ([]*runtime.Event, error) {
	events := []*runtime.Event{}
	err := m.format.ReadBatch(m.body, limit, func(d *format.Document) error {
		e := new(runtime.Event)
		events = append(events, e)
		return readDocument(e, d)
	})
	if err != nil {
		return nil, &runtime.InvalidEventError{Received: true, Err: m.explain(err)}
	}
	return events, nil
}

func readDocument(e *runtime.Event, d *format.Document) error {
	err := runtime.ReadFields(&e.Attributes, d.Fields)
	if err == nil {
		e.Data, e.DataContentType, err = lenient.Payload(d, e.DataContentType)
	}
	return err
}

// explain adds to an error why the body was read as a whole event, if no header said that it is one.
func (m *message) explain(err error) error {
	if err == nil || isEnvelope(m.contentType) {
		return err
	}
	return fmt.Errorf("%w, and the body cannot be read as a whole event: %w", m.noVersionError(), err)
}

func (m *message) noVersionError() error {
	return fmt.Errorf("specversion: there is no %s header", strings.ToLower(m.names.header("specversion")))
}

// readHeaders fills a from the headers of binary mode.
func (m *message) readHeaders(a *runtime.Attributes) error {
	if len(m.fields) > format.MaxFields {
		return format.ErrTooManyAttributes
	}
	if !m.settings.PercentCoded {
		m.unusual.Unquote(m.fields)
	}
	specVersion := lenient.SpecVersion(m.fields)
	if specVersion == "" {
		return fmt.Errorf("%w, and the content type is not an event format such as %s",
			m.noVersionError(), format.JSON.MediaType)
	}
	v, err := lenient.Version(unquote(percentDecode(specVersion)))
	if err != nil {
		return err
	}
	if m.http && v.Maps {
		m.fields = m.joinMaps(v, m.fields)
	} else if m.settings.PercentCoded {
		m.decodeFields(v, m.fields)
	}
	m.addContentTypeField(v)
	if v.PlainTracing {
		m.addTracingFields()
	}
	return runtime.ReadFields(a, m.fields)
}

// addContentTypeField makes the content type of the message an attribute. If an attribute
// header has one too, the header that the binding defines for the purpose wins.
func (m *message) addContentTypeField(v *format.Version) {
	if m.contentType == "" {
		return
	}
	if m.settings.PrefixedContentType && format.Find(m.fields, v.ContentTypeName) != "" {
		return
	}
	m.fields = slices.DeleteFunc(m.fields, func(f format.Field) bool { return f.Name == v.ContentTypeName })
	m.fields = append(m.fields, format.Field{Name: v.ContentTypeName, Value: ceattr.String(m.contentType)})
}

// addTracingFields makes attributes of the tracing headers, unless they also came with the prefix.
func (m *message) addTracingFields() {
	for i, text := range m.tracing {
		name := tracingHeaders[i].name
		if text != "" && format.Find(m.fields, name) == "" {
			m.fields = append(m.fields, format.Field{Name: name, Value: ceattr.String(text)})
		}
	}
}
