package pbjson

import (
	"math"

	"google.golang.org/protobuf/types/known/structpb"
)

func writeStruct(e *Encoder, m *structpb.Struct) { WriteMap(e, m.GetFields(), writeValue) }

func writeListValue(e *Encoder, m *structpb.ListValue) { WriteList(e, m.GetValues(), writeValue) }

func writeValue(e *Encoder, m *structpb.Value) {
	switch kind := m.GetKind().(type) {
	case *structpb.Value_NullValue:
		e.out = append(e.out, "null"...)
	case *structpb.Value_BoolValue:
		WriteBool(e, kind.BoolValue)
	case *structpb.Value_StringValue:
		WriteString(e, kind.StringValue)
	case *structpb.Value_NumberValue:
		if math.IsNaN(kind.NumberValue) || math.IsInf(kind.NumberValue, 0) {
			e.fail("a google.protobuf.Value cannot be %v", kind.NumberValue)
			return
		}
		WriteDouble(e, kind.NumberValue)
	case *structpb.Value_StructValue:
		writeStruct(e, kind.StructValue)
	case *structpb.Value_ListValue:
		writeListValue(e, kind.ListValue)
	default:
		e.fail("the google.protobuf.Value has no kind set")
	}
}

func readStruct(d *Decoder, m *structpb.Struct) { m.Fields = ReadMap[string](d, newValue) }

func readListValue(d *Decoder, m *structpb.ListValue) { m.Values = ReadList(d, newValue) }

func readValue(d *Decoder, m *structpb.Value) { m.Kind = newValue(d).Kind }

func newValue(d *Decoder) *structpb.Value {
	switch d.tokens.PeekKind() {
	case '"':
		return structpb.NewStringValue(ReadString(d))
	case '0':
		return structpb.NewNumberValue(ReadDouble(d))
	case 't', 'f':
		return structpb.NewBoolValue(ReadBool(d))
	case '{':
		return structpb.NewStructValue(&structpb.Struct{Fields: ReadMap[string](d, newValue)})
	case '[':
		return structpb.NewListValue(&structpb.ListValue{Values: ReadList(d, newValue)})
	default:
		d.value() // Null, or a syntax error.
		return structpb.NewNullValue()
	}
}
