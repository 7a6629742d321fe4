// Package markdown writes a catalogue of a schema's events, for the teams that consume them.
package markdown

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/example"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const introduction = "These are [CloudEvents](https://cloudevents.io) 1.0. Senders use binary mode by default: the body " +
	"is the payload, and each attribute is a header, such as `ce-type` (on Kafka, `ce_type`). The examples are in structured mode, " +
	"as one JSON object. Be ready for both.\n\nReceivers take a payload as " +
	"[protobuf JSON](https://protobuf.dev/programming-guides/json/) or as binary protobuf. In JSON, a field at its zero value " +
	"is left out unless it is `optional` or in a oneof, 64-bit integers are strings, bytes are base64, and enums go by name. " +
	"Skip fields and enum values that you do not know: senders may add them. Rules are " +
	"[protovalidate](https://protovalidate.com)'s, and `{field}` in an attribute stands for a field of the payload."

type catalogue struct {
	page
	rules *constraint.Index
	// shown has the messages and enums that already have their table.
	shown       map[protoreflect.FullName]bool
	hasServices bool
}

// Document returns the catalogue.
func Document(schema *model.Schema, title string) []byte {
	c := &catalogue{
		rules:       constraint.NewIndex(schema),
		shown:       map[protoreflect.FullName]bool{},
		hasServices: len(schema.Services()) > 0,
	}
	c.block("# %s\n\n%s", escape(title), introduction)
	c.index(schema.Events())
	c.services(schema)
	var payloads []*protogen.Message
	for _, event := range schema.Events() {
		c.event(event)
		payloads = append(payloads, event.Payload)
	}
	c.types(payloads)
	return bytes.TrimSuffix(c.Bytes(), []byte("\n"))
}

func (c *catalogue) index(events []*model.Event) {
	head := []string{"Event", "Type", "Summary"}
	if c.hasServices {
		head = append(head, "Received by")
	}
	var rows [][]string
	for _, event := range events {
		summary, _, _ := strings.Cut(model.Prose(event.Message.Comments), "\n\n")
		row := []string{eventLink(event), code(event.Label()), escape(summary), receivers(event)}
		rows = append(rows, row[:len(head)])
	}
	c.table(head, rows)
}

func eventLink(event *model.Event) string {
	return link(escape(string(event.Message.Desc.Name())), event.Message.Desc)
}

func (c *catalogue) event(event *model.Event) {
	c.heading(2, string(event.Message.Desc.FullName()), escape(string(event.Message.Desc.Name())))
	c.block("%s", deprecation(event.Message.Desc))
	c.prose(model.Prose(event.Message.Comments))
	if c.hasServices {
		c.block("Received by %s.", receivers(event))
	}
	c.block("### Attributes")
	c.table([]string{"Attribute", "Type", "Required", "Value", "Description"}, attributes(event))
	c.block("### Payload")
	declared := fmt.Sprintf("%s in %s", code(string(event.Payload.Desc.FullName())), code(event.Payload.Desc.ParentFile().Path()))
	if event.Payload == event.Message {
		c.block("The payload is %s.", declared)
		c.fields(event.Payload)
	} else {
		c.block("The payload is %s: %s.", typeOf(c.rules.Payload(event.Payload)), declared)
	}
	c.example(event)
}

func (c *catalogue) example(event *model.Event) {
	c.block("### Example")
	e, valid := example.Event(c.rules, event)
	sample := example.JSON(e)
	if !valid {
		c.block("This shows the shape only: its values do not satisfy every rule.")
	}
	if event.Encoding == runtime.EncodingProtobuf {
		c.block("Senders write this payload as binary protobuf, which structured mode carries in `data_base64`. It is shown as JSON.")
	}
	// No line of JSON begins with a backtick, so none can end the fence.
	indented := sample.Clone()
	_ = indented.Indent(jsontext.WithIndent("  ")) // The text is valid JSON.
	c.block("```json\n%s\n```", indented)
	c.block("```sh\ncurl http://localhost:8080/ -H 'Content-Type: application/cloudevents+json' --data-binary '%s'\n```",
		strings.ReplaceAll(string(sample), "'", `'\''`))
}

func attributes(event *model.Event) [][]string {
	value := func(template model.Template, otherwise string) string {
		if template.IsZero() {
			return otherwise
		}
		return code(template.Text)
	}
	var aliases string
	if len(event.Aliases) > 0 {
		aliases = "Also accepted: " + codeList(event.Aliases)
	}
	time := "when the event is made"
	if event.TimeField != nil {
		time = code("{"+event.TimeField.String()+"}") + ", or else " + time
	}
	const chosen = "set by the sender"
	rows := [][]string{
		{"`specversion`", "String", "yes", "`1.0`", ""},
		{"`type`", "String", "yes", code(event.Type), aliases},
		{"`source`", "URI-reference", "yes", value(event.Source, chosen), ""},
		{"`id`", "String", "yes", value(event.ID, "a new UUID"), "Events with the same source and id are duplicates."},
		{"`time`", "Timestamp", "no", time, ""},
		{"`datacontenttype`", "String", "no", code(string(event.Encoding)), ""},
	}
	if !event.Subject.IsZero() {
		rows = append(rows, []string{"`subject`", "String", "no", code(event.Subject.Text), ""})
	}
	if event.DataSchema != "" {
		rows = append(rows, []string{"`dataschema`", "URI", "no", code(event.DataSchema), ""})
	}
	for _, x := range event.AllExtensions() {
		rows = append(rows, []string{code(x.Name), x.Kind.String(), yesOrNo[x.Required], value(x.Value, chosen), escape(x.Description)})
	}
	for _, row := range rows {
		if event.HasSelector() && row[0] == code(event.Selector.Attribute) {
			row[2] = "yes"
		}
	}
	return rows
}

var yesOrNo = map[bool]string{true: "yes", false: "no"}
