package runtime

import (
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/lenient"
)

// Sendable returns e in the form that a [Sender] passes on, or an
// [*InvalidEventError] if it must not be sent.
//
// A valid event is returned as it is. One that departed from the specification
// when it was received is returned as a corrected copy of version 1.0, which shares
// its payload. Only what was received is corrected: an invalid value that the
// program has set is an error.
func Sendable(e *Event) (*Event, error) {
	if e.AsReceived != nil {
		e = &Event{Attributes: e.corrected(), Data: e.Data}
	}
	if err := e.check(); err != nil {
		return nil, e.invalid(err, false)
	}
	return e, nil
}

// corrected returns a copy of a with the producer's mistakes corrected. It leaves alone
// any attribute that the program has changed since the event was received.
func (a Attributes) corrected() Attributes {
	received := a.AsReceived
	a.AsReceived = nil
	correct := func(attribute *string, asReceived string, correction func(string) string) {
		if *attribute == asReceived {
			*attribute = correction(asReceived)
		}
	}
	correct(&a.SpecVersion, received.SpecVersion, func(string) string { return format.V1.Name })
	correct(&a.ID, received.ID, lenient.CorrectText)
	correct(&a.Source, received.Source, lenient.CorrectURI)
	correct(&a.Type, received.Type, lenient.CorrectText)
	correct(&a.Subject, received.Subject, lenient.CorrectText)

	names := lenient.NewNames(a.Extensions)
	var extensions []Field
	for name, value := range a.Extensions.All() {
		if asReceived, ok := received.Extensions.Get(name); ok && value == asReceived {
			if format.V1.CheckExtensionName(name) != nil {
				name = names.Correct(name)
			}
			value = ceattr.Of(value.Kind(), lenient.CorrectText(value.String()))
		}
		extensions = append(extensions, Field{Name: name, Value: value})
	}

	// A value that cannot be made valid for its core attribute is kept in an extension.
	keep := func(name string, value Value) {
		if len(extensions) < format.MaxExtensions {
			extensions = append(extensions, Field{Name: names.Correct(name), Value: value})
		}
	}
	correct(&a.DataSchema, received.DataSchema, func(schema string) string {
		schema = lenient.CorrectURI(schema)
		if format.V1.CheckSchema(schema) == nil {
			return schema
		}
		keep(format.V03.SchemaName, ceattr.URIRef(schema))
		return ""
	})
	correct(&a.DataContentType, received.DataContentType, func(contentType string) string {
		if checkContentType(contentType) == nil {
			return contentType
		}
		keep(lenient.RawPrefix+format.V1.ContentTypeName, ceattr.String(lenient.CorrectText(contentType)))
		return lenient.CorrectContentType(contentType)
	})
	a.Extensions = ceattr.NewExtensions(extensions...)
	return a
}
