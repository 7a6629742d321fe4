package eventschema

import (
	"strings"

	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Builder makes schemas that share one set of definitions.
type Builder struct {
	// Definitions has the messages that the schemas so far refer to.
	Definitions Object[*Schema]

	rules   *constraint.Index
	home    string
	defined map[*protogen.Message]bool
}

// NewBuilder returns a builder for a document that will have the definitions at home, such as "#/$defs/".
func NewBuilder(rules *constraint.Index, home string) *Builder {
	return &Builder{rules: rules, home: home, defined: map[*protogen.Message]bool{}}
}

// Define adds the schema of an event to the definitions, and returns a reference to it.
func (b *Builder) Define(event *model.Event) *Schema {
	name := string(event.Message.Desc.FullName()) + "-event" // No message has a hyphen in its name.
	s := b.Event(event)
	b.Definitions.Add(name, s)
	return &Schema{Ref: b.home + name}
}

// Event returns the schema of a whole event.
func (b *Builder) Event(event *model.Event) *Schema {
	s := &Schema{
		Title:       event.Label(),
		Description: model.Prose(event.Message.Comments),
		Deprecated:  model.IsDeprecated(event.Message.Desc),
		Type:        "object",
		Required:    []string{"specversion", "type", "id", "source"},
	}
	s.Properties.Add("specversion", oneOfTexts("1.0"))
	s.Properties.Add("type", oneOfTexts(event.Types()...))
	s.Properties.Add("id", attribute(ceattr.KindString, "", event.ID))
	s.Properties.Add("source", attribute(ceattr.KindURIRef, "", event.Source))
	s.Properties.Add("subject", attribute(ceattr.KindString, "", event.Subject))
	s.Properties.Add("time", attribute(ceattr.KindTimestamp, "", model.Template{}))
	s.Properties.Add("datacontenttype", &Schema{Type: "string", Description: "Senders write " + string(event.Encoding) + "."})
	s.Properties.Add("dataschema", attribute(ceattr.KindURI, "", model.Template{Text: event.DataSchema}))
	for _, x := range event.AllExtensions() {
		value := attribute(x.Kind, x.Description, x.Value)
		if x.Required {
			s.Required, value.MinLength = append(s.Required, x.Name), new(int64(1))
		} else {
			value.MinLength = nil // An empty attribute counts as unset.
		}
		s.Properties.Add(x.Name, value)
	}
	requireSelector(s, event)
	s.Properties.Add("data", b.value(b.rules.Payload(event.Payload)))
	s.Properties.Add("data_base64", &Schema{
		Type: "string", ContentEncoding: "base64",
		Description: "The payload as a binary protobuf " + string(event.Payload.Desc.FullName()) + ", in place of data.",
	})
	if len(event.Payload.Fields) > 0 {
		s.OneOf = []*Schema{having("data"), having("data_base64")}
	}
	return s
}

// attribute accepts the canonical string of every type, which is all that is left after a trip through a header.
func attribute(kind ceattr.Kind, description string, template model.Template) *Schema {
	s := &Schema{Type: "string", MinLength: new(int64(1))}
	switch kind {
	case ceattr.KindBoolean:
		s = anyOf(&Schema{Type: "boolean"}, oneOfTexts("true", "false"))
	case ceattr.KindInteger:
		s = anyOf(append(integers(constraint.Int32.Domain()), &Schema{Type: "string", Pattern: "^-?(0|[1-9][0-9]{0,9})$"})...)
	case ceattr.KindBinary:
		s.ContentEncoding, s.Pattern = "base64", base64Pattern
	case ceattr.KindURI:
		s.Format = "uri"
	case ceattr.KindURIRef:
		s.Format = "uri-reference"
	case ceattr.KindTimestamp:
		s.Format, s.Pattern = "date-time", timePattern
	}
	if !template.IsZero() {
		description = paragraphs(description, "Senders write: "+template.Text)
	}
	s.Description = description
	return s
}

func paragraphs(first, second string) string { return strings.TrimSpace(first + "\n\n" + second) }
