// Package constraint turns the rules that package validation has read into the set of
// values that a field allows, so that "gt: 0" and "gte: 1" come out the same. The
// breaking-change check compares these sets, and the catalogues describe them.
package constraint

import (
	"sync"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// Index holds the constraints of one schema.
type Index struct {
	rules       *validation.Reader
	fields      map[*protogen.Field]*Value
	mayBeAbsent map[*protogen.Field]bool
	// containsRules returns the messages that have a rule, or can contain a message that does.
	containsRules func() map[*protogen.Message]bool
}

// NewIndex returns an index that works out each constraint when it is first asked for.
func NewIndex(schema *model.Schema) *Index {
	return &Index{
		rules:       schema.Rules,
		fields:      map[*protogen.Field]*Value{},
		mayBeAbsent: map[*protogen.Field]bool{},
		containsRules: sync.OnceValue(func() map[*protogen.Message]bool {
			return model.Containing(schema.Messages(), validation.HasRules)
		}),
	}
}

// Value describes the values that the rules allow in a field, or in each of its items or keys.
// A zero value may be exempt from these limits, so use [Value.Accepts] to check that one.
type Value struct {
	Type Type
	// Field declares the type. For a whole payload, only its Message is set.
	Field *protogen.Field
	// Items is set for the items of a List and the values of a Map, and Keys for a Map.
	Items, Keys *Value

	// Numbers holds the allowed values of an ordered type, each as its [Ordinal].
	Numbers Set
	// NaN is true if a float may be NaN.
	NaN bool
	// Length counts the characters of a String, the bytes of Bytes, or the entries of a List or Map.
	Length Set
	Unique bool
	// In and NotIn list strings, bytes, type URLs or field mask paths. A nil In allows any.
	In, NotIn                             []string
	Prefix, Suffix, Contains, NotContains string
	Pattern                               string
	Format                                *Format

	// Ignored is true if no rule applies, not even one inside a Message.
	Ignored bool
	// ZeroIgnored is true if the zero value is exempt from the rules.
	ZeroIgnored bool
	// Examples are the values of the rule "example".
	Examples []protoreflect.Value
	// Written lists the rules as the schema writes them, for use in findings and catalogues.
	Written []string

	// utf8Length counts the bytes of a String, and fromNow the nanoseconds until a Timestamp.
	utf8Length, fromNow Set
	// conditions are the rules that this package cannot turn into a set, such as CEL. They are compared as text.
	conditions []string

	rules *validation.Value
	index *Index
}

// Field returns what the field's rules allow.
func (x *Index) Field(field *protogen.Field) *Value {
	if v, ok := x.fields[field]; ok {
		return v
	}
	rules := x.rules.Field(field)
	var v *Value
	switch {
	case field.Desc.IsMap():
		v = x.newValue(Map, rules)
		v.Keys = x.newValue(elementType(rules.Keys.Field), rules.Keys)
		v.Items = x.newValue(elementType(rules.Items.Field), rules.Items)
	case field.Desc.IsList():
		v = x.newValue(List, rules)
		v.Items = x.newValue(elementType(field), rules.Items)
	default:
		v = x.newValue(elementType(field), rules)
	}
	x.fields[field] = v
	return v
}

// Payload returns the Value for a whole payload, which like a field can be of a well-known type.
func (x *Index) Payload(message *protogen.Message) *Value {
	field := &protogen.Field{Message: message}
	return x.newValue(elementType(field), &validation.Value{Field: field})
}

// MinBytes returns the least size of a String in UTF-8.
func (v *Value) MinBytes() int64 {
	minimum, _ := v.utf8Length.Bounds()
	return minimum
}

// Patterns returns the patterns that a value has to match: its own, and that of its format.
func (v *Value) Patterns() []string {
	var patterns []string
	if v.Pattern != "" {
		patterns = append(patterns, v.Pattern)
	}
	if v.Format != nil {
		patterns = append(patterns, v.Format.Pattern)
	}
	return patterns
}

// Element returns the constraints of the items of a List or Map, and otherwise v.
func (v *Value) Element() *Value {
	if v.Items != nil {
		return v.Items
	}
	return v
}

// ContainsRules reports whether v is a message with a rule in it, at any depth.
func (v *Value) ContainsRules() bool { return v.index.containsRules()[v.Field.Message] }
