package eventschema

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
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
	values := oneOfTexts(equals).Enum
	if ceattr.KindBoolean.Check(equals) == nil || ceattr.KindInteger.Check(equals) == nil {
		values = append(values, jsontext.Value(equals)) // JSON writes these types without quotes.
	}
	for _, property := range s.Properties {
		if property.name == name {
			property.value.Enum = values
		}
	}
}
