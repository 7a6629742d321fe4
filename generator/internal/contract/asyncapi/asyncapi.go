// Package asyncapi writes an AsyncAPI 3 document for a schema's events, from the side of their sender.
package asyncapi

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/eventschema"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/example"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

type document struct {
	AsyncAPI string `json:"asyncapi"`
	Info     struct {
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
	} `json:"info"`
	DefaultContentType string                        `json:"defaultContentType"`
	Channels           eventschema.Object[channel]   `json:"channels"`
	Operations         eventschema.Object[operation] `json:"operations"`
	Components         struct {
		Messages eventschema.Object[message]             `json:"messages"`
		Schemas  eventschema.Object[*eventschema.Schema] `json:"schemas"`
	} `json:"components"`
}

type reference struct {
	Ref string `json:"$ref"`
}

// channel has no address: a URL, subject or topic belongs to a deployment, not to the schema.
type channel struct {
	Title    string               `json:"title"`
	Messages map[string]reference `json:"messages"`
}

type operation struct {
	Action  string    `json:"action"`
	Channel reference `json:"channel"`
}

type message struct {
	Name        string              `json:"name"`
	Title       string              `json:"title"`
	Description string              `json:"description,omitzero"`
	Payload     *eventschema.Schema `json:"payload"`
	Examples    []messageExample    `json:"examples,omitzero"`
}

type messageExample struct {
	Payload jsontext.Value `json:"payload"`
}

// Document returns the document as JSON, with a channel, an operation and a message for each event.
func Document(schema *model.Schema, title, version string) ([]byte, error) {
	d := document{AsyncAPI: "3.0.0", DefaultContentType: "application/cloudevents+json"}
	d.Info.Title, d.Info.Version = title, version
	d.Info.Description = "Each message is a CloudEvent 1.0, shown in structured mode. " +
		"In binary mode, its attributes travel as headers and its data is the body."
	rules := constraint.NewIndex(schema)
	builder := eventschema.NewBuilder(rules, "#/components/schemas/")
	for _, event := range schema.Events() {
		key := string(event.Message.Desc.FullName())
		m := message{
			Name:        event.Label(),
			Title:       string(event.Message.Desc.Name()),
			Description: model.Prose(event.Message.Comments),
			Payload:     builder.Define(event),
		}
		if text, valid := example.Event(rules, event); valid {
			m.Examples = []messageExample{{text}}
		}
		d.Components.Messages.Add(key, m)
		d.Channels.Add(key, channel{event.Label(), map[string]reference{key: {"#/components/messages/" + key}}})
		d.Operations.Add("send-"+key, operation{"send", reference{"#/channels/" + key}})
	}
	d.Components.Schemas = builder.Definitions
	return eventschema.Marshal(d)
}
