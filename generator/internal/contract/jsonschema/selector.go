package jsonschema

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// requireSelector makes s refuse the other events that share the event's type.
func requireSelector(s *Schema, event *model.Event) {
	if !event.HasSelector() {
		return
	}
	name, equals := event.Selector.Attribute, event.Selector.Equals
	if !slices.Contains(s.Required, name) {
		s.Required = append(s.Required, name)
	}
	for _, property := range s.Properties {
		if property.name != name {
			continue
		}
		property.value.Enum = stringEnum(equals).Enum
		if property.value.Type != "string" { // It is a boolean or an integer, which JSON writes without quotes.
			property.value.Enum = append(property.value.Enum, jsontext.Value(equals))
		}
	}
}
