package goapi

import (
	"strconv"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// getter returns an expression that reads the field at path from data. It uses getters, so nil messages are safe.
func (w *writer) getter(path model.FieldPath) *jen.Statement {
	code := jen.Id("data")
	for _, field := range path {
		if name, ok := w.out.Getter(field); ok {
			code.Dot(name).Call()
		} else {
			code = jen.Id(w.reflectedGetter(field)).Call(code)
		}
	}
	return code
}

// reflectedGetter returns the name of a function that reads field by reflection, and declares it on
// first use. It is for a field whose getter is named differently in protobuf's open and opaque APIs.
func (w *writer) reflectedGetter(field *protogen.Field) string {
	number := int(field.Desc.Number())
	name := w.out.Symbol("field"+strconv.Itoa(number), field.Parent)
	if w.reflected[field] {
		return name
	}
	w.reflected[field] = true
	m := jen.Id("m.ProtoReflect()")
	value := jen.Add(m).Dot("Get").Call(jen.Add(m).Id(".Descriptor().Fields().ByNumber").Call(jen.Lit(number)))
	switch goType := w.out.TypeOf(field); {
	case field.Enum != nil:
		value = goType.Call(value.Dot("Enum").Call())
	case field.Message != nil:
		value.Id(".Message().Interface()").Assert(goType)
	default:
		value.Id(".Interface()").Assert(goType)
	}
	w.out.Doc("%s reads %s by reflection, because the name\n"+
		"of its getter depends on which protobuf API level the message was generated with.", name, field.Desc.FullName())
	w.out.Func().Id(name).Params(jen.Id("m").Qual(protoPackage, "Message")).Add(w.out.TypeOf(field)).Block(jen.Return(value))
	return name
}
