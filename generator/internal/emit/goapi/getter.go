package goapi

import (
	"strconv"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// getter reads a field of data through getters, which accept nil.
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

// reflectedGetter names a function that stands in for a field's getter, and declares it on first use.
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
	w.out.Doc("The getter of %s has another name at each API level.", field.Desc.FullName())
	w.out.Func().Id(name).Params(jen.Id("m").Qual(protoPackage, "Message")).Add(w.out.TypeOf(field)).Block(jen.Return(value))
	return name
}
