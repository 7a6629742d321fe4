// Package asyncapi writes an AsyncAPI 3 document that describes the messages of a
// schema's events on one protocol, and the services that receive them.
package asyncapi

import (
	"fmt"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/jsonschema"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Options are what a document needs besides the schema.
type Options struct {
	Title, Version string
	// Protocol is http, nats or kafka.
	Protocol string
}

type document struct {
	AsyncAPI string `json:"asyncapi"`
	Info     struct {
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
	} `json:"info"`
	Channels   jsonschema.Object[channel]   `json:"channels"`
	Operations jsonschema.Object[operation] `json:"operations"`
	Components struct {
		Messages jsonschema.Object[*message]           `json:"messages"`
		Schemas  jsonschema.Object[*jsonschema.Schema] `json:"schemas"`
	} `json:"components"`
}

type reference struct {
	Ref string `json:"$ref"`
}

// channel has no address: a URL, subject or topic belongs to a deployment, not to the schema.
type channel struct {
	Title    string                      `json:"title"`
	Messages jsonschema.Object[*message] `json:"messages"`
}

type operation struct {
	Action      string             `json:"action"`
	Channel     reference          `json:"channel"`
	Title       string             `json:"title,omitzero"`
	Description string             `json:"description,omitzero"`
	Tags        []tag              `json:"tags,omitzero"`
	Bindings    *operationBindings `json:"bindings,omitzero"`
}

type tag struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
}

const introduction = "Each message is a CloudEvent 1.0. Senders use binary mode by default: " +
	"the body is the payload, and each attribute is a header. Receivers accept both modes. "

// Document returns the document as JSON. Each event has a channel with its messages
// and a send operation, and each method of a service has a receive operation.
func Document(schema *model.Schema, options Options) ([]byte, error) {
	protocol, known := protocols[options.Protocol]
	if !known {
		return nil, fmt.Errorf("the protocol %q is unknown; use http, nats or kafka", options.Protocol)
	}
	d := document{AsyncAPI: "3.0.0"}
	d.Info.Title, d.Info.Version = options.Title, options.Version
	d.Info.Description = introduction + protocol.introduction
	rules := constraint.NewIndex(schema)
	writer := messageWriter{protocol, rules, jsonschema.NewBuilder(rules, "#/components/schemas/")}
	for _, event := range schema.Events() {
		key := keyOf(event)
		binary, structured := writer.messages(event)
		d.Components.Messages.Add(key, binary)
		c := channel{Title: event.Label()}
		c.Messages.Add(key, &message{Ref: "#/components/messages/" + key})
		c.Messages.Add(key+"-structured", structured)
		d.Channels.Add(key, c)
		if !event.Imported {
			d.Operations.Add("send-"+key, operation{Action: "send", Channel: channelOf(event), Bindings: protocol.bindings})
		}
	}
	for _, service := range schema.Services() {
		for _, handler := range service.Handlers {
			d.Operations.Add("receive-"+string(handler.Desc.FullName()), operation{
				Action:      "receive",
				Channel:     channelOf(handler.Event),
				Title:       fmt.Sprintf("%s receives %s", service.Desc.Name(), handler.Event.Message.Desc.Name()),
				Description: model.Prose(handler.Comments),
				Tags:        []tag{{string(service.Desc.FullName()), model.Prose(service.Comments)}},
				Bindings:    protocol.bindings,
			})
		}
	}
	d.Components.Schemas = writer.schemas.Definitions
	return jsonschema.Marshal(d)
}

func keyOf(event *model.Event) string { return string(event.Message.Desc.FullName()) }

func channelOf(event *model.Event) reference { return reference{"#/channels/" + keyOf(event)} }
