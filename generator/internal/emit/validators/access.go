package validators

import (
	"strconv"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/types/gofeaturespb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// receiver is the name of the parameter in the generated function that checks a message.
const receiver = "m"

// cannotRead reports whether generated code is unable to name a field's getter or its type.
func (w *writer) cannotRead(field *protogen.Field) bool {
	element := model.ElementOf(field)
	if element.Message != nil && !w.out.CanImport(element.Message.GoIdent.GoImportPath) {
		return true
	}
	if element.Enum != nil && !w.out.CanImport(element.Enum.GoIdent.GoImportPath) {
		return true
	}
	_, ok := w.out.Getter(field)
	return !ok
}

func (w *writer) get(message jen.Code, field *protogen.Field) *jen.Statement {
	name, _ := w.out.Getter(field)
	return method(message, name)
}

func method(value jen.Code, name string, arguments ...jen.Code) *jen.Statement {
	return jen.Add(value).Dot(name).Call(arguments...)
}

// has returns the condition that a field of message is set or, if set is false, that it is not.
// The message may be nil only if [isSetIfNonZero] is true for the field.
func (w *writer) has(message jen.Code, field *protogen.Field, set bool) condition {
	switch {
	case isSetIfNonZero(field):
		return w.isNonZero(message, field, set)
	case w.out.AnyLevel(field):
		number := jen.Id(strconv.Itoa(int(field.Desc.Number())))
		byReflection := conditionOf(jen.Qual(gofile.Impl, "Has").Call(message, number)).negatedUnless(set)
		if field.Desc.HasDefault() || (field.Enum != nil && !startsAtZero(field.Enum)) {
			return byReflection
		}
		// Reflection is slow, and is needed only to tell a field that is set to zero from one that is not set.
		if set {
			return or(w.isNonZero(message, field, true), byReflection)
		}
		return and(w.isNonZero(message, field, false), byReflection)
	case field.Parent.APILevel != gofeaturespb.GoFeatures_API_OPEN:
		name, _ := field.MethodName("Has")
		return conditionOf(method(message, name)).negatedUnless(set)
	case model.OneofOf(field) != nil:
		oneof := jen.Add(message).Dot(field.Oneof.GoName)
		return conditionOf(jen.Qual(rulesPackage, "Holds").Index(w.out.Ident(field.GoIdent)).Call(oneof)).negatedUnless(set)
	case set:
		return compare(jen.Add(message).Dot(field.GoName), "!=", jen.Nil())
	}
	return compare(jen.Add(message).Dot(field.GoName), "==", jen.Nil())
}

// isSetIfNonZero reports whether the getter alone tells whether the field is set.
func isSetIfNonZero(field *protogen.Field) bool {
	return !field.Desc.HasPresence() || (field.Message != nil && model.OneofOf(field) == nil)
}

func (w *writer) isNonZero(message jen.Code, field *protogen.Field, wanted bool) condition {
	if wanted {
		return condition{code: gofile.NonZero(field, w.get(message, field))}
	}
	return condition{code: gofile.IsZero(field, w.get(message, field))}
}

func startsAtZero(enum *protogen.Enum) bool { return enum.Values[0].Desc.Number() == 0 }
