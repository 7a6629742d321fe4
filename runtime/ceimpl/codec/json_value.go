package codec

import (
	"math"

	"google.golang.org/protobuf/types/known/structpb"
)

// The sizes of the messages that a google.protobuf.Value is made of.
var (
	memoryOfValueMessage = memoryOfMessage((*structpb.Value)(nil).ProtoReflect().Descriptor())
	memoryOfStruct       = memoryOfMessage((*structpb.Struct)(nil).ProtoReflect().Descriptor())
	memoryOfListValue    = memoryOfMessage((*structpb.ListValue)(nil).ProtoReflect().Descriptor())
)

func writeStruct(e *Encoder, m *structpb.Struct) { writeJSONMap(e, m.GetFields(), writeNestedValue) }

func writeListValue(e *Encoder, m *structpb.ListValue) {
	writeJSONList(e, m.GetValues(), writeNestedValue)
	e.charge(len(m.GetValues()) * memoryOfPointer)
}

func writeNestedValue(e *Encoder, m *structpb.Value) {
	writeValue(e, m)
	e.charge(memoryOfValueMessage)
}

func writeValue(e *Encoder, m *structpb.Value) {
	switch kind := m.GetKind().(type) {
	case *structpb.Value_NullValue:
		e.out = append(e.out, "null"...)
	case *structpb.Value_BoolValue:
		e.WriteBool(kind.BoolValue)
	case *structpb.Value_StringValue:
		e.WriteString(kind.StringValue)
	case *structpb.Value_NumberValue:
		if math.IsNaN(kind.NumberValue) || math.IsInf(kind.NumberValue, 0) {
			e.fail("a google.protobuf.Value cannot be %v", kind.NumberValue)
			return
		}
		e.WriteDouble(kind.NumberValue)
	case *structpb.Value_StructValue:
		writeStruct(e, kind.StructValue)
		e.charge(memoryOfStruct)
	case *structpb.Value_ListValue:
		writeListValue(e, kind.ListValue)
		e.charge(memoryOfListValue)
	default:
		e.fail("the google.protobuf.Value has no kind set")
	}
}

func readStruct(d *Decoder, m *structpb.Struct) { m.Fields = readJSONMap[string](d, readNestedValue) }

func readListValue(d *Decoder, m *structpb.ListValue) {
	m.Values = readJSONList(d, nil, memoryOfPointer, readNestedValue)
}

func readNestedValue(d *Decoder) *structpb.Value {
	d.charge(memoryOfValueMessage)
	m := new(structpb.Value)
	readValue(d, m)
	return m
}

func readValue(d *Decoder, m *structpb.Value) {
	switch d.tokens.PeekKind() {
	case '"':
		m.Kind = &structpb.Value_StringValue{StringValue: d.jsonString()}
	case '0':
		m.Kind = &structpb.Value_NumberValue{NumberValue: d.jsonDouble()}
	case 't', 'f':
		m.Kind = &structpb.Value_BoolValue{BoolValue: d.jsonBool()}
	case '{':
		d.charge(memoryOfStruct)
		fields := new(structpb.Struct)
		readStruct(d, fields)
		m.Kind = &structpb.Value_StructValue{StructValue: fields}
	case '[':
		d.charge(memoryOfListValue)
		list := new(structpb.ListValue)
		readListValue(d, list)
		m.Kind = &structpb.Value_ListValue{ListValue: list}
	default:
		d.value() // Null, or a syntax error.
		m.Kind = &structpb.Value_NullValue{}
	}
}
