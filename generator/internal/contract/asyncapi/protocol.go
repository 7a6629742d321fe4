package asyncapi

import (
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/jsonschema"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

// protocol is how one transport puts an event in a message. The settings repeat those
// of the transports, which the plugin must not link; a test compares real messages with them.
type protocol struct {
	cebinding.Settings
	// introduction says what else a reader of the document needs to know about the messages.
	introduction string
	// keyed is true if a message has the event's partition key as its own key.
	keyed    bool
	bindings *operationBindings
}

const structuredFallback = "A sender uses structured mode instead if it is told to, if the payload is empty, " +
	"or if an attribute has a character that would need percent-encoding in a header."

var protocols = map[string]protocol{
	"http": {
		Settings:     cebinding.Settings{Prefix: "ce-", ContentTypeHeader: "content-type", PercentCoded: true},
		introduction: "The protocol is HTTP, in which header names are not case-sensitive. " + structuredFallback,
		bindings:     &operationBindings{HTTP: httpOperation{Method: "POST"}},
	},
	"nats": {
		Settings:     cebinding.Settings{Prefix: "ce-", ContentTypeHeader: "Content-Type", PrefixedContentType: true, PercentCoded: true},
		introduction: "The protocol is NATS. A message's subject is the sender's prefix, a dot and the event's type. " + structuredFallback,
	},
	"kafka": {
		Settings:     cebinding.Settings{Prefix: "ce_", ContentTypeHeader: "content-type", Tombstones: true},
		introduction: "The protocol is Kafka. A sender uses structured mode instead if it is told to.",
		keyed:        true,
	},
}

// headerName returns the header that carries an attribute in binary mode.
func (p protocol) headerName(attribute string) string {
	if attribute == "datacontenttype" && !p.PrefixedContentType {
		return p.ContentTypeHeader
	}
	return p.Prefix + attribute
}

type operationBindings struct {
	HTTP httpOperation `json:"http"`
}

type httpOperation struct {
	Method string `json:"method"`
}

type messageBindings struct {
	Kafka kafkaMessage `json:"kafka"`
}

type kafkaMessage struct {
	Key *jsonschema.Schema `json:"key"`
}

func (p protocol) messageBindings(event *model.Event) *messageBindings {
	if !p.keyed || event.Key().IsZero() {
		return nil
	}
	return &messageBindings{kafkaMessage{&jsonschema.Schema{Type: "string", Description: "The partition key: " + event.Key().Text}}}
}
