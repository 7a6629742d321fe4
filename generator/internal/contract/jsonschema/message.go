package jsonschema

import (
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// message defines a message, once, and returns a reference to it.
func (b *Builder) message(message *protogen.Message) *Schema {
	name := string(message.Desc.FullName())
	if !b.defined[message] {
		b.defined[message] = true
		s := &Schema{Type: "object", Deprecated: model.IsDeprecated(message.Desc)}
		b.Definitions.Add(name, s)
		s.Description = describe(message.Comments, validation.WrittenCEL(message))
		for _, field := range message.Fields {
			s.Properties.Add(field.Desc.JSONName(), b.field(field))
			if !b.rules.MayBeAbsent(field) {
				s.Required = append(s.Required, field.Desc.JSONName())
			}
		}
		for _, group := range validation.Groups(message) {
			s.AllOf = append(s.AllOf, groupSchema(group))
		}
	}
	return &Schema{Ref: b.refPrefix + name}
}

func describe(comments protogen.CommentSet, rules []string) string {
	if len(rules) == 0 {
		return model.Prose(comments)
	}
	return paragraphs(model.Prose(comments), "Rules: "+strings.Join(rules, "; "))
}

// groupSchema accepts an object with at most one field of the group, or exactly one if the group is required.
func groupSchema(group validation.Group) *Schema {
	var each []*Schema
	for _, field := range group.Fields {
		each = append(each, requiring(field.Desc.JSONName()))
	}
	if group.Required {
		return &Schema{OneOf: each}
	}
	return &Schema{OneOf: append([]*Schema{{Not: anyOf(each...)}}, each...)}
}

func (b *Builder) field(field *protogen.Field) *Schema {
	rules := b.rules.Field(field)
	s := b.value(rules)
	s.Description, s.Deprecated = describe(field.Comments, rules.Written), model.IsDeprecated(field.Desc)
	return s
}

func (b *Builder) value(v *constraint.Value) *Schema {
	switch v.Type {
	case constraint.Message:
		if v.Ignored && v.ContainsRules() {
			return &Schema{Type: "object"}
		}
		if v.ZeroIgnored {
			return anyOf(b.message(v.Field.Message), &Schema{Type: "object", MaxProperties: new(int64(0))})
		}
		return b.message(v.Field.Message)
	case constraint.List, constraint.Map:
		return b.collection(v)
	case constraint.Any:
		return anyMessage(v)
	case constraint.Timestamp:
		return &Schema{Type: "string", Format: "date-time", Pattern: timePattern}
	case constraint.Duration:
		return &Schema{Type: "string", Pattern: `^-?[0-9]+(\.[0-9]{1,9})?s$`}
	case constraint.FieldMask:
		return &Schema{Type: "string"}
	case constraint.Struct:
		return &Schema{Type: "object"}
	case constraint.ListValue:
		return &Schema{Type: "array"}
	case constraint.Null:
		return &Schema{Type: "null"}
	case constraint.JSONValue:
		return &Schema{}
	}
	return scalar(v, false)
}

func (b *Builder) collection(v *constraint.Value) *Schema {
	var s, empty *Schema
	minimum, maximum := limits(v.Length)
	if minimum == nil && !b.rules.MayBeAbsent(v.Field) {
		minimum = new(int64(1))
	}
	if v.Type == constraint.Map {
		s = &Schema{Type: "object", MinProperties: minimum, MaxProperties: maximum, AdditionalProperties: b.value(v.Items)}
		empty = &Schema{Type: "object", MaxProperties: new(int64(0))}
		if v.Keys.Type != constraint.String || len(v.Keys.Written) > 0 {
			s.PropertyNames = scalar(v.Keys, true)
		}
	} else {
		s = &Schema{Type: "array", MinItems: minimum, MaxItems: maximum, Items: b.value(v.Items), UniqueItems: v.Unique}
		empty = &Schema{Type: "array", MaxItems: new(int64(0))}
		if v.Unique && v.Items.NaN { // Two NaNs count as different for the rule, but in JSON they are the same string.
			s.UniqueItems = false
			s.AnyOf = []*Schema{{UniqueItems: true}, {Contains: stringEnum("NaN")}}
		}
	}
	if minimum != nil && b.rules.MayBeAbsent(v.Field) {
		return anyOf(s, empty)
	}
	return s
}

// limits returns the least and the greatest of a set of lengths. Either is nil if it restricts nothing.
func limits(lengths constraint.Set) (minimum, maximum *int64) {
	low, high := lengths.Bounds()
	if low > 0 {
		minimum = &low
	}
	if high < math.MaxInt32 {
		maximum = &high
	}
	return minimum, maximum
}

func anyMessage(v *constraint.Value) *Schema {
	s, typeURL := &Schema{Type: "object"}, &Schema{Type: "string"}
	restrictToLists(typeURL, v.In, v.NotIn)
	s.Properties.Add("@type", typeURL)
	if !v.Accepts(v.Zero()) {
		s.Required = []string{"@type"}
	}
	return s
}

// restrictToLists applies the rules in and not_in. A nil in allows any value, and an empty one allows none.
func restrictToLists(s *Schema, in, notIn []string) {
	if len(notIn) > 0 {
		s.exclude(stringEnum(notIn...))
	}
	if len(in) > 0 {
		s.Enum = stringEnum(in...).Enum
	} else if in != nil {
		s.exclude(&Schema{})
	}
}

func literal(text string) *Schema { return &Schema{Enum: []jsontext.Value{jsontext.Value(text)}} }
