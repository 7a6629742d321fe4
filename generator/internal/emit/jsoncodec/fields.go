package jsoncodec

import (
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// kinds has, for each kind of value, what follows Write and Read in the names of
// pbjson's functions.
var kinds = map[protoreflect.Kind]string{
	protoreflect.BoolKind:     "Bool",
	protoreflect.Int32Kind:    "Int32",
	protoreflect.Sint32Kind:   "Int32",
	protoreflect.Sfixed32Kind: "Int32",
	protoreflect.Int64Kind:    "Int64",
	protoreflect.Sint64Kind:   "Int64",
	protoreflect.Sfixed64Kind: "Int64",
	protoreflect.Uint32Kind:   "Uint32",
	protoreflect.Fixed32Kind:  "Uint32",
	protoreflect.Uint64Kind:   "Uint64",
	protoreflect.Fixed64Kind:  "Uint64",
	protoreflect.FloatKind:    "Float",
	protoreflect.DoubleKind:   "Double",
	protoreflect.StringKind:   "String",
	protoreflect.BytesKind:    "Bytes",
	protoreflect.EnumKind:     "Enum",
	protoreflect.MessageKind:  "Message",
	protoreflect.GroupKind:    "Message",
}

// writeField is the statement that writes a field of m to e, if the field is set.
func writeField(out *gofile.File, field *protogen.Field) jen.Code {
	value := jen.Id("m." + field.GoName)
	var isSet jen.Code
	switch hasPresence := field.Desc.HasPresence(); {
	case !isOpen(field.Parent):
		value = jen.Id("m." + method(field, "Get")).Call()
		if isSet = nonZero(field, value); hasPresence {
			isSet = jen.Id("m." + method(field, "Has")).Call()
		}
	case inOneof(field):
		isSet = jen.Id("v, _ := m." + field.Oneof.GoName).Assert(jen.Op("*").Add(out.Ident(field.GoIdent))).Id("; v != nil")
		value = jen.Id("v." + field.GoName)
	case hasPresence:
		isSet = jen.Add(value).Op("!=").Nil()
		if isPointerToScalar(field) {
			value = jen.Op("*").Add(value)
		}
	default:
		isSet = nonZero(field, value)
	}

	named := jen.Id("e.Field").Call(jen.Lit(field.Desc.Index()))
	write := jen.Qual(support, "Write"+kinds[model.ElementOf(field).Desc.Kind()])
	switch {
	case field.Desc.IsMap():
		write = jen.Qual(support, "WriteMap").Call(named, value, write)
	case field.Desc.IsList():
		write = jen.Qual(support, "WriteList").Call(named, value, write)
	default:
		write.Call(named, value)
	}
	return jen.If(isSet).Block(write)
}

// nonZero is the condition under which a field without presence counts as set.
func nonZero(field *protogen.Field, value jen.Code) jen.Code {
	switch kind := field.Desc.Kind(); {
	case field.Desc.Cardinality() == protoreflect.Repeated, kind == protoreflect.BytesKind:
		return jen.Len(value).Op(">").Lit(0)
	case kind == protoreflect.BoolKind:
		return value
	case kind == protoreflect.StringKind:
		return jen.Add(value).Op("!=").Lit("")
	case kind == protoreflect.FloatKind, kind == protoreflect.DoubleKind:
		return jen.Qual(support, "NonZero").Call(value)
	default:
		return jen.Add(value).Op("!=").Lit(0)
	}
}

// readField is the statement that reads a field of m from d.
func readField(out *gofile.File, field *protogen.Field) jen.Code {
	d := jen.Id("d")
	value := jen.Qual(support, "Read"+kinds[model.ElementOf(field).Desc.Kind()])
	if ident, ok := namedType(model.ElementOf(field)); ok {
		value.Index(out.Ident(ident))
	}
	switch {
	case field.Desc.IsMap():
		value = jen.Qual(support, "ReadMap").Index(goType(out, field.Message.Fields[0])).Call(d, value)
	case field.Desc.IsList():
		value = jen.Qual(support, "ReadList").Call(d, value)
	default:
		value.Call(d)
	}

	switch {
	case !isOpen(field.Parent):
		return jen.Id("m." + method(field, "Set")).Call(value)
	case inOneof(field):
		return jen.Id("m." + field.Oneof.GoName).Op("= &").Add(out.Ident(field.GoIdent)).Values(jen.Id(field.GoName).Op(":").Add(value))
	case isPointerToScalar(field):
		value = jen.New(value)
	}
	return jen.Id("m." + field.GoName).Op("=").Add(value)
}

// goType is the type that the field's getter returns.
func goType(out *gofile.File, field *protogen.Field) jen.Code {
	if field.Desc.IsMap() {
		return jen.Map(goType(out, field.Message.Fields[0])).Add(goType(out, model.ElementOf(field)))
	}
	if field.Desc.IsList() {
		return jen.Index().Add(out.TypeOf(field))
	}
	return out.TypeOf(field)
}

// namedType returns the field's message or enum type.
func namedType(field *protogen.Field) (protogen.GoIdent, bool) {
	switch {
	case field.Message != nil:
		return field.Message.GoIdent, true
	case field.Enum != nil:
		return field.Enum.GoIdent, true
	}
	return protogen.GoIdent{}, false
}

func method(field *protogen.Field, verb string) string {
	name, _ := field.MethodName(verb)
	return name
}

func inOneof(field *protogen.Field) bool {
	return field.Oneof != nil && !field.Oneof.Desc.IsSynthetic()
}

// isPointerToScalar is for a field of the open API, outside any oneof.
func isPointerToScalar(field *protogen.Field) bool {
	return field.Desc.HasPresence() && field.Message == nil && field.Desc.Kind() != protoreflect.BytesKind
}
