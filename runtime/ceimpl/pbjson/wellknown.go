package pbjson

import (
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// form writes and reads a message whose JSON is not an object of its fields.
type form struct {
	write func(*Encoder, proto.Message)
	read  func(*Decoder, proto.Message)
}

// formOf returns nil for an ordinary message.
func formOf(m proto.Message) *form {
	switch m.(type) {
	case *anypb.Any:
		return newForm(writeAny, readAny)
	case *timestamppb.Timestamp:
		return newForm(writeTimestamp, readTimestamp)
	case *durationpb.Duration:
		return newForm(writeDuration, readDuration)
	case *structpb.Struct:
		return newForm(writeStruct, readStruct)
	case *structpb.ListValue:
		return newForm(writeListValue, readListValue)
	case *structpb.Value:
		return newForm(writeValue, readValue)
	case *wrapperspb.BoolValue:
		return wrapper(WriteBool, ReadBool, func(m *wrapperspb.BoolValue) *bool { return &m.Value })
	case *wrapperspb.Int32Value:
		return wrapper(WriteInt32, ReadInt32, func(m *wrapperspb.Int32Value) *int32 { return &m.Value })
	case *wrapperspb.Int64Value:
		return wrapper(WriteInt64, ReadInt64, func(m *wrapperspb.Int64Value) *int64 { return &m.Value })
	case *wrapperspb.UInt32Value:
		return wrapper(WriteUint32, ReadUint32, func(m *wrapperspb.UInt32Value) *uint32 { return &m.Value })
	case *wrapperspb.UInt64Value:
		return wrapper(WriteUint64, ReadUint64, func(m *wrapperspb.UInt64Value) *uint64 { return &m.Value })
	case *wrapperspb.FloatValue:
		return wrapper(WriteFloat, ReadFloat, func(m *wrapperspb.FloatValue) *float32 { return &m.Value })
	case *wrapperspb.DoubleValue:
		return wrapper(WriteDouble, ReadDouble, func(m *wrapperspb.DoubleValue) *float64 { return &m.Value })
	case *wrapperspb.StringValue:
		return wrapper(WriteString, ReadString, func(m *wrapperspb.StringValue) *string { return &m.Value })
	case *wrapperspb.BytesValue:
		return wrapper(WriteBytes, ReadBytes, func(m *wrapperspb.BytesValue) *[]byte { return &m.Value })
	}
	if isLeftToProtojson(m) {
		return &form{writeRare, func(d *Decoder, m proto.Message) { rare(d, d.value(), m, string(proto.MessageName(m))) }}
	}
	return nil
}

func newForm[M proto.Message](write func(*Encoder, M), read func(*Decoder, M)) *form {
	return &form{
		write: func(e *Encoder, m proto.Message) { write(e, m.(M)) },
		read:  func(d *Decoder, m proto.Message) { read(d, m.(M)) },
	}
}

func wrapper[M proto.Message, V any](write func(*Encoder, V), read func(*Decoder) V, value func(M) *V) *form {
	return newForm(func(e *Encoder, m M) { write(e, *value(m)) }, func(d *Decoder, m M) { *value(m) = read(d) })
}

// isLeftToProtojson is true for a FieldMask, for a well-known type in a Go type
// other than the usual one, such as dynamicpb's, and for a MessageSet, which has no JSON.
func isLeftToProtojson(m proto.Message) bool {
	descriptor := m.ProtoReflect().Descriptor()
	switch descriptor.ParentFile().Path() {
	case "google/protobuf/any.proto", "google/protobuf/duration.proto", "google/protobuf/field_mask.proto",
		"google/protobuf/struct.proto", "google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto":
		return true
	}
	set, ok := descriptor.(interface{ IsMessageSet() bool })
	return ok && set.IsMessageSet()
}

func writeRare(e *Encoder, m proto.Message) {
	json, err := protojson.Marshal(m)
	if err != nil {
		e.fail("%.200v", err)
	}
	e.out = append(e.out, json...)
}
