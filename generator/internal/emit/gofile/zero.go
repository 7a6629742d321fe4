package gofile

import (
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// NonZero returns the condition that value, which is what the field's getter returns, is
// not zero, empty or nil. That is when a field without presence counts as set.
func NonZero(field *protogen.Field, value jen.Code) *jen.Statement {
	if isSingularBool(field) {
		return jen.Add(value)
	}
	return compareWithZero(field, value, "!=")
}

// IsZero returns the opposite of [NonZero].
func IsZero(field *protogen.Field, value jen.Code) *jen.Statement {
	if isSingularBool(field) {
		return jen.Op("!").Add(value)
	}
	return compareWithZero(field, value, "==")
}

func isSingularBool(field *protogen.Field) bool {
	return field.Desc.Kind() == protoreflect.BoolKind && !field.Desc.IsList()
}

func compareWithZero(field *protogen.Field, value jen.Code, operator string) *jen.Statement {
	zero := "0"
	switch kind := field.Desc.Kind(); {
	case field.Desc.Cardinality() == protoreflect.Repeated, kind == protoreflect.BytesKind:
		value = jen.Len(value)
	case kind == protoreflect.StringKind:
		zero = `""`
	case field.Message != nil:
		zero = "nil"
	case kind == protoreflect.FloatKind: // Protobuf counts minus zero as set, so compare the bits.
		value = jen.Qual("math", "Float32bits").Call(value)
	case kind == protoreflect.DoubleKind:
		value = jen.Qual("math", "Float64bits").Call(value)
	}
	return jen.Add(value).Op(operator).Id(zero)
}
