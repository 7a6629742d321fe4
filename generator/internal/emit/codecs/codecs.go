// Package codecs emits the functions that write and read the fields of each message in
// a payload. The runtime's package codec uses them for both JSON and binary protobuf.
package codecs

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

// Generated code has to import the runtime's package codec itself. The compiler inlines
// the methods of a type, such as Decoder.Next, only in packages that import it directly.
const codecPath = gofile.Impl + "/codec"

const explanation = `Each init function gives the runtime the code to write and read the fields of one message,
in both JSON and binary protobuf. A field's index is its position in the message.

The first argument is a hash of the message's fields. If the message that is linked into the
program has other fields, the runtime ignores this code and uses reflection.`

// Emit writes the code for the messages in the file's payloads.
func Emit(out *gofile.File, file *model.File) {
	isLocal := func(message *protogen.Message) bool { return message.GoIdent.GoImportPath == file.GoImportPath }
	messages := slices.DeleteFunc(model.Reachable(file.Payloads()...), func(message *protogen.Message) bool {
		isWellKnown := message.Desc.ParentFile().Package() == "google.protobuf" // The runtime has code for these.
		return isWellKnown || slices.ContainsFunc(message.Fields, dependsOnBuildTag) ||
			!isLocal(message) && !suitsInterface(message)
	})
	if len(messages) > 0 {
		out.Support(codecPath)
		out.Doc(explanation)
	}
	for _, message := range messages {
		pointer := jen.Op("*").Add(out.Ident(message.GoIdent))
		if isLocal(message) {
			register(out, message, pointer, pointer)
		} else {
			register(out, message, pointer, declareAccessors(out, message))
		}
	}
}

// suitsInterface reports whether a message of another Go package can be reached through an
// interface of its accessors. Its API level here is a guess, and can change with an upgrade,
// so generated code may not name its struct fields: it could stop compiling.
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

// dependsOnBuildTag is true if the hybrid API avoids a clash with a name such as Set_Id,
// which is SetId under the build tag protoopaque. Such a message is left to reflection.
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
	var writes, cases, reads []jen.Code
	for i, field := range message.Fields {
		writes = append(writes, writeField(out, field))
		label := jen.Id(fmt.Sprintf("case %d:", i)).Comment(string(field.Desc.Name()))
		cases = append(cases, label, readField(out, field))
	}
	next := jen.Id("d.Next").Call()
	if len(cases) > 0 {
		reads = append(reads, jen.For(next).Block(jen.Switch(jen.Id("d.Field").Call()).Block(cases...)))
	} else {
		reads = append(reads, next.Comment("The message has no fields, but may have unknown ones."))
	}
	m := jen.Id("m").Add(seenAs)
	out.Line()
	out.Func().Id("init").Params().Block(
		jen.Qual(codecPath, "Register").Index(pointer).Call(
			jen.Id(fmt.Sprintf("%#016x", fingerprint.OfFields(message.Desc))),
			jen.Func().Params(jen.Id("e").Op("*").Qual(codecPath, "Encoder"), m).Block(writes...),
			jen.Func().Params(jen.Id("d").Op("*").Qual(codecPath, "Decoder"), m).Block(reads...),
		),
	)
}

// declareAccessors declares an interface of the methods that the message's generated code calls.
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
