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
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/dynamic"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// attempts is how many payloads are tried against rules that span several fields.
const attempts = 40

// exampleTime is the time of every example.
var exampleTime = time.Date(2025, time.January, 15, 9, 30, 0, 0, time.UTC)

var attributeSamples = map[ceattr.Kind]string{
	ceattr.KindString: "example", ceattr.KindBoolean: "true", ceattr.KindInteger: "1", ceattr.KindBinary: "ZXhhbXBsZQ==",
	ceattr.KindURI: "https://example.com/", ceattr.KindURIRef: "/example", ceattr.KindTimestamp: exampleTime.Format(time.RFC3339),
}

// Event returns an example with a JSON payload, and reports whether it is valid.
// It is not if the rules cannot be satisfied by guessing, as with a checksum.
func Event(rules *constraint.Index, event *model.Event) (e *runtime.Event, valid bool) {
	payload, valid := Payload(rules, event)
	data, err := protojson.MarshalOptions{Resolver: emptyTypes{}, AllowPartial: true}.Marshal(payload.Interface())
	if err != nil {
		data, valid = []byte("{}"), false
	}
	e = &runtime.Event{Attributes: attributes(event, payload), Data: data}
	return e, valid && e.Validate() == nil
}

// JSON returns an event in the JSON format on one line, or an empty object if it cannot be written.
func JSON(e *runtime.Event) jsontext.Value {
	encoded, err := e.MarshalJSON()
	text := jsontext.Value(encoded)
	if err != nil || text.Compact() != nil {
		return jsontext.Value("{}")
	}
	return text
}

// Payload returns a payload that satisfies the rules. The first attempt has the most realistic values, so a later
// attempt that is valid gets back as many of them as the rules allow. If none is valid, the result is the first attempt.
func Payload(rules *constraint.Index, event *model.Event) (payload protoreflect.Message, valid bool) {
	passes := func() bool {
		return rules.Validate(payload.Interface()) == nil && proto.CheckInitialized(payload.Interface()) == nil
	}
	var first protoreflect.Message
	for attempt := range attempts {
		filler := newFiller(rules, event, attempt)
		payload = filler.payload(event.Payload)
		if attempt == 0 {
			first = payload
		}
		if passes() {
			restore(payload, first, passes)
			return payload, true
		}
		if filler.isOverLimit() {
			break
		}
	}
	return first, false
}

// restore copies each field of first into message, and undoes that if the whole payload then no longer passes.
func restore(message, first protoreflect.Message, passes func() bool) {
	fields := first.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		wasSet, previous := message.Has(field), message.Get(field)
		isSame := wasSet && previous.Equal(first.Get(field))
		hasOtherCase := !wasSet && field.ContainingOneof() != nil && message.WhichOneof(field.ContainingOneof()) != nil
		if !first.Has(field) || isSame || hasOtherCase {
			continue
		}
		message.Set(field, first.Get(field))
		if passes() {
			continue
		}
		if !wasSet {
			message.Clear(field)
			continue
		}
		message.Set(field, previous)
		// The whole message cannot be copied, but some of its fields may.
		if inner, ok := previous.Interface().(protoreflect.Message); ok && !constraint.IsWellKnown(inner.Descriptor()) {
			restore(inner, first.Get(field).Message(), passes)
		}
	}
}

// attributes fills in templates as generated code does, and makes up what a caller would supply.
func attributes(event *model.Event, payload protoreflect.Message) runtime.Attributes {
	var a runtime.Attributes
	draft := dynamic.Spec(event, nil).Draft(&a, nil)
	dynamic.FillTemplates(&draft, event, payload)
	a.DataContentType = string(runtime.EncodingJSON)
	a.ID = validOr(a.ID, ceattr.KindString, "01946945-07c0-7a3e-9d41-5b8f2c6e1a70")
	a.Source = validOr(a.Source, ceattr.KindURIRef, attributeSamples[ceattr.KindURIRef])
	a.Subject = validOr(a.Subject, ceattr.KindString, "")
	if a.Time.IsZero() {
		a.Time = exampleTime
	}
	draft.Finish()
	for _, x := range event.AllExtensions() {
		value, _ := a.Extensions.Get(x.Name)
		a.Extensions.Set(x.Name, ceattr.Of(x.Kind, validOr(value.String(), x.Kind, attributeSamples[x.Kind])))
	}
	return a
}

func validOr(text string, kind ceattr.Kind, otherwise string) string {
	if text == "" || kind.Check(text) != nil {
		return otherwise
	}
	return text
}

// Options makes up the attributes that the event needs and that its schema leaves to the caller.
func Options(event *model.Event) []runtime.EventOption {
	var options []runtime.EventOption
	if event.Source.IsZero() {
		options = append(options, runtime.WithSource(attributeSamples[ceattr.KindURIRef]))
	}
	for _, x := range event.AllExtensions() {
		if x.IsParameter() {
			options = append(options, func(a *runtime.Attributes) {
				a.Extensions.Set(x.Name, ceattr.Of(x.Kind, attributeSamples[x.Kind]))
			})
		}
	}
	return options
}
