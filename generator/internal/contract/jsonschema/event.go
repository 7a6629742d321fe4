package jsonschema

import (
	"strings"

	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Builder makes schemas that share one set of definitions.
type Builder struct {
	// Definitions holds every message that a schema built so far refers to.
	Definitions Object[*Schema]

	rules     *constraint.Index
	refPrefix string
	defined   map[*protogen.Message]bool
}

// NewBuilder returns a builder for a document in which references to the definitions begin with refPrefix, such as "#/$defs/".
func NewBuilder(rules *constraint.Index, refPrefix string) *Builder {
	return &Builder{rules: rules, refPrefix: refPrefix, defined: map[*protogen.Message]bool{}}
}

// Define adds the schema of an event to the definitions, and returns a reference to it.
func (b *Builder) Define(event *model.Event) *Schema {
	name := string(event.Message.Desc.FullName()) + "-event" // No message has a hyphen in its name.
	s := b.Event(event)
	b.Definitions.Add(name, s)
	return &Schema{Ref: b.refPrefix + name}
}

// Event returns the schema of a whole event in structured mode.
func (b *Builder) Event(event *model.Event) *Schema {
	s := attributes(event, attributeInJSON)
	s.Title = event.Label()
	s.Description = model.Prose(event.Message.Comments)
	s.Deprecated = model.IsDeprecated(event.Message.Desc)
	s.Properties.Add("data", b.value(b.rules.Payload(event.Payload)))
	s.Properties.Add("data_base64", &Schema{
		Type: "string", ContentEncoding: "base64",
		Description: "The payload as a binary protobuf " + string(event.Payload.Desc.FullName()) + ", in place of data.",
	})
	if len(event.Payload.Fields) > 0 {
		s.OneOf = []*Schema{requiring("data"), requiring("data_base64")}
	}
	return s
}

// Body returns the schema of the body of a binary-mode message.
func (b *Builder) Body(event *model.Event) *Schema {
	if event.Encoding == runtime.EncodingProtobuf {
		return &Schema{Type: "string", Format: "binary", Description: "A binary protobuf " + string(event.Payload.Desc.FullName()) + "."}
	}
	return b.value(b.rules.Payload(event.Payload))
}

// Headers returns the schema of the headers of a binary-mode message, where headerName names the header of each attribute.
func Headers(event *model.Event, headerName func(attribute string) string) *Schema {
	s := attributes(event, attributeAsText)
	for i, property := range s.Properties {
		s.Properties[i].name = headerName(property.name)
	}
	for i, name := range s.Required {
		s.Required[i] = headerName(name)
	}
	return s
}

// attributes returns the schema of an object with the event's attributes, where valueOf gives the schema of each type.
func attributes(event *model.Event, valueOf func(ceattr.Kind) *Schema) *Schema {
	s := &Schema{Type: "object", Required: []string{"specversion", "type", "id", "source"}}
	add := func(name string, kind ceattr.Kind, description, template string) *Schema {
		value := valueOf(kind)
		value.Description = description
		if template != "" {
			value.Description = paragraphs(description, "Senders write: "+template)
		}
		s.Properties.Add(name, value)
		return value
	}
	s.Properties.Add("specversion", stringEnum("1.0"))
	s.Properties.Add("type", stringEnum(event.Types()...))
	add("id", ceattr.KindString, "", event.ID.Text)
	add("source", ceattr.KindURIRef, "", event.Source.Text)
	add("subject", ceattr.KindString, "", event.Subject.Text)
	add("time", ceattr.KindTimestamp, "", "")
	s.Properties.Add("datacontenttype", &Schema{Type: "string", Description: "Senders write " + string(event.Encoding) + "."})
	add("dataschema", ceattr.KindURI, "", event.DataSchema)
	for _, x := range event.AllExtensions() {
		value := add(x.Name, x.Kind, x.Description, x.Value.Text)
		if x.Required {
			s.Required = append(s.Required, x.Name)
			value.MinLength = new(int64(1))
		} else {
			value.MinLength = nil // An empty attribute counts as unset.
		}
	}
	requireSelector(s, event)
	return s
}

// attributeInJSON returns the schema of an attribute in structured mode. A boolean or an integer
// may also be a string, since it loses its type when an event is forwarded through headers.
func attributeInJSON(kind ceattr.Kind) *Schema {
	switch kind {
	case ceattr.KindBoolean:
		return anyOf(&Schema{Type: "boolean"}, attributeAsText(kind))
	case ceattr.KindInteger:
		return anyOf(append(integers(constraint.Int32.Domain()), attributeAsText(kind))...)
	}
	return attributeAsText(kind)
}

// attributeAsText returns the schema of an attribute in its canonical string form, as in a header.
func attributeAsText(kind ceattr.Kind) *Schema {
	s := &Schema{Type: "string", MinLength: new(int64(1))}
	switch kind {
	case ceattr.KindBoolean:
		return stringEnum("true", "false")
	case ceattr.KindInteger:
		return &Schema{Type: "string", Pattern: "^-?(0|[1-9][0-9]{0,9})$"}
	case ceattr.KindBinary:
		s.ContentEncoding, s.Pattern = "base64", base64Pattern
	case ceattr.KindURI:
		s.Format = "uri"
	case ceattr.KindURIRef:
		s.Format = "uri-reference"
	case ceattr.KindTimestamp:
		s.Format, s.Pattern = "date-time", timePattern
	}
	return s
}

func paragraphs(first, second string) string { return strings.TrimSpace(first + "\n\n" + second) }
