// Package constraint says which values a field's protovalidate rules allow, in
// a form that does not depend on how they are spelled. The breaking-change check
// compares that form, and the catalogues describe it.
package constraint

import (
	"slices"
	"sync"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Index holds the constraints of one schema.
type Index struct {
	fields     map[*protogen.Field]*Value
	absent     map[*protogen.Field]bool
	extensions func() protoregistry.ExtensionTypeResolver
	apart      *apart
	validator  func() (protovalidate.Validator, error)
}

// NewIndex returns an index that reads and compiles rules as they are asked for.
func NewIndex(schema *model.Schema) *Index {
	x := &Index{fields: map[*protogen.Field]*Value{}, absent: map[*protogen.Field]bool{}, extensions: sync.OnceValue(schema.ExtensionTypes), apart: newApart()}
	x.validator = sync.OnceValues(func() (protovalidate.Validator, error) {
		return protovalidate.New(protovalidate.WithExtensionTypeResolver(x.extensions()))
	})
	return x
}

// Value is what the rules allow in a field, in one of its items, or in one of its
// keys. The zero value may be exempt from it: [Value.Accepts] has the last word.
type Value struct {
	Type Type
	// Field declares the type. That of a whole payload has only its Message.
	Field *protogen.Field
	// Items is set for the items of a List and the values of a Map, and Keys for a Map.
	Items, Keys *Value

	// Numbers are the allowed ordinals of an ordered type.
	Numbers Set
	NaN     bool
	// Length counts the characters of a String, the bytes of Bytes, or the entries of a List or Map.
	Length Set
	Unique bool
	// In, unless nil, and NotIn list strings, bytes, type URLs or field mask paths.
	In, NotIn                             []string
	Prefix, Suffix, Contains, NotContains string
	Pattern                               string
	Format                                *Format

	// Ignored is true if not even the rules within a Message apply.
	Ignored bool
	// ZeroIgnored is true if the zero value is exempt from the rules.
	ZeroIgnored bool
	// Examples are those that the schema gives.
	Examples []protoreflect.Value
	// Written is the rules as the schema has them, for people.
	Written []string

	// utf8Length counts the bytes of a String, and fromNow the nanoseconds until a Timestamp.
	utf8Length, fromNow Set
	// conditions are the rules that can only be compared as text.
	conditions []string
	probe      probe
}

// Field returns what the field's rules allow.
func (x *Index) Field(field *protogen.Field) *Value {
	if v, ok := x.fields[field]; ok {
		return v
	}
	var rules *validate.FieldRules
	if !field.Desc.IsExtension() { // protovalidate does not visit extensions.
		rules = model.FieldRules(field)
	}
	at := probe{index: x, field: field, ruled: rules != nil}
	var v *Value
	switch {
	case field.Desc.IsMap():
		v = x.read(Map, field, rules, at)
		v.Keys = x.readPart(v, field.Message.Fields[0], rules.GetMap().GetKeys(), keysPart)
		v.Items = x.readPart(v, field.Message.Fields[1], rules.GetMap().GetValues(), valuesPart)
	case field.Desc.IsList():
		v = x.read(List, field, rules, at)
		v.Items = x.readPart(v, field, rules.GetRepeated().GetItems(), itemsPart)
	default:
		v = x.read(elementType(field), field, rules, at)
	}
	x.fields[field] = v
	return v
}

func (x *Index) readPart(whole *Value, field *protogen.Field, rules *validate.FieldRules, part protoreflect.Name) *Value {
	if whole.Ignored {
		rules = validate.FieldRules_builder{Ignore: validate.Ignore_IGNORE_ALWAYS.Enum()}.Build()
	}
	v := x.read(elementType(field), field, rules, probe{x, whole.Field, part, rules != nil})
	if !whole.Ignored {
		for _, rule := range v.Written {
			whole.Written = append(whole.Written, string(part)+"."+rule)
		}
	}
	return v
}

// Payload returns a whole payload as a value, since it too can be a well-known type.
func (x *Index) Payload(message *protogen.Message) *Value {
	field := &protogen.Field{Message: message}
	return x.read(elementType(field), field, nil, probe{})
}

// FewestBytes returns the least size of a String in UTF-8.
func (v *Value) FewestBytes() int64 {
	fewest, _ := v.utf8Length.Bounds()
	return fewest
}

// Patterns returns those that a value has to match: its own, and that of its format.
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

// Group is fields of which at most one is set: a oneof, or a message's oneof rule.
type Group struct {
	Fields []*protogen.Field
	// Required is true if one has to be set.
	Required bool
	// Oneof is nil for a rule.
	Oneof *protogen.Oneof
}

// Groups returns the groups of a message.
func Groups(message *protogen.Message) []Group {
	var groups []Group
	for _, oneof := range message.Oneofs {
		if !oneof.Desc.IsSynthetic() {
			groups = append(groups, Group{oneof.Fields, model.OneofRules(oneof).GetRequired(), oneof})
		}
	}
	for _, rule := range model.MessageRules(message).GetOneof() {
		fields := slices.DeleteFunc(slices.Clone(message.Fields), func(field *protogen.Field) bool {
			return !slices.Contains(rule.GetFields(), string(field.Desc.Name()))
		})
		groups = append(groups, Group{Fields: fields, Required: rule.GetRequired()})
	}
	return groups
}

// Expressions returns the message's own CEL rules.
func Expressions(message *protogen.Message) []*validate.Rule {
	rules := model.MessageRules(message)
	return expressions(rules.GetCel(), rules.GetCelExpression())
}

// Written returns the message's own CEL rules as [Value.Written] has those of a field.
func Written(message *protogen.Message) []string { return spellExpressions(Expressions(message)) }

func spellExpressions(rules []*validate.Rule) []string {
	var written []string
	for _, rule := range rules {
		written = append(written, "cel: "+OneLine(rule.GetExpression()))
	}
	return written
}

func expressions(rules []*validate.Rule, short []string) []*validate.Rule {
	rules = slices.Clone(rules)
	for _, expression := range short {
		rules = append(rules, validate.Rule_builder{Expression: &expression}.Build())
	}
	return rules
}

// HasRules reports whether there is a rule anywhere in a message or in those that it can contain.
func HasRules(message *protogen.Message) bool {
	return slices.ContainsFunc(model.Reachable(message), model.HasRules)
}
