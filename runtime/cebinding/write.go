package cebinding

import (
	"errors"
	"fmt"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
)

// WriteOptions says how an event is written. The zero value is version 1.0 in
// binary mode, or in structured JSON for an event that binary mode serves badly.
type WriteOptions struct {
	SpecVersion string
	// Structured and Binary ask for one mode, as far as it can carry the event.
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

func (o WriteOptions) check(e *runtime.Event) (*format.Version, error) {
	v, err := o.version()
	if err != nil {
		return nil, err
	}
	return v, e.Validate()
}

// Envelope validates e and returns it in the event format, as part of a batch.
func (o WriteOptions) Envelope(e *runtime.Event) ([]byte, error) {
	v, err := o.check(e)
	if err != nil {
		return nil, err
	}
	return o.format().Append(nil, v, (*format.Attributes)(&e.Attributes), e.Data)
}

// Write validates e, passes each header of its message to setHeader, and
// returns the body, which may be e.Data itself. On an error it has set no header.
func (p *Protocol) Write(e *runtime.Event, o WriteOptions, setHeader func(name, value string)) (body []byte, err error) {
	v, err := o.check(e)
	if err != nil {
		return nil, err
	}
	attributes := (*format.Attributes)(&e.Attributes)
	var fields []format.Field
	var clean bool
	structured := o.Structured || o.Protobuf
	if !structured {
		fields = v.AppendFields(make([]format.Field, 0, format.UsualFields), attributes)
		clean = p.fitsHeaders(v, fields)
		structured = !p.fitsBody(e, o) || !clean && !o.Binary
	}
	if structured {
		body, err = o.format().Append(nil, v, attributes, e.Data)
		if err == nil {
			setHeader(p.settings.ContentTypeHeader, o.format().MediaType)
			return body, nil
		}
		if !errors.Is(err, format.ErrPayloadUnfit) || isEnvelope(e.DataContentType) {
			return nil, err
		}
		fields = v.AppendFields(fields[:0], attributes)
	}
	p.writeHeaders(v, fields, clean, setHeader)
	return e.Data, nil
}

// SuitsBinary reports whether binary mode of 1.0 serves a valid event well.
func (p *Protocol) SuitsBinary(e *runtime.Event) bool {
	fields := format.V1.AppendFields(make([]format.Field, 0, format.UsualFields), (*format.Attributes)(&e.Attributes))
	return p.fitsBody(e, WriteOptions{}) && p.fitsHeaders(format.V1, fields)
}

// fitsBody reports whether a receiver gets the payload of e right in binary mode.
func (p *Protocol) fitsBody(e *runtime.Event, o WriteOptions) bool {
	switch {
	case isEnvelope(e.DataContentType) && !p.settings.PrefixedContentType:
		return false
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

// fitsHeaders reports whether every receiver reads the fields alike from
// headers. SDKs disagree about percent-coding.
func (p *Protocol) fitsHeaders(v *format.Version, fields []format.Field) bool {
	if !p.settings.PercentCoded {
		return true
	}
	size := 0
	for _, field := range fields {
		text := field.Value.String()
		if !p.isContentType(v, field.Name) && needsCoding(text) {
			return false
		}
		size += len(field.Name) + len(text)
	}
	return !p.http || size <= maxHeaderBytes && len(fields) <= maxHeaders
}

// isContentType reports whether an attribute travels as the protocol's own content type.
func (p *Protocol) isContentType(v *format.Version, name string) bool {
	return name == v.ContentTypeName && !p.settings.PrefixedContentType
}

// writeHeaders sets the headers of binary mode. If clean, no value needs coding.
func (p *Protocol) writeHeaders(v *format.Version, fields []format.Field, clean bool, setHeader func(name, value string)) {
	for _, field := range fields {
		text := field.Value.String()
		switch {
		case p.isContentType(v, field.Name):
			setHeader(p.settings.ContentTypeHeader, text)
			continue
		case p.http && v.JSONHeaders:
			text = encodeJSONValue(v, field)
		case p.settings.PercentCoded && !clean:
			text = percentEncode(text, "")
		}
		setHeader(p.headerName(field.Name), text)
	}
	if p.http && v.PlainTracing {
		for _, tracing := range tracingHeaders {
			if text := format.Find(fields, tracing.name); text != "" {
				setHeader(tracing.header, text)
			}
		}
	}
}
