// Package example makes up an event that satisfies a schema, for documentation.
// The same schema always gives the same event.
package example

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl"
)

// attempts is how many payloads are tried against rules that span several fields.
const attempts = 40

var moment = time.Date(2025, time.January, 15, 9, 30, 0, 0, time.UTC)

var attributeSamples = map[ceattr.Kind]string{
	ceattr.KindString: "example", ceattr.KindBoolean: "true", ceattr.KindInteger: "1", ceattr.KindBinary: "ZXhhbXBsZQ==",
	ceattr.KindURI: "https://example.com/", ceattr.KindURIRef: "/example", ceattr.KindTimestamp: moment.Format(time.RFC3339),
}

// Event returns an event in the JSON format, with a JSON payload, and whether
// that payload satisfies the rules. It cannot if they defeat guessing, as a checksum does.
func Event(rules *constraint.Index, event *model.Event) (text jsontext.Value, valid bool) {
	payload, valid := search(rules, event)
	data, err := protojson.MarshalOptions{Resolver: emptyTypes{}, AllowPartial: true}.Marshal(payload.Interface())
	if err != nil {
		data, valid = []byte("{}"), false
	}
	e := runtime.Event{Attributes: attributes(event, payload), Data: data}
	if text, err = e.MarshalJSON(); err != nil || text.Compact() != nil {
		return jsontext.Value("{}"), false
	}
	return text, valid
}

// search returns a valid payload as close as it can to the first attempt, which reads best, or else that attempt.
func search(rules *constraint.Index, event *model.Event) (payload protoreflect.Message, valid bool) {
	passes := func() bool {
		return rules.Validate(payload.Interface()) == nil && proto.CheckInitialized(payload.Interface()) == nil
	}
	var first protoreflect.Message
	for attempt := range attempts {
		filler := newFiller(rules, event, attempt)
		if payload = filler.payload(event.Payload); attempt == 0 {
			first = payload
		}
		if passes() {
			restore(payload, first, passes)
			return payload, true
		}
		if filler.exhausted() {
			break
		}
	}
	return first, false
}

// restore gives each field of a message the value that it has in first, as far as the whole payload still passes.
func restore(message, first protoreflect.Message, passes func() bool) {
	fields := first.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		had, own := message.Has(field), message.Get(field)
		displaces := !had && field.ContainingOneof() != nil && message.WhichOneof(field.ContainingOneof()) != nil
		if !first.Has(field) || had && own.Equal(first.Get(field)) || displaces {
			continue
		}
		if message.Set(field, first.Get(field)); passes() {
			continue
		}
		if message.Clear(field); had {
			message.Set(field, own)
		}
		if inner, ok := own.Interface().(protoreflect.Message); ok && had && !constraint.IsWellKnown(inner.Descriptor()) {
			restore(inner, first.Get(field).Message(), passes)
		}
	}
}

// attributes fills in templates as generated code does, and makes up what a caller would supply.
func attributes(event *model.Event, payload protoreflect.Message) runtime.Attributes {
	render := func(template model.Template, kind ceattr.Kind, otherwise string) string {
		var a runtime.Attributes
		parts := make([]ceimpl.Part, len(template.Parts))
		for i, part := range template.Parts {
			parts[i] = fill(part, payload)
		}
		draft := new(ceimpl.Spec).Draft(&a, nil)
		if draft.Subject(parts...); a.Subject == "" || kind.Check(a.Subject) != nil {
			return otherwise
		}
		return a.Subject
	}
	a := runtime.Attributes{
		SpecVersion: "1.0", Type: event.Type, Time: moment,
		ID:              render(event.ID, ceattr.KindString, "01946945-07c0-7a3e-9d41-5b8f2c6e1a70"),
		Source:          render(event.Source, ceattr.KindURIRef, attributeSamples[ceattr.KindURIRef]),
		Subject:         render(event.Subject, ceattr.KindString, ""),
		DataContentType: string(runtime.EncodingJSON),
		DataSchema:      event.DataSchema,
	}
	if value, ok := lookUp(event.TimeField, payload); ok {
		fields := value.Message().Descriptor().Fields()
		a.Time = time.Unix(value.Message().Get(fields.ByName("seconds")).Int(), value.Message().Get(fields.ByName("nanos")).Int()).UTC()
	}
	for _, x := range event.AllExtensions() {
		a.Extensions.Set(x.Name, ceattr.Of(x.Kind, render(x.Value, x.Kind, attributeSamples[x.Kind])))
	}
	return a
}

func lookUp(path model.FieldPath, payload protoreflect.Message) (value protoreflect.Value, present bool) {
	value = protoreflect.ValueOf(payload)
	for _, field := range path {
		present = value.Message().Has(field.Desc) || !field.Desc.HasPresence()
		value = value.Message().Get(field.Desc)
	}
	return value, present
}

func fill(part model.Part, payload protoreflect.Message) ceimpl.Part {
	if part.Path == nil {
		return ceimpl.Text(part.Literal)
	}
	value, present := lookUp(part.Path, payload)
	filled := ceimpl.Text(value.String())
	switch typed := value.Interface().(type) {
	case []byte:
		filled = ceimpl.Field("", typed)
	case protoreflect.EnumNumber:
		if named := part.Path.Leaf().Enum.Desc.Values().ByNumber(typed); named != nil {
			filled = ceimpl.Text(string(named.Name()))
		}
	}
	if part.Escaped {
		filled = filled.Escaped()
	}
	return filled.If(present)
}
