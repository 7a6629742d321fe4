package codecs

import (
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// kinds has, for each kind of value, what follows Write and Read in the names of the
// runtime's functions. Those for enums and messages are generic, and the others are methods.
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
		isSet = gofile.NonZero(field, value)
		if hasPresence {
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
		isSet = gofile.NonZero(field, value)
	}

	selected := jen.Id("e.Field").Call(jen.Lit(field.Desc.Index()))
	element := model.ElementOf(field)
	name := "Write" + kinds[element.Desc.Kind()]
	_, isGeneric := namedType(element)
	writeElement := methodOf("Encoder", name)
	if isGeneric {
		writeElement = jen.Qual(codecPath, name)
	}
	var write *jen.Statement
	switch {
	case field.Desc.IsMap():
		write = jen.Qual(codecPath, "WriteMap").Call(selected, value, writeElement)
	case isNumberList(field):
		write = selected.Dot(name + "s").Call(value)
	case field.Desc.IsList():
		write = jen.Qual(codecPath, "WriteList").Call(selected, value, writeElement)
	case isGeneric:
		write = writeElement.Call(selected, value)
	default:
		write = selected.Dot(name).Call(value)
	}
	return jen.If(isSet).Block(write.Comment(string(field.Desc.Name())))
}

// isNumberList is true for the repeated fields that have methods of their own, such as WriteInt32s.
func isNumberList(field *protogen.Field) bool {
	switch kinds[field.Desc.Kind()] {
	case "Int32", "Int64", "Uint32", "Uint64", "Float", "Double":
		return field.Desc.IsList()
	}
	return false
}

// methodOf is a method of the runtime's Encoder or Decoder, as a function.
func methodOf(receiver, name string) *jen.Statement {
	return jen.Parens(jen.Op("*").Qual(codecPath, receiver)).Dot(name)
}

// readValue is the expression that reads the value of a field from d.
func readValue(out *gofile.File, field *protogen.Field) *jen.Statement {
	d, element := jen.Id("d"), model.ElementOf(field)
	name := "Read" + kinds[element.Desc.Kind()]
	ident, isGeneric := namedType(element)
	var readElement *jen.Statement
	if isGeneric {
		readElement = jen.Qual(codecPath, name).Index(out.Ident(ident))
	} else {
		readElement = methodOf("Decoder", name)
	}
	switch {
	case field.Desc.IsMap():
		return jen.Qual(codecPath, "ReadMap").Index(goType(out, field.Message.Fields[0])).Call(d, readElement)
	case isNumberList(field):
		return d.Dot(name + "s").Call()
	case field.Desc.IsList() && field.Message != nil:
		return jen.Qual(codecPath, "ReadMessages").Index(out.Ident(ident)).Call(d)
	case field.Desc.IsList():
		return jen.Qual(codecPath, "ReadList").Call(d, readElement)
	case isGeneric:
		return readElement.Call(d)
	default:
		return d.Dot(name).Call()
	}
}

// readField is the statement that reads a field of m from d.
func readField(out *gofile.File, field *protogen.Field) jen.Code {
	value := readValue(out, field)
	switch {
	case !isOpen(field.Parent):
		return jen.Id("m." + method(field, "Set")).Call(value)
	case inOneof(field):
		wrapper := out.Ident(field.GoIdent).Values(jen.Id(field.GoName).Op(":").Add(value))
		return jen.Id("m." + field.Oneof.GoName).Op("= &").Add(wrapper)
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
