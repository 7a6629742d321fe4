package codec

import (
	"math"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// wrapper writes and reads one of the types in wrappers.proto. Its JSON form is that of its one field.
type wrapper struct {
	dispatch dispatch
	form     *form
}

// wrapperOf returns nil unless m is a wrapper.
func wrapperOf(m proto.Message) *wrapper {
	switch m.(type) {
	case *wrapperspb.BoolValue:
		return newWrapper((*Encoder).WriteBool, (*Decoder).ReadBool, isSet,
			func(m *wrapperspb.BoolValue) *bool { return &m.Value })
	case *wrapperspb.Int32Value:
		return newWrapper((*Encoder).WriteInt32, (*Decoder).ReadInt32, isSet,
			func(m *wrapperspb.Int32Value) *int32 { return &m.Value })
	case *wrapperspb.Int64Value:
		return newWrapper((*Encoder).WriteInt64, (*Decoder).ReadInt64, isSet,
			func(m *wrapperspb.Int64Value) *int64 { return &m.Value })
	case *wrapperspb.UInt32Value:
		return newWrapper((*Encoder).WriteUint32, (*Decoder).ReadUint32, isSet,
			func(m *wrapperspb.UInt32Value) *uint32 { return &m.Value })
	case *wrapperspb.UInt64Value:
		return newWrapper((*Encoder).WriteUint64, (*Decoder).ReadUint64, isSet,
			func(m *wrapperspb.UInt64Value) *uint64 { return &m.Value })
	case *wrapperspb.FloatValue:
		return newWrapper((*Encoder).WriteFloat, (*Decoder).ReadFloat, isFloatSet,
			func(m *wrapperspb.FloatValue) *float32 { return &m.Value })
	case *wrapperspb.DoubleValue:
		return newWrapper((*Encoder).WriteDouble, (*Decoder).ReadDouble, isFloatSet,
			func(m *wrapperspb.DoubleValue) *float64 { return &m.Value })
	case *wrapperspb.StringValue:
		return newWrapper((*Encoder).WriteString, (*Decoder).ReadString, isSet,
			func(m *wrapperspb.StringValue) *string { return &m.Value })
	case *wrapperspb.BytesValue:
		return newWrapper((*Encoder).WriteBytes, (*Decoder).ReadBytes, func(v []byte) bool { return len(v) > 0 },
			func(m *wrapperspb.BytesValue) *[]byte { return &m.Value })
	}
	return nil
}

func newWrapper[M proto.Message, V any](write func(*Encoder, V), read func(*Decoder) V, isSet func(V) bool, value func(M) *V) *wrapper {
	writeField := func(e *Encoder, m M) {
		if v := *value(m); isSet(v) {
			write(e.Field(0), v)
		}
	}
	readField := func(d *Decoder, m M) {
		for d.Next() {
			*value(m) = read(d)
		}
	}
	return &wrapper{
		dispatch: newDispatch(writeField, readField),
		form:     newForm(func(e *Encoder, m M) { write(e, *value(m)) }, func(d *Decoder, m M) { *value(m) = read(d) }),
	}
}

func isSet[V comparable](v V) bool {
	var zero V
	return v != zero
}

// isFloatSet reports whether a float field without presence is set. Negative zero counts as set.
func isFloatSet[F float32 | float64](v F) bool { return math.Float64bits(float64(v)) != 0 }
