package generator

import (
	"bytes"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/example"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/dynamic"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

// EventType is one event of a [Schema]. Its methods give the same results as
// the event's generated code. Payloads are dynamic messages of the type Payload.
type EventType struct {
	Type    string
	Aliases []string
	// Selector is zero unless the event shares its type with others.
	Selector Selector
	// Message carries the annotation. Payload is the same, or the type of its data field.
	Message, Payload protoreflect.MessageDescriptor
	// Encoding is how senders write the payload.
	Encoding runtime.Encoding

	schema *model.Schema
	event  *model.Event
	spec   *ceimpl.Spec
}

// Selector picks out the events of a type in which an attribute has a given value.
type Selector = runtime.Selector

func newEventType(schema *model.Schema, event *model.Event, rules ceimpl.Validator) *EventType {
	return &EventType{
		Type:     event.Type,
		Aliases:  event.Aliases,
		Selector: event.Selector,
		Message:  event.Message.Desc,
		Payload:  event.Payload.Desc,
		Encoding: event.Encoding,
		schema:   schema,
		event:    event,
		spec:     dynamic.Spec(event, rules),
	}
}

// NewPayload returns an empty payload.
func (t *EventType) NewPayload() proto.Message { return dynamicpb.NewMessage(t.Payload) }

// ParsePayload reads a payload from protobuf JSON, for sending. It takes the spellings that a
// receiver takes, but refuses unknown fields and enum names. It does not check the payload's rules.
func (t *EventType) ParsePayload(json []byte) (proto.Message, error) {
	payload := t.NewPayload()
	json = bytes.TrimPrefix(json, []byte("\uFEFF"))
	unknownEnumName, err := t.spec.Codec.DecodeJSON(json, payload, codec.DecodeOptions{RefuseUnknownFields: true})
	if err != nil {
		return nil, err
	}
	if unknownEnumName != "" {
		return nil, errors.New(unknownEnumName)
	}
	return payload, nil
}

// PayloadJSON returns a payload as protobuf JSON without white space, whatever the event's encoding.
func (t *EventType) PayloadJSON(payload proto.Message) ([]byte, error) {
	if err := t.checkPayloadType(payload); err != nil {
		return nil, err
	}
	return t.spec.Codec.EncodeJSON(payload)
}

func (t *EventType) checkPayloadType(payload proto.Message) error {
	if payload == nil || payload.ProtoReflect().Descriptor() != t.Payload {
		return fmt.Errorf("the payload of %s must be a %s of the loaded schema; make it with NewPayload", t.Type, t.Payload.FullName())
	}
	return nil
}

// New builds an event for the payload, validates it and encodes it, like the generated
// constructor followed by Encode. Required extensions without a template come from opts.
func (t *EventType) New(payload proto.Message, opts ...runtime.EventOption) (*runtime.Event, error) {
	if err := t.checkPayloadType(payload); err != nil {
		return nil, err
	}
	var attributes runtime.Attributes
	draft := t.spec.Draft(&attributes, opts)
	dynamic.FillTemplates(&draft, t.event, payload.ProtoReflect())
	return t.spec.Encode(&attributes, payload, draft.Finish())
}

// Decode checks the type of e, and then decodes and validates it, as a receiver does. It returns the payload.
func (t *EventType) Decode(e *runtime.Event, opts ...runtime.DecodeOption) (proto.Message, error) {
	payload := t.NewPayload()
	if _, err := t.spec.Decode(e, payload, opts); err != nil {
		return nil, err
	}
	return payload, nil
}

// IgnoredFields returns the paths of the keys, or binary fields, in the payload of e that a
// receiver skips because the schema does not have them. It checks neither attributes nor rules.
func (t *EventType) IgnoredFields(e *runtime.Event) ([]string, error) {
	return t.spec.IgnoredFields(e, t.NewPayload())
}

// Example makes up the arguments of [EventType.New]: the payload that the catalogue
// shows, and options for the attributes that the schema leaves to the caller.
// If no payload that satisfies the rules was found, as for a checksum, New says which rule it breaks.
func (t *EventType) Example() (payload proto.Message, opts []runtime.EventOption) {
	made, _ := example.Payload(constraint.NewIndex(t.schema), t.event)
	return made.Interface(), example.Options(t.event)
}
