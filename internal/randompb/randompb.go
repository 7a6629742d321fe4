// Package randompb fills protobuf messages with seeded random values, for tests. It walks
// a message's fields, and each test says which values are interesting to it.
package randompb

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// Pick returns one of the choices.
func Pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Filler sets the fields of messages.
type Filler struct {
	*rand.Rand

	// Integer, Float and Text give the values of scalars, which are converted to each field's type.
	Integer func() int64
	Float   func() float64
	Text    func() string
	Enum    func(protoreflect.EnumDescriptor) protoreflect.EnumNumber
	// Lengths are the possible lengths of a list or a map.
	Lengths []int
	// Sets decides whether to set a field, at a depth that counts down to zero.
	Sets func(field protoreflect.FieldDescriptor, depth int) bool
	// Special fills a message that needs particular values, such as a Timestamp, and reports whether it did.
	Special func(message protoreflect.Message, depth int) bool
	// NilMessages puts a few nil messages in lists, maps and oneofs.
	NilMessages bool
}

// Fill sets some of the fields and linked extensions of message, and of the messages in it down to a depth.
func (f *Filler) Fill(message protoreflect.Message, depth int) {
	if f.Special(message, depth) {
		return
	}
	fields := fieldsOf(message.Descriptor())
	// The order is random so that every field of a oneof can be the last one set.
	for _, i := range f.Perm(len(fields)) {
		if f.Sets(fields[i], depth) {
			f.Set(message, fields[i], depth-1)
		}
	}
}

func fieldsOf(message protoreflect.MessageDescriptor) []protoreflect.FieldDescriptor {
	var fields []protoreflect.FieldDescriptor
	for i := range message.Fields().Len() {
		fields = append(fields, message.Fields().Get(i))
	}
	if message.ExtensionRanges().Len() > 0 {
		protoregistry.GlobalTypes.RangeExtensionsByMessage(message.FullName(), func(extension protoreflect.ExtensionType) bool {
			fields = append(fields, extension.TypeDescriptor())
			return true
		})
		slices.SortFunc(fields, func(a, b protoreflect.FieldDescriptor) int { return cmp.Compare(a.Number(), b.Number()) })
	}
	return fields
}

// Set gives one field of message a new value. Messages in that value are filled down to depth.
func (f *Filler) Set(message protoreflect.Message, field protoreflect.FieldDescriptor, depth int) {
	value := message.NewField(field)
	switch {
	case field.IsList():
		for range Pick(f.Rand, f.Lengths...) {
			value.List().Append(f.value(field, value.List().NewElement(), depth, true))
		}
	case field.IsMap():
		for range Pick(f.Rand, f.Lengths...) {
			key := f.value(field.MapKey(), protoreflect.Value{}, 0, false).MapKey()
			value.Map().Set(key, f.value(field.MapValue(), value.Map().NewValue(), depth, true))
		}
	default:
		oneof := field.ContainingOneof()
		value = f.value(field, value, depth, oneof != nil && !oneof.IsSynthetic())
	}
	message.Set(field, value)
}

func (f *Filler) value(field protoreflect.FieldDescriptor, empty protoreflect.Value, depth int, mayBeNil bool) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		if f.NilMessages && mayBeNil && f.IntN(12) == 0 {
			return protoreflect.ValueOf(empty.Message().Type().Zero())
		}
		f.Fill(empty.Message(), depth)
		return empty
	case protoreflect.StringKind:
		return protoreflect.ValueOf(f.Text())
	case protoreflect.BytesKind:
		return protoreflect.ValueOf([]byte(f.Text()))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(f.IntN(2) == 0)
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(f.Enum(field.Enum()))
	case protoreflect.FloatKind:
		return protoreflect.ValueOf(float32(f.Float()))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(f.Float())
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOf(int32(f.Integer()))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(uint32(f.Integer()))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOf(uint64(f.Integer()))
	default:
		return protoreflect.ValueOf(f.Integer())
	}
}

// DefinedValue returns the number of one of the enum's values.
func DefinedValue(r *rand.Rand, enum protoreflect.EnumDescriptor) protoreflect.EnumNumber {
	return enum.Values().Get(r.IntN(enum.Values().Len())).Number()
}
