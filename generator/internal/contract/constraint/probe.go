package constraint

import (
	"errors"
	"math/big"
	"slices"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// The parts of a list or map, by the names of the rules that hold their rules.
const (
	itemsPart  protoreflect.Name = "items"
	keysPart   protoreflect.Name = "keys"
	valuesPart protoreflect.Name = "values"
)

// probe puts questions about one field, or one part of it, to protovalidate.
type probe struct {
	index *Index
	field *protogen.Field
	part  protoreflect.Name
	ruled bool
}

// Validate returns protovalidate's verdict on a message of the schema.
func (x *Index) Validate(message proto.Message) error {
	return x.validate(message, nil)
}

// validate checks the rules of one field of the message, or all if that is nil.
func (x *Index) validate(message proto.Message, only protoreflect.FieldDescriptor) error {
	validator, err := x.validator()
	if err != nil {
		return err
	}
	check := func(message proto.Message) error {
		return validator.Validate(message, protovalidate.WithFilter(protovalidate.FilterFunc(func(m protoreflect.Message, d protoreflect.Descriptor) bool {
			// Items, keys and values come without a descriptor.
			return only == nil || m == message.ProtoReflect() && (d == nil || d.FullName() == only.FullName())
		})))
	}
	// The copy gives no verdict if a rule names a type that no field leads to.
	if converted, err := x.apart.convert(message); err == nil {
		err = check(converted)
		if _, refused := errors.AsType[*protovalidate.ValidationError](err); refused || err == nil {
			return err
		}
	}
	return check(message)
}

// MayBeAbsent reports whether an event that leaves out the field can be valid.
func (x *Index) MayBeAbsent(field *protogen.Field) bool {
	may, known := x.absent[field]
	if !known {
		at := x.Field(field).probe
		may = field.Desc.Cardinality() != protoreflect.Required && (!at.ruled || at.passes(dynamicpb.NewMessage(field.Parent.Desc)))
		x.absent[field] = may
	}
	return may
}

// Accepts reports whether the rules allow a single value. It does not look at the rules within a Message.
func (v *Value) Accepts(value protoreflect.Value) bool {
	if !v.probe.ruled {
		return true
	}
	field := v.probe.field.Desc
	holder := dynamicpb.NewMessage(field.ContainingMessage())
	switch value = v.Wrap(value); v.probe.part {
	case itemsPart:
		holder.Mutable(field).List().Append(value)
	case keysPart:
		entries := holder.Mutable(field).Map()
		entries.Set(value.MapKey(), entries.NewValue())
	case valuesPart:
		holder.Mutable(field).Map().Set(field.MapKey().Default().MapKey(), value)
	default:
		holder.Set(field, value)
	}
	return v.probe.passes(holder)
}

func (p probe) passes(holder *dynamicpb.Message) bool {
	err := p.index.validate(holder, p.field.Desc)
	failure, ok := errors.AsType[*protovalidate.ValidationError](err)
	if !ok {
		return err == nil
	}
	return !slices.ContainsFunc(failure.Violations, func(violation *protovalidate.Violation) bool {
		rule := violation.Proto.GetRule().GetElements()
		return p.part == "" || len(rule) > 1 && rule[1].GetFieldName() == string(p.part)
	})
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

// Text returns the value that a member of In or NotIn stands for.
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
