package eventline

import (
	"fmt"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/suggest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// TypeOf returns the schema's event to which a receiver would route e.
func TypeOf(e *runtime.Event, schema *generator.Schema) (*generator.EventType, error) {
	if eventType := schema.Match(e); eventType != nil {
		return eventType, nil
	}
	var selectors []string
	for _, candidate := range schema.Lookup(e.Type) {
		selectors = append(selectors, candidate.Selector.String())
	}
	if selectors != nil {
		return nil, fmt.Errorf("the schema has the type %q only with %s", e.Type, strings.Join(selectors, " or "))
	}
	return nil, unknownTypeError{e.Type, schema}
}

// TypesNamed returns the schema's events that have name as their type, as an alias or as their message's name.
func TypesNamed(name string, schema *generator.Schema) ([]*generator.EventType, error) {
	found := schema.Lookup(name)
	if len(found) > 0 {
		return found, nil
	}
	for _, eventType := range schema.Events() {
		if name == string(eventType.Message.FullName()) || name == string(eventType.Message.Name()) {
			found = append(found, eventType)
		}
	}
	if len(found) == 0 {
		return nil, unknownTypeError{name, schema}
	}
	return found, nil
}

// unknownTypeError looks for the nearest names only when it is printed, as tail may meet it for every event.
type unknownTypeError struct {
	name   string
	schema *generator.Schema
}

func (e unknownTypeError) Error() string {
	var known []string
	for _, eventType := range e.schema.Events() {
		known = append(known, eventType.Type)
	}
	return fmt.Sprintf("the schema has no type %.200q; %s", e.name, suggest.Nearest(e.name, known))
}

// SetPayload makes protobuf JSON the payload of e. It is written as binary protobuf if the
// content type says so, and as JSON otherwise. The payload's rules are not checked.
func SetPayload(e *runtime.Event, eventType *generator.EventType, json []byte) error {
	payload, err := eventType.ParsePayload(json)
	if err != nil {
		return fmt.Errorf("the payload is not a valid %s: %w", eventType.Payload.FullName(), err)
	}
	switch runtime.EncodingOf(e.DataContentType) {
	case runtime.EncodingProtobuf:
		e.Data, err = eventType.PayloadBinary(payload)
	case runtime.EncodingJSON:
		e.Data, err = eventType.PayloadJSON(payload)
	default:
		e.DataContentType = string(runtime.EncodingJSON)
		e.Data, err = eventType.PayloadJSON(payload)
	}
	return err
}
