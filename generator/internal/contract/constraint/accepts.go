package constraint

import (
	"math/big"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// Validate returns an error unless a message of the schema satisfies all its rules.
func (x *Index) Validate(message proto.Message) error { return x.rules.Validate(message) }

// MayBeAbsent reports whether an event that leaves out the field can be valid.
func (x *Index) MayBeAbsent(field *protogen.Field) bool {
	if field.Desc.Cardinality() == protoreflect.Required {
		return false
	}
	if _, known := x.mayBeAbsent[field]; !known {
		rules := x.rules.Field(field)
		x.mayBeAbsent[field] = !rules.Declared || x.rules.Satisfies(dynamicpb.NewMessage(field.Parent.Desc), rules)
	}
	return x.mayBeAbsent[field]
}

// Accepts reports whether the rules allow a single value. It does not look at the rules within a Message.
func (v *Value) Accepts(value protoreflect.Value) bool {
	if !v.rules.Declared {
		return true
	}
	field := v.rules.Owner.Desc
	// protovalidate checks only messages, so the value is put into an otherwise empty one.
	holder := dynamicpb.NewMessage(field.ContainingMessage())
	value = v.Wrap(value)
	switch v.rules.Part {
	case validation.ListItems:
		holder.Mutable(field).List().Append(value)
	case validation.MapKeys:
		entries := holder.Mutable(field).Map()
		entries.Set(value.MapKey(), entries.NewValue())
	case validation.MapValues:
		holder.Mutable(field).Map().Set(field.MapKey().Default().MapKey(), value)
	default:
		holder.Set(field, value)
	}
	return v.index.rules.Satisfies(holder, v.rules)
}

// Wrap puts a scalar into a wrapper message, such as StringValue, if that is the field's type.
func (v *Value) Wrap(value protoreflect.Value) protoreflect.Value {
	if _, isMessage := value.Interface().(protoreflect.Message); isMessage || v.Field.Message == nil {
		return value
	}
	wrapper := dynamicpb.NewMessage(v.Field.Message.Desc)
	wrapper.Set(v.Field.Message.Fields[0].Desc, value)
	return protoreflect.ValueOf(wrapper)
}

// Zero returns the zero value of the type, which must not be List or Map.
func (v *Value) Zero() protoreflect.Value {
	switch {
	case v.Type.Domain() != nil:
		return v.At(new(big.Int))
	case v.Type == String, v.Type == Bytes:
		return v.Text("")
	case v.Type == Null:
		return protoreflect.ValueOfEnum(0)
	}
	return protoreflect.ValueOf(dynamicpb.NewMessage(v.Field.Message.Desc))
}

// Text converts a string, such as a member of In or NotIn, to a value of the type.
func (v *Value) Text(text string) protoreflect.Value {
	value := protoreflect.ValueOf(text)
	switch v.Type {
	case Bytes:
		return protoreflect.ValueOf([]byte(text))
	case Any:
		return v.Wrap(value)
	case FieldMask:
		mask := v.Zero()
		mask.Message().Mutable(v.Field.Message.Fields[0].Desc).List().Append(value)
		return mask
	}
	return value
}
