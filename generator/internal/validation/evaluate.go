package validation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"buf.build/go/protovalidate"
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// This file evaluates rules on messages that the generator makes up, such as examples. protovalidate
// checks the standard and predefined rules. CEL rules are evaluated here, with the programs that the
// Reader has already compiled, because protovalidate would load all the types of a file again for each rule.

// Validate returns an error unless a message of the schema satisfies all its rules.
func (r *Reader) Validate(message proto.Message) error {
	if err := r.validateWithoutCEL(message, nil); err != nil {
		return err
	}
	return r.evaluateMessage(message.ProtoReflect())
}

// Satisfies reports whether a message satisfies the rules v, which belong to one of its
// fields. The rules inside a message that the field holds are not checked.
func (r *Reader) Satisfies(message proto.Message, v *Value) bool {
	err := r.validateWithoutCEL(message, v.Owner.Desc)
	if broken, ok := errors.AsType[*protovalidate.ValidationError](err); ok && !slices.ContainsFunc(broken.Violations, v.isSourceOf) {
		err = nil
	}
	if err != nil {
		return false
	}
	for _, part := range v.Parts() {
		for _, value := range r.valuesToCheck(part, message.ProtoReflect()) {
			if evaluate(part.Expressions, value) != nil {
				return false
			}
		}
	}
	return true
}

// isSourceOf reports whether a violation comes from the rules v, and not from those on another part of the same field.
func (v *Value) isSourceOf(violation *protovalidate.Violation) bool {
	path := violation.Proto.GetRule().GetElements()
	return v.Part == WholeField || (len(path) > 1 && path[1].GetFieldName() == string(v.Part))
}

// validateWithoutCEL has protovalidate check one field of a message, or all of the message if only is nil.
func (r *Reader) validateWithoutCEL(message proto.Message, only protoreflect.FieldDescriptor) error {
	validator, err := r.protovalidate()
	if err != nil {
		return err
	}
	copied, err := r.copyIntoTypeWithoutCEL(message)
	if err != nil {
		return err
	}
	if only == nil {
		return validator.Validate(copied)
	}
	isSelected := func(m protoreflect.Message, declaration protoreflect.Descriptor) bool {
		// Items, keys and values come without a descriptor.
		return m == copied.ProtoReflect() && (declaration == nil || declaration.FullName() == only.FullName())
	}
	return validator.Validate(copied, protovalidate.WithFilter(protovalidate.FilterFunc(isSelected)))
}

// evaluateMessage evaluates the CEL rules of a message, its fields, and every message in it.
func (r *Reader) evaluateMessage(message protoreflect.Message) error {
	declaration := r.messagesByName()[message.Descriptor().FullName()]
	if err := evaluate(r.Message(declaration).Expressions, protoreflect.ValueOfMessage(message)); err != nil {
		return err
	}
	for _, field := range declaration.Fields {
		for _, part := range r.Field(field).Parts() {
			for _, value := range r.valuesToCheck(part, message) {
				err := evaluate(part.Expressions, value)
				if nested, ok := value.Interface().(protoreflect.Message); ok && err == nil {
					err = r.evaluateMessage(nested)
				}
				if err != nil {
					return fmt.Errorf("%s: %w", field.Desc.Name(), err)
				}
			}
		}
	}
	return nil
}

// valuesToCheck returns the values in a message that the rules v apply to.
func (r *Reader) valuesToCheck(v *Value, message protoreflect.Message) []protoreflect.Value {
	if v.Ignored || (r.Field(v.Owner).SkipsUnset && !message.Has(v.Owner.Desc)) {
		return nil
	}
	var values []protoreflect.Value
	switch whole := message.Get(v.Owner.Desc); v.Part {
	case WholeField:
		return []protoreflect.Value{whole}
	case ListItems:
		values = ValuesOf(message, v.Owner.Desc)
	case MapKeys:
		for key := range whole.Map().Range {
			values = append(values, key.Value())
		}
	case MapValues:
		for _, value := range whole.Map().Range {
			values = append(values, value)
		}
	}
	if v.IgnoresZero {
		values = slices.DeleteFunc(values, v.zeroElement().Equal)
	}
	return values
}

// zeroElement returns the zero value of an item, key or map value.
func (v *Value) zeroElement() protoreflect.Value {
	switch {
	case v.Field.Message != nil:
		return protoreflect.ValueOfMessage(dynamicpb.NewMessage(v.Field.Message.Desc))
	case v.Part == ListItems:
		return dynamicpb.NewMessage(v.Field.Parent.Desc).NewField(v.Field.Desc).List().NewElement()
	}
	return v.Field.Desc.Default()
}

// evaluate returns an error for the first expression that does not pass.
func evaluate(expressions []*Expression, this protoreflect.Value) error {
	for _, e := range expressions {
		if e.err != nil {
			return e.err
		}
		result, _, err := e.program.Eval(map[string]any{"this": toCEL(e.adapter, this), "now": time.Now()})
		if err != nil {
			return fmt.Errorf("evaluating %q: %w", e.Text, err)
		}
		if !isPass(result) {
			return fmt.Errorf("%q gives %v", e.Text, result)
		}
	}
	return nil
}

func toCEL(adapter types.Adapter, value protoreflect.Value) ref.Val {
	entries, isMap := value.Interface().(protoreflect.Map)
	if !isMap {
		return adapter.NativeToValue(value.Interface())
	}
	converted := map[ref.Val]ref.Val{}
	for key, entry := range entries.Range {
		converted[toCEL(adapter, key.Value())] = toCEL(adapter, entry)
	}
	return types.NewRefValMap(adapter, converted)
}

// AlwaysHolds reports whether a CEL condition on a message holds for any values of
// the given fields, as long as the message's other fields are not set.
func (r *Reader) AlwaysHolds(condition string, message *protogen.Message, fields []*protogen.Field) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.cel.compile(messageScope(message.Desc), condition, cel.EvalOptions(cel.OptPartialEval))
	if e.err != nil {
		return false
	}
	unknown := []*cel.AttributePatternType{cel.AttributePattern("now")}
	for _, field := range fields {
		unknown = append(unknown, cel.AttributePattern("this").QualString(string(field.Desc.Name())))
	}
	variables, err := cel.PartialVars(map[string]any{"this": dynamicpb.NewMessage(message.Desc)}, unknown...)
	if err != nil {
		return false
	}
	result, _, err := e.program.Eval(variables)
	return err == nil && isPass(result)
}
