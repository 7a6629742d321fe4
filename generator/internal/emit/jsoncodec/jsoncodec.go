// Package jsoncodec emits the field dispatch with which package pbjson writes and
// reads each payload.
package jsoncodec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/types/gofeaturespb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/fingerprint"
)

const support = gofile.Impl + "/pbjson"

// Emit registers the dispatch of the messages in the file's payloads.
func Emit(out *gofile.File, file *model.File) {
	out.Support(support)
	for _, message := range model.Reachable(file.Payloads()...) {
		pointer := jen.Op("*").Add(out.Ident(message.GoIdent))
		switch {
		case message.Desc.ParentFile().Package() == "google.protobuf": // pbjson knows the well-known types.
		case len(message.Fields) == 0, slices.ContainsFunc(message.Fields, dependsOnBuildTag):
		case message.GoIdent.GoImportPath == file.GoImportPath:
			register(out, message, pointer, pointer)
		case suitsInterface(message):
			register(out, message, pointer, declareAccessors(out, message))
		}
	}
}

// suitsInterface decides about a message of another Go package. Its API level here
// is a guess, and can change with an upgrade, so generated code may not depend on it.
// Accessors can be asked for through an interface; struct fields pbjson finds by itself.
func suitsInterface(message *protogen.Message) bool {
	if isOpen(message) || isInternal(message.GoIdent) {
		return false
	}
	for _, field := range message.Fields {
		if ident, ok := namedType(model.ElementOf(field)); ok && isInternal(ident) {
			return false
		}
	}
	return true
}

// dependsOnBuildTag is true if the hybrid API avoids a clash with a name such as
// Set_Id, which is SetId under the build tag protoopaque. pbjson needs neither.
func dependsOnBuildTag(field *protogen.Field) bool {
	return !isOpen(field.Parent) && method(field, "Set") != "Set"+field.BuilderFieldName()
}

func isOpen(message *protogen.Message) bool {
	return message.APILevel == gofeaturespb.GoFeatures_API_OPEN
}

func isInternal(ident protogen.GoIdent) bool {
	return strings.Contains("/"+string(ident.GoImportPath)+"/", "/internal/")
}

// register gives each message a function of its own: the compiler is slow on one that is huge.
func register(out *gofile.File, message *protogen.Message, pointer, seenAs jen.Code) {
	writes, reads := make([]jen.Code, len(message.Fields)), make([]jen.Code, len(message.Fields))
	for i, field := range message.Fields {
		writes[i] = writeField(out, field)
		reads[i] = jen.Case(jen.Lit(i)).Block(readField(out, field))
	}
	m := jen.Id("m").Add(seenAs)
	out.Line()
	out.Func().Id("init").Params().Block(
		jen.Qual(support, "Register").Index(pointer).Call(
			jen.Id(fmt.Sprintf("%#016x", fingerprint.OfFields(message.Desc))),
			jen.Func().Params(jen.Id("e").Op("*").Qual(support, "Encoder"), m).Block(writes...),
			jen.Func().Params(jen.Id("d").Op("*").Qual(support, "Decoder"), m, jen.Id("field").Int()).Block(
				jen.Switch(jen.Id("field")).Block(reads...),
			),
		),
	)
}

// declareAccessors declares an interface of the methods that the message's dispatch calls.
func declareAccessors(out *gofile.File, message *protogen.Message) jen.Code {
	name := out.Symbol("accessors", message)
	out.Line()
	out.Type().Id(name).InterfaceFunc(func(methods *jen.Group) {
		for _, field := range message.Fields {
			methods.Id(method(field, "Get")).Params().Add(goType(out, field))
			methods.Id(method(field, "Set")).Params(goType(out, field))
			if field.Desc.HasPresence() {
				methods.Id(method(field, "Has")).Params().Bool()
			}
		}
	})
	return jen.Id(name)
}
