package validators

import (
	"strconv"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/types/gofeaturespb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// receiver is the parameter of a message's function.
const receiver = "m"

// canRead reports whether generated code can name a field's getter and its type.
func (w *writer) canRead(field *protogen.Field) bool {
	element := model.ElementOf(field)
	if element.Message != nil && !w.out.CanImport(element.Message.GoIdent.GoImportPath) ||
		element.Enum != nil && !w.out.CanImport(element.Enum.GoIdent.GoImportPath) {
		return false
	}
	_, ok := w.out.Getter(field)
	return ok
}

func (w *writer) get(field *protogen.Field) *jen.Statement {
	name, _ := w.out.Getter(field)
	return jen.Id(receiver + "." + name + "()")
}

// has is the condition that a field is set, or that it is not, in the sense of protoreflect.
func (w *writer) has(field *protogen.Field, set bool) condition {
	inOneof := field.Oneof != nil && !field.Oneof.Desc.IsSynthetic()
	switch {
	case !field.Desc.HasPresence(), field.Message != nil && !inOneof:
		return w.differs(field, set)
	case w.out.AnyLevel(field):
		reflected := condition{code: jen.Qual(gofile.Impl, "Has").Call(jen.Id(receiver), number(field))}.is(set)
		if field.Desc.HasDefault() || field.Enum != nil && !startsAtZero(field.Enum) {
			return reflected
		}
		// Reflection is needed only to tell a zero that was set from none.
		if set {
			return or(w.differs(field, true), reflected)
		}
		return and(w.differs(field, false), reflected)
	case field.Parent.APILevel != gofeaturespb.GoFeatures_API_OPEN:
		name, _ := field.MethodName("Has")
		return condition{code: jen.Id(receiver + "." + name + "()")}.is(set)
	case inOneof:
		holds := jen.Qual(rulesPackage, "Holds").Index(w.out.Ident(field.GoIdent)).Call(jen.Id(receiver + "." + field.Oneof.GoName))
		return condition{code: holds}.is(set)
	}
	return compare(jen.Id(receiver+"."+field.GoName), inequality(set), jen.Nil())
}

// differs is the condition that a field's getter returns something other than zero, or that it does not.
func (w *writer) differs(field *protogen.Field, differs bool) condition {
	if differs {
		return condition{code: gofile.NonZero(field, w.get(field))}
	}
	return condition{code: gofile.IsZero(field, w.get(field))}
}

func inequality(differs bool) string {
	if differs {
		return "!="
	}
	return "=="
}

func startsAtZero(enum *protogen.Enum) bool { return enum.Values[0].Desc.Number() == 0 }

func number(field *protogen.Field) jen.Code { return jen.Id(strconv.Itoa(int(field.Desc.Number()))) }

func (w *writer) pointerTo(message *protogen.Message) jen.Code {
	return jen.Op("*").Add(w.out.Ident(message.GoIdent))
}
