// Package dynamic does at run time, from descriptors, what an event's generated
// constructor does. It makes the same calls into ceimpl, so the two cannot disagree.
package dynamic

import (
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl"
)

// Spec returns what generated code declares for the event, with rules as the payload's validator.
func Spec(event *model.Event, rules ceimpl.Validator) *ceimpl.Spec {
	spec := &ceimpl.Spec{
		Type: event.Type, Aliases: event.Aliases, Selector: event.Selector,
		Encoding: event.Encoding, DataSchema: event.DataSchema, Rules: rules,
	}
	for _, x := range event.Extensions {
		spec.Extensions = append(spec.Extensions, ceimpl.Extension{Name: x.Name, Kind: x.Kind, Required: x.Required})
	}
	return spec
}

// FillTemplates sets the attributes that the schema derives from the payload.
func FillTemplates(draft *ceimpl.Draft, event *model.Event, payload protoreflect.Message) {
	fill := func(template model.Template, set func(...ceimpl.Part)) {
		if template.IsZero() {
			return
		}
		parts := make([]ceimpl.Part, len(template.Parts))
		for i, part := range template.Parts {
			parts[i] = resolve(part, payload)
		}
		set(parts...)
	}
	extension := func(name string, kind ceattr.Kind) func(...ceimpl.Part) {
		return func(parts ...ceimpl.Part) { draft.Extension(name, kind, parts...) }
	}
	fill(event.ID, draft.ID)
	fill(event.Source, draft.Source)
	fill(event.Subject, draft.Subject)
	for _, x := range event.AllExtensions() {
		fill(x.Value, extension(x.Name, x.Kind))
	}
	if value, present := lookUp(event.TimeField, payload); present {
		time, fields := value.Message(), value.Message().Descriptor().Fields()
		draft.Time(&timestamppb.Timestamp{
			Seconds: time.Get(fields.ByName("seconds")).Int(),
			Nanos:   int32(time.Get(fields.ByName("nanos")).Int()),
		})
	}
}

// lookUp returns the value at the end of path. It is present if neither it nor a message above it is unset.
func lookUp(path model.FieldPath, payload protoreflect.Message) (value protoreflect.Value, present bool) {
	value = protoreflect.ValueOf(payload)
	for _, field := range path {
		if field.Desc.HasPresence() && !value.Message().Has(field.Desc) {
			return protoreflect.Value{}, false
		}
		value = value.Message().Get(field.Desc)
	}
	return value, len(path) > 0
}

func resolve(part model.Part, payload protoreflect.Message) ceimpl.Part {
	if part.Path == nil {
		return ceimpl.Text(part.Literal)
	}
	name := part.Path.String()
	value, present := lookUp(part.Path, payload)
	if !present {
		return ceimpl.Field(name, "")
	}
	resolved := ceimpl.Field(name, value.String())
	switch typed := value.Interface().(type) {
	case []byte:
		resolved = ceimpl.Field(name, typed)
	case protoreflect.EnumNumber:
		if named := part.Path.Leaf().Enum.Desc.Values().ByNumber(typed); named != nil {
			resolved = ceimpl.Field(name, string(named.Name()))
		}
	}
	if part.Escaped {
		return resolved.Escaped()
	}
	return resolved
}
