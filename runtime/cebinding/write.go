package cebinding

import (
	"errors"
	"fmt"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/lenient"
)

// WriteOptions says how an event is written. The zero value writes version 1.0 in binary
// mode. It switches to structured JSON for an event that some receivers would misread in binary mode.
type WriteOptions struct {
	// SpecVersion is "1.0", "0.3" or "0.2". Empty means 1.0.
	SpecVersion string
	// Structured and Binary each ask for one mode. The other is still used for
	// an event that this mode cannot carry.
	Structured, Binary bool
	// Protobuf asks for structured mode in the protobuf format.
	Protobuf bool
	// NeedBody is for webhooks, where a message has to have a content type and a body.
	NeedBody bool
}

// Check returns an error if the options contradict each other.
func (o WriteOptions) Check() error {
	_, err := o.version()
	return err
}

func (o WriteOptions) version() (*format.Version, error) {
	v, err := format.VersionNamed(o.SpecVersion)
	switch {
	case err != nil:
		return nil, err
	case o.Binary && (o.Structured || o.Protobuf):
		return nil, errors.New("binary mode excludes structured mode and the protobuf format")
	case o.Protobuf && !v.Protobuf:
		return nil, fmt.Errorf("the protobuf format needs specversion 1.0, not %s", v.Name)
	}
	return v, nil
}

// HasBatches reports whether the chosen version of the specification has a batch mode.
func (o WriteOptions) HasBatches() bool {
	v, err := o.version()
	return err == nil && v.Batches
}

// Batch joins the results of [WriteOptions.Envelope] into the body of one message.
func (o WriteOptions) Batch(envelopes [][]byte) (contentType string, body []byte) {
	return o.format().BatchMediaType, o.format().Join(envelopes)
}

// format returns the event format for structured and batch modes.
func (o WriteOptions) format() *format.Format {
	if o.Protobuf {
		return format.Protobuf
	}
	return format.JSON
}

// prepare returns the version to write, and e in the form that may be sent.
func (o WriteOptions) prepare(e *runtime.Event) (*format.Version, *runtime.Event, error) {
	v, err := o.version()
	if err != nil {
		return nil, nil, err
	}
	e, err = runtime.Sendable(e)
	return v, e, err
}

// Envelope returns e in the event format, for [WriteOptions.Batch]. It refuses and
// corrects events as [runtime.Sendable] does.
func (o WriteOptions) Envelope(e *runtime.Event) ([]byte, error) {
	v, e, err := o.prepare(e)
	if err != nil {
		return nil, err
	}
	fields, err := runtime.AppendFields(make([]format.Field, 0, format.UsualFields), &e.Attributes, v.Name)
	if err != nil {
		return nil, err
	}
	return o.format().Write(v, fields, e.DataSchema, e.Data)
}

// Write passes each header of the message for e to setHeader, and returns the body,
// which may be e.Data itself. It refuses and corrects events as [runtime.Sendable] does.
// After an error it has set no header. Header names and values never hold a control character.
func (p *Protocol) Write(e *runtime.Event, o WriteOptions, setHeader func(name, value string)) (body []byte, err error) {
	v, e, err := o.prepare(e)
	if err != nil {
		return nil, err
	}
	fields, err := runtime.AppendFields(make([]format.Field, 0, format.UsualFields), &e.Attributes, v.Name)
	if err != nil {
		return nil, err
	}
	structured := o.Structured || o.Protobuf
	plain := !structured && p.fitsHeaders(v, fields)
	// Percent-encoding lets headers carry any value, but not every receiver decodes
	// it. So it is used only if the caller asks for binary mode.
	headersWork := plain || (o.Binary && p.settings.PercentCoded)
	if structured || !headersWork || !p.fitsBody(e, o) {
		body, err = o.format().Write(v, fields, e.DataSchema, e.Data)
		if err == nil {
			setHeader(p.settings.ContentTypeHeader, o.format().MediaType)
			return body, nil
		}
		// Binary mode is the last resort for a payload that the format cannot carry.
		if !errors.Is(err, format.ErrPayloadUnsupported) || isEnvelope(e.DataContentType) {
			return nil, err
		}
	}
	p.writeHeaders(v, fields, plain, setHeader)
	return e.Data, nil
}

// SuitsBinary reports whether every receiver would read e correctly in binary mode of version 1.0.
func (p *Protocol) SuitsBinary(e *runtime.Event) bool {
	e, err := runtime.Sendable(e)
	if err != nil {
		return false
	}
	fields, err := runtime.AppendFields(make([]format.Field, 0, format.UsualFields), &e.Attributes, format.V1.Name)
	return err == nil && p.fitsBody(e, WriteOptions{}) && p.fitsHeaders(format.V1, fields)
}

// fitsBody reports whether a receiver would read the payload of e correctly in binary mode.
func (p *Protocol) fitsBody(e *runtime.Event, o WriteOptions) bool {
	switch {
	case isEnvelope(e.DataContentType) && !p.settings.PrefixedContentType:
		return false // The receiver would take the payload for the event.
	case o.NeedBody:
		return len(e.Data) > 0 && e.DataContentType != ""
	case o.Binary:
		return true
	case p.settings.Tombstones:
		return e.Data != nil
	default:
		return e.Data == nil || len(e.Data) > 0 // An empty body reads as no payload.
	}
}

// Common HTTP servers and proxies stop at 8 KiB of headers, or at 100 of them.
const maxHeaderBytes, maxHeaders = 6 << 10, 80

// fitsHeaders reports whether every receiver would read the fields correctly from headers.
// That rules out a value that needs percent-encoding, as some SDKs do not decode it.
func (p *Protocol) fitsHeaders(v *format.Version, fields []format.Field) bool {
	if !p.settings.PercentCoded {
		return !lenient.LookLikeJSON(fields)
	}
	size := 0
	for _, field := range fields {
		text := field.Value.String()
		if !p.isContentType(v, field.Name) && needsEncoding(text) {
			return false
		}
		size += len(field.Name) + len(text)
	}
	return !p.http || (size <= maxHeaderBytes && len(fields) <= maxHeaders)
}

// isContentType reports whether an attribute travels as the protocol's own content type.
func (p *Protocol) isContentType(v *format.Version, name string) bool {
	return name == v.ContentTypeName && !p.settings.PrefixedContentType
}

// writeHeaders sets the headers of binary mode. If plain is true, no value needs percent-encoding.
func (p *Protocol) writeHeaders(v *format.Version, fields []format.Field, plain bool, setHeader func(name, value string)) {
	for _, field := range fields {
		text := field.Value.String()
		switch {
		case p.isContentType(v, field.Name):
			setHeader(p.settings.ContentTypeHeader, text)
			continue
		case p.http && v.JSONHeaders:
			text = encodeJSONValue(v, field)
		case p.settings.PercentCoded && !plain:
			text = percentEncode(text, "")
		}
		setHeader(p.names.header(field.Name), text)
	}
	if p.http && v.PlainTracing {
		for _, tracing := range tracingHeaders {
			if text := format.Find(fields, tracing.name); text != "" {
				setHeader(tracing.header, text)
			}
		}
	}
}
