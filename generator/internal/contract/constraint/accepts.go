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

// HoldsWhatever reports whether a condition on a message holds for any values of
// the given fields, as long as its other fields are absent.
func (x *Index) HoldsWhatever(condition string, message *protogen.Message, fields []*protogen.Field) bool {
	return x.rules.AlwaysHolds(condition, message, fields)
}

// MayBeAbsent reports whether an event that leaves out the field can be valid.
func (x *Index) MayBeAbsent(field *protogen.Field) bool {
	may, known := x.mayBeAbsent[field]
	if !known {
		rules := x.rules.Field(field)
		may = field.Desc.Cardinality() != protoreflect.Required &&
			(!rules.Declared || x.rules.Satisfies(dynamicpb.NewMessage(field.Parent.Desc), rules))
		x.mayBeAbsent[field] = may
	}
	return may
}

// Accepts reports whether the rules allow a single value. It does not look at the rules within a Message.
func (v *Value) Accepts(value protoreflect.Value) bool {
	if !v.rules.Declared {
		return true
	}
	field := v.rules.Owner.Desc
	holder := dynamicpb.NewMessage(field.ContainingMessage())
	switch value = v.Wrap(value); v.rules.Part {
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

// Wrap puts a scalar into the wrapper message that its field holds, if it holds one.
func (v *Value) Wrap(value protoreflect.Value) protoreflect.Value {
	if _, isMessage := value.Interface().(protoreflect.Message); isMessage || v.Field.Message == nil {
		return value
	}
	wrapper := dynamicpb.NewMessage(v.Field.Message.Desc)
	wrapper.Set(v.Field.Message.Fields[0].Desc, value)
	return protoreflect.ValueOf(wrapper)
}

// Zero returns the zero of a single value.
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

// Text returns the value for a member of In or NotIn.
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
