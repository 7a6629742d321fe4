package constraint

import (
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Type is the type of a value, without the differences that only binary protobuf has: int32 and sint32 are both Int32.
type Type int

// The types of value. Those from Timestamp on are well-known types with a JSON form of their own.
const (
	Message Type = iota
	List
	Map
	Bool
	Enum
	Int32
	Int64
	Uint32
	Uint64
	Float
	Double
	String
	Bytes
	Timestamp
	Duration
	Any
	FieldMask
	Struct
	ListValue
	JSONValue
	Null
)

var scalarTypes = map[protoreflect.Kind]Type{
	protoreflect.BoolKind: Bool, protoreflect.EnumKind: Enum,
	protoreflect.Int32Kind: Int32, protoreflect.Sint32Kind: Int32, protoreflect.Sfixed32Kind: Int32,
	protoreflect.Int64Kind: Int64, protoreflect.Sint64Kind: Int64, protoreflect.Sfixed64Kind: Int64,
	protoreflect.Uint32Kind: Uint32, protoreflect.Fixed32Kind: Uint32,
	protoreflect.Uint64Kind: Uint64, protoreflect.Fixed64Kind: Uint64,
	protoreflect.FloatKind: Float, protoreflect.DoubleKind: Double,
	protoreflect.StringKind: String, protoreflect.BytesKind: Bytes,
}

var wellKnownTypes = map[protoreflect.Name]Type{
	"Timestamp": Timestamp, "Duration": Duration, "Any": Any, "FieldMask": FieldMask,
	"Struct": Struct, "ListValue": ListValue, "Value": JSONValue, "NullValue": Null,
	"BoolValue": Bool, "Int32Value": Int32, "Int64Value": Int64, "UInt32Value": Uint32, "UInt64Value": Uint64,
	"FloatValue": Float, "DoubleValue": Double, "StringValue": String, "BytesValue": Bytes,
}

// IsWellKnown reports whether a message or enum has a JSON form of its own.
func IsWellKnown(d protoreflect.Descriptor) bool { return wellKnownType(d) != Message }

func wellKnownType(d protoreflect.Descriptor) Type {
	if d.FullName().Parent() != "google.protobuf" {
		return Message
	}
	return wellKnownTypes[d.Name()]
}

// elementType returns the type of one value of the field. A wrapper has the type that it wraps.
func elementType(field *protogen.Field) Type {
	switch {
	case field.Message != nil:
		return wellKnownType(field.Message.Desc)
	case field.Enum != nil && IsWellKnown(field.Enum.Desc):
		return Null
	}
	return scalarTypes[field.Desc.Kind()]
}

// TypeName returns the type of a field as a schema writes it, without a label.
func TypeName(field *protogen.Field) string {
	switch {
	case field.Message != nil && field.Message.Desc.IsMapEntry():
		return "map<" + TypeName(field.Message.Fields[0]) + ", " + TypeName(field.Message.Fields[1]) + ">"
	case field.Message != nil:
		return string(field.Message.Desc.FullName())
	case field.Enum != nil:
		return string(field.Enum.Desc.FullName())
	}
	return field.Desc.Kind().String()
}

// Default returns what a singular scalar or enum field reads as when it is absent.
func Default(field *protogen.Field) string {
	switch value := field.Desc.Default(); {
	case field.Enum != nil:
		return string(field.Enum.Desc.Values().ByNumber(value.Enum()).Name())
	case field.Desc.Kind() == protoreflect.BytesKind:
		return string(value.Bytes())
	default:
		return value.String()
	}
}
