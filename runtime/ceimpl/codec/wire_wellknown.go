package codec

import (
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// This file has what generated code would be for the common well-known types, whose fields never change.

func writeWireTimestamp(e *Encoder, m *timestamppb.Timestamp) {
	writeSecondsAndNanos(e, m.Seconds, m.Nanos)
}

func readWireTimestamp(d *Decoder, m *timestamppb.Timestamp) {
	m.Seconds, m.Nanos = readSecondsAndNanos(d)
}

func writeWireDuration(e *Encoder, m *durationpb.Duration) {
	writeSecondsAndNanos(e, m.Seconds, m.Nanos)
}

func readWireDuration(d *Decoder, m *durationpb.Duration) {
	m.Seconds, m.Nanos = readSecondsAndNanos(d)
}

func writeSecondsAndNanos(e *Encoder, seconds int64, nanos int32) {
	if seconds != 0 {
		e.Field(0).WriteInt64(seconds)
	}
	if nanos != 0 {
		e.Field(1).WriteInt32(nanos)
	}
}

func readSecondsAndNanos(d *Decoder) (seconds int64, nanos int32) {
	for d.Next() {
		if d.Field() == 0 {
			seconds = d.ReadInt64()
		} else {
			nanos = d.ReadInt32()
		}
	}
	return seconds, nanos
}

func writeWireStruct(e *Encoder, m *structpb.Struct) {
	if len(m.Fields) > 0 {
		WriteMap(e.Field(0), m.Fields, WriteMessage)
	}
}

func readWireStruct(d *Decoder, m *structpb.Struct) {
	for d.Next() {
		m.Fields = ReadMap[string](d, ReadMessage[structpb.Value])
	}
}

func writeWireListValue(e *Encoder, m *structpb.ListValue) {
	if len(m.Values) > 0 {
		WriteList(e.Field(0), m.Values, WriteMessage)
	}
}

func readWireListValue(d *Decoder, m *structpb.ListValue) {
	for d.Next() {
		m.Values = ReadMessages[structpb.Value](d)
	}
}

// The indexes of the fields of google.protobuf.Value.
const (
	nullValueField = iota
	numberValueField
	stringValueField
	boolValueField
	structValueField
	listValueField
)

func writeWireValue(e *Encoder, m *structpb.Value) {
	switch kind := m.Kind.(type) {
	case *structpb.Value_NullValue:
		WriteEnum(e.Field(nullValueField), kind.NullValue)
	case *structpb.Value_NumberValue:
		e.Field(numberValueField).WriteDouble(kind.NumberValue)
	case *structpb.Value_StringValue:
		e.Field(stringValueField).WriteString(kind.StringValue)
	case *structpb.Value_BoolValue:
		e.Field(boolValueField).WriteBool(kind.BoolValue)
	case *structpb.Value_StructValue:
		WriteMessage(e.Field(structValueField), kind.StructValue)
	case *structpb.Value_ListValue:
		WriteMessage(e.Field(listValueField), kind.ListValue)
	}
}

func readWireValue(d *Decoder, m *structpb.Value) {
	for d.Next() {
		switch d.Field() {
		case nullValueField:
			m.Kind = &structpb.Value_NullValue{NullValue: ReadEnum[structpb.NullValue](d)}
		case numberValueField:
			m.Kind = &structpb.Value_NumberValue{NumberValue: d.ReadDouble()}
		case stringValueField:
			m.Kind = &structpb.Value_StringValue{StringValue: d.ReadString()}
		case boolValueField:
			m.Kind = &structpb.Value_BoolValue{BoolValue: d.ReadBool()}
		case structValueField:
			m.Kind = &structpb.Value_StructValue{StructValue: ReadMessage[structpb.Struct](d)}
		case listValueField:
			m.Kind = &structpb.Value_ListValue{ListValue: ReadMessage[structpb.ListValue](d)}
		}
	}
}
