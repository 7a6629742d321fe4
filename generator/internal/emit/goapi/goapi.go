// Package goapi emits the typed events that users call: for each one a struct,
// its constructor and decoder, extension accessors, and Send and Receive.
package goapi

import (
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const protoPackage = "google.golang.org/protobuf/proto"

// Emit writes the API of the file's events. It refers to out.Validator for each
// payload, which another emitter declares.
func Emit(out *gofile.File, file *model.File) {
	out.Doc("If this does not compile, the plugin and the runtime differ in version. Use one version of both, and regenerate.")
	out.Const().Id("_").Op("=").Qual(gofile.Impl, "IsAtLeastVersion2")
	out.Support(protoPackage)
	reflected := map[*protogen.Field]bool{}
	for _, event := range file.Events {
		w := &writer{out: out, event: event, names: event.Names, spec: "specOf" + event.Names.Struct, reflected: reflected}
		w.declarations()
		w.constructor()
		w.decoder()
		w.methods()
		for _, extension := range event.Extensions {
			w.accessors(extension)
		}
		w.sendAndReceive()
	}
}

// writer emits one event.
type writer struct {
	out   *gofile.File
	event *model.Event
	names model.Names
	spec  string
	// reflected holds the fields for which the file declares a getter of its own.
	reflected map[*protogen.Field]bool
}

func (w *writer) eventPointer() *jen.Statement { return jen.Op("*").Id(w.names.Struct) }

func (w *writer) payloadPointer() *jen.Statement {
	return jen.Op("*").Add(w.out.Ident(w.event.Payload.GoIdent))
}

func (w *writer) method(name string) *jen.Statement {
	return w.out.Func().Params(jen.Id("e").Add(w.eventPointer())).Id(name)
}

func rawEvent() *jen.Statement { return jen.Op("*").Qual(gofile.Runtime, "Event") }

func decodeOptions() *jen.Statement {
	return jen.Id("opts").Op("...").Qual(gofile.Runtime, "DecodeOption")
}

func attributes() *jen.Statement { return jen.Op("&").Id("e").Dot("Attributes") }

// lines returns the braces of a composite literal, with each element on a line of its own.
func lines(elements ...jen.Code) *jen.Statement {
	return jen.Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}, elements...)
}

func keyed(key string, value jen.Code) *jen.Statement { return jen.Id(key).Op(":").Add(value) }

func (w *writer) declarations() {
	w.out.Doc("%s is the CloudEvents type of [%s].", w.names.TypeConstant, w.names.Struct)
	w.out.Const().Id(w.names.TypeConstant).Op("=").Lit(w.event.Type)

	schemaComment := model.CommentText(w.event.Message.Comments.Leading)
	w.out.Doc("%s is the event %s.\n\n%s%s", w.names.Struct, w.event.Label(), schemaComment, w.deprecation())
	w.out.Type().Id(w.names.Struct).Struct(
		jen.Qual(gofile.Runtime, "Attributes"),
		jen.Id("Data").Add(w.payloadPointer()),
		jen.Line().Id("state").Qual(gofile.Impl, "State"),
	)

	w.out.Line()
	w.out.Var().Id(w.spec).Op("=").Op("&").Qual(gofile.Impl, "Spec").Add(lines(w.specFields()...))
}

// deprecation is the paragraph that makes editors and linters flag a deprecated event.
func (w *writer) deprecation() string {
	if !model.IsDeprecated(w.event.Message.Desc) {
		return ""
	}
	return "\n\nDeprecated: The schema marks this event as deprecated."
}

func (w *writer) specFields() []jen.Code {
	fields := []jen.Code{keyed("Type", jen.Id(w.names.TypeConstant))}
	if len(w.event.Aliases) > 0 {
		fields = append(fields, keyed("Aliases", jen.Index().String().ValuesFunc(func(list *jen.Group) {
			for _, alias := range w.event.Aliases {
				list.Lit(alias)
			}
		})))
	}
	if selector := w.event.Selector; w.event.HasSelector() {
		fields = append(fields, keyed("Selector", jen.Qual(gofile.Runtime, "Selector").Values(
			keyed("Attribute", jen.Lit(selector.Attribute)), keyed("Equals", jen.Lit(selector.Equals)),
		)))
	}
	encoding := "EncodingJSON"
	if w.event.Encoding == runtime.EncodingProtobuf {
		encoding = "EncodingProtobuf"
	}
	fields = append(fields,
		keyed("Encoding", jen.Qual(gofile.Runtime, encoding)),
		keyed("Rules", jen.Id(w.out.Validator(w.event.Payload))),
	)
	if w.event.DataSchema != "" {
		fields = append(fields, keyed("DataSchema", jen.Lit(w.event.DataSchema)))
	}
	if len(w.event.Extensions) > 0 {
		fields = append(fields, keyed("Extensions", extensionSpecs(w.event.Extensions)))
	}
	return fields
}

func (w *writer) decoder() {
	w.out.Doc("%s decodes and validates a received event.\n"+
		"If e is another kind of event, the error wraps [runtime.ErrWrongType].", w.names.Decode)
	signature := w.out.Func().Id(w.names.Decode).
		Params(jen.Id("e").Add(rawEvent()), decodeOptions()).
		Params(w.eventPointer(), jen.Error())
	decode := jen.Id(w.spec).Dot("Decode").Call(jen.Id("e"), jen.Id("data"), jen.Id("opts"))
	event := jen.Op("&").Id(w.names.Struct).Values(jen.Id("e").Dot("Attributes"), jen.Id("data"), jen.Id("state"))
	signature.Block(
		jen.Id("data").Op(":=").New(w.out.Ident(w.event.Payload.GoIdent)),
		jen.List(jen.Id("state"), jen.Err()).Op(":=").Add(decode),
		jen.If(jen.Err().Op("!=").Nil()).Block(jen.Return(jen.Nil(), jen.Err())),
		jen.Return(event, jen.Nil()),
	)
}

func (w *writer) methods() {
	viaSpec := func(name string) *jen.Statement {
		return jen.Return(jen.Id(w.spec).Dot(name).Call(attributes(), jen.Id("e").Dot("Data"), jen.Id("e").Dot("state")))
	}
	w.out.Doc("Validate returns an error if the attributes or the payload break the schema\nor the CloudEvents specification.")
	w.method("Validate").Params().Error().Block(viaSpec("Validate"))

	w.out.Doc("Encode validates the event and encodes its payload, ready for a [runtime.Sender].")
	w.method("Encode").Params().Params(rawEvent(), jen.Error()).Block(viaSpec("Encode"))

	w.out.Doc("Raw returns the event as it was received, with any fields that the schema lacks.\n" +
		"Use it to forward the event. It returns nil for an event that was not received.")
	w.method("Raw").Params().Add(rawEvent()).Block(jen.Return(jen.Id("e").Dot("state").Dot("Raw").Call()))

	// The receiver is a value so that encoding/json also finds the method on an event that is not addressable.
	w.out.Doc("MarshalJSON validates the event and writes it in the CloudEvents JSON format.")
	w.out.Func().Params(jen.Id("e").Id(w.names.Struct)).Id("MarshalJSON").Params().Params(jen.Index().Byte(), jen.Error()).Block(
		jen.Return(jen.Qual(gofile.Impl, "MarshalJSON").Call(jen.Id("e").Dot("Encode").Call())),
	)

	w.out.Doc("UnmarshalJSON reads and validates an event in the CloudEvents JSON format.")
	w.method("UnmarshalJSON").Params(jen.Id("text").Index().Byte()).Error().Block(
		jen.Return(jen.Qual(gofile.Impl, "UnmarshalJSON").Call(jen.Id("text"), jen.Id("e"), jen.Id(w.names.Decode))),
	)
}

func (w *writer) sendAndReceive() {
	context := jen.Qual("context", "Context")
	w.out.Doc("%s validates the events and sends them. If one is invalid, none is sent.\n"+
		"It returns nil only when all were accepted. Otherwise a [runtime.SendError] lists those that were not.", w.names.Send)
	encode := jen.Parens(w.eventPointer()).Dot("Encode")
	w.out.Func().Id(w.names.Send).Params(
		jen.Id("ctx").Add(context), jen.Id("s").Qual(gofile.Runtime, "Sender"), jen.Id("events").Op("...").Add(w.eventPointer()),
	).Error().Block(
		jen.Return(jen.Qual(gofile.Impl, "Send").Call(jen.Id("ctx"), jen.Id("s"), jen.Id("events"), encode)),
	)

	w.out.Doc("%s registers handle on mux as the handler for [%s].\nOnly valid events reach it. "+
		"If it returns an error, the event is delivered again,\n"+
		"unless the error is marked with [runtime.Permanent].", w.names.Receive, w.names.Struct)
	w.out.Func().Id(w.names.Receive).Params(
		jen.Id("mux").Op("*").Qual(gofile.Runtime, "Mux"),
		jen.Id("handle").Func().Params(context, w.eventPointer()).Error(),
		decodeOptions(),
	).Block(
		jen.Qual(gofile.Impl, "Receive").Call(
			jen.Id("mux"), jen.Id(w.spec), jen.Id(w.names.Decode), jen.Id("handle"), jen.Id("opts"),
		),
	)
}
