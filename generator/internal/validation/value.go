package validation

import (
	"slices"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Part says which part of a field a set of rules applies to. Its value is the key under which a schema writes those rules.
type Part string

// The parts of a field.
const (
	WholeField Part = ""
	ListItems  Part = "items"
	MapKeys    Part = "keys"
	MapValues  Part = "values"
)

// Value holds the rules on a whole field, or on each of its items, keys or values.
type Value struct {
	// Owner is the field that has the rules, and Part the part of it that they apply to.
	Owner *protogen.Field
	Part  Part
	// Field declares the value's type. It is Owner, except for the keys and values of a map.
	Field *protogen.Field
	// Items is set for the items of a list and the values of a map, and Keys for the keys of a map.
	Items, Keys *Value

	// Declared is true if the schema writes any rules here.
	Declared bool
	Required bool
	// Ignored is true if no rule applies, not even one inside a message that the value holds.
	Ignored bool
	// IgnoresZero is true if the schema says that the rules do not apply to the zero value.
	IgnoresZero bool
	// InOneofRule is true if a oneof rule of the message names the field.
	InOneofRule bool
	// SkipsUnset is true if a field that is not set is exempt from every rule but Required.
	SkipsUnset bool

	// Type is the name under which the standard rules are written, such as "string". It is empty if there are none.
	Type protoreflect.Name
	// Standard has the standard rules that are switched on.
	Standard    []Rule
	Predefined  []Predefined
	Expressions []*Expression
	Examples    []protoreflect.Value
	// HasUnknown is true if there is a rule from a later version of protovalidate than the generator's.
	HasUnknown bool

	// typed is the message that holds the standard and predefined rules, or nil.
	typed protoreflect.Message
}

// Field returns the rules on a field. The result is not nil, even if there are none.
func (r *Reader) Field(field *protogen.Field) *Value {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known, ok := r.fields[field]; ok {
		return known
	}
	v := &Value{Owner: field, Field: field}
	var rules *validate.FieldRules
	if !field.Desc.IsExtension() { // protovalidate does not visit extensions.
		rules = fieldRules(field)
		v.InOneofRule = slices.ContainsFunc(messageRules(field.Parent).GetOneof(), func(rule *validate.MessageOneofRule) bool {
			return namesField(rule, field)
		})
	}
	r.read(v, rules)
	// A oneof rule implies IGNORE_IF_ZERO_VALUE for its fields, unless they set ignore themselves.
	ignoredByOneofRule := v.InOneofRule && v.Declared && !rules.HasIgnore()
	v.SkipsUnset = field.Desc.HasPresence() || v.IgnoresZero || ignoredByOneofRule

	readPart := func(part Part, declaration *protogen.Field, rules *validate.FieldRules) *Value {
		return r.read(&Value{Owner: field, Part: part, Field: declaration, Ignored: v.Ignored}, rules)
	}
	switch {
	case field.Desc.IsMap():
		v.Keys = readPart(MapKeys, field.Message.Fields[0], rules.GetMap().GetKeys())
		v.Items = readPart(MapValues, field.Message.Fields[1], rules.GetMap().GetValues())
	case field.Desc.IsList():
		v.Items = readPart(ListItems, field, rules.GetRepeated().GetItems())
	}
	r.fields[field] = v
	return v
}

// Parts returns the rules on the whole field, and then those on its keys and items if it has any.
func (v *Value) Parts() []*Value {
	return slices.DeleteFunc([]*Value{v, v.Keys, v.Items}, func(part *Value) bool { return part == nil })
}

// read fills in v from rules, which may be nil, and returns v.
func (r *Reader) read(v *Value, rules *validate.FieldRules) *Value {
	v.Declared = rules != nil
	v.Ignored = v.Ignored || rules.GetIgnore() == validate.Ignore_IGNORE_ALWAYS
	if rules == nil || v.Ignored {
		return v
	}
	v.Required = rules.GetRequired()
	v.IgnoresZero = rules.GetIgnore() == validate.Ignore_IGNORE_IF_ZERO_VALUE
	v.Expressions = r.cel.compileAll(valueScope(v), celRules(rules.GetCel(), rules.GetCelExpression()))
	if v.Type, v.typed = typedRules(rules); v.typed != nil {
		v.typed = r.resolvePredefined(v.typed)
		r.readTyped(v)
	}
	_, isKnownIgnore := validate.Ignore_name[int32(rules.GetIgnore())]
	if !isKnownIgnore || !hasOnly(rules, "cel", "cel_expression", "required", "ignore", v.Type) {
		v.HasUnknown = true
	}
	return v
}

// typedRules returns those of a field's rules that belong to one type, and the name
// that the schema writes them under, such as "string". Without any, typed is nil.
func typedRules(rules *validate.FieldRules) (name protoreflect.Name, typed protoreflect.Message) {
	m := rules.ProtoReflect()
	field := m.WhichOneof(m.Descriptor().Oneofs().ByName("type"))
	if field == nil {
		return "", nil
	}
	return field.Name(), m.Get(field).Message()
}

// isCollection reports whether the value is a whole list or map.
func (v *Value) isCollection() bool {
	return v.Part == WholeField && v.Field.Desc.Cardinality() == protoreflect.Repeated
}
