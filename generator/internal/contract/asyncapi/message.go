package asyncapi

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/example"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/jsonschema"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

const structuredContentType = "application/cloudevents+json"

// message is a Message Object, or a reference to one.
type message struct {
	Ref         string             `json:"$ref,omitzero"`
	Name        string             `json:"name,omitzero"`
	Title       string             `json:"title,omitzero"`
	Description string             `json:"description,omitzero"`
	ContentType string             `json:"contentType,omitzero"`
	Headers     *jsonschema.Schema `json:"headers,omitzero"`
	Payload     *jsonschema.Schema `json:"payload,omitzero"`
	Bindings    *messageBindings   `json:"bindings,omitzero"`
	Examples    []messageExample   `json:"examples,omitzero"`
}

type messageExample struct {
	Headers jsonschema.Object[string] `json:"headers,omitzero"`
	Payload jsontext.Value            `json:"payload,omitzero"`
}

type messageWriter struct {
	protocol protocol
	rules    *constraint.Index
	schemas  *jsonschema.Builder
}

// messages returns the two forms in which an event can travel.
func (w messageWriter) messages(event *model.Event) (binary, structured *message) {
	title, bindings := string(event.Message.Desc.Name()), w.protocol.messageBindings(event)
	binary = &message{
		Name:        event.Label(),
		Title:       title,
		Description: model.Prose(event.Message.Comments),
		ContentType: string(event.Encoding),
		Headers:     jsonschema.Headers(event, w.protocol.headerName),
		Payload:     w.schemas.Body(event),
		Bindings:    bindings,
	}
	structured = &message{
		Name:        event.Label() + " in structured mode",
		Title:       title + " in structured mode",
		ContentType: structuredContentType,
		Payload:     w.schemas.Define(event),
		Bindings:    bindings,
	}
	if sample, valid := example.Event(w.rules, event); valid {
		binary.Examples = w.binaryExample(event, *sample)
		structured.Examples = []messageExample{{Payload: example.JSON(sample)}}
	}
	return binary, structured
}

// binaryExample has the headers that a sender would write, and the payload unless that is binary protobuf.
func (w messageWriter) binaryExample(event *model.Event, sample runtime.Event) []messageExample {
	var written messageExample
	sample.DataContentType = string(event.Encoding)
	body, err := cebinding.NewProtocol(w.protocol.Settings).Write(&sample, cebinding.WriteOptions{Binary: true}, written.Headers.Add)
	if err != nil {
		return nil
	}
	if event.Encoding == runtime.EncodingJSON {
		written.Payload = body
	}
	return []messageExample{written}
}
