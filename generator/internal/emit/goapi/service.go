package goapi

import (
	"fmt"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// EmitServices writes a handler interface and a register function for each of the file's services.
func EmitServices(out *gofile.File, file *model.File) {
	for _, service := range file.Services {
		handlerInterface(out, service)
		registerFunction(out, service)
	}
}

// besideEvent refers to a name that is generated for event, which may be in another package.
func besideEvent(out *gofile.File, event *model.Event, name string) *jen.Statement {
	return out.Ident(event.Message.GoIdent.GoImportPath.Ident(name))
}

func handlerInterface(out *gofile.File, service *model.Service) {
	var methods []jen.Code
	for _, handler := range service.Handlers {
		summary := fmt.Sprintf("%s handles the event %s.", handler.GoName, handler.Event.Type)
		event := jen.Op("*").Add(besideEvent(out, handler.Event, handler.Event.Names.Struct))
		methods = append(methods,
			gofile.Comment(withSchemaComment(summary, handler.Comments, handler.Desc)),
			jen.Id(handler.GoName).Params(jen.Qual("context", "Context"), event).Error(),
		)
	}
	summary := fmt.Sprintf("%s has a method for each event that the service %s receives.\n"+
		"If a method returns an error, the event is delivered again, unless the error is [runtime.Permanent].",
		service.InterfaceName, service.Desc.FullName())
	out.Doc("%s", withSchemaComment(summary, service.Comments, service.Desc))
	out.Type().Id(service.InterfaceName).Interface(methods...)
}

func withSchemaComment(summary string, comments protogen.CommentSet, declaration protoreflect.Descriptor) string {
	text := summary + "\n\n" + model.CommentText(comments.Leading)
	if model.IsDeprecated(declaration) {
		text += "\n\nDeprecated: The schema marks this as deprecated."
	}
	return text
}

func registerFunction(out *gofile.File, service *model.Service) {
	var calls []jen.Code
	for _, handler := range service.Handlers {
		receive := besideEvent(out, handler.Event, handler.Event.Names.Receive)
		calls = append(calls, receive.Call(jen.Id("mux"), jen.Id("h").Dot(handler.GoName), jen.Id("opts").Op("...")))
	}
	out.Doc("%s makes mux pass each valid event of the service to its method of h.\n"+
		"It panics if mux already has a handler for one of them.", service.RegisterName)
	out.Func().Id(service.RegisterName).Params(
		jen.Id("mux").Op("*").Qual(gofile.Runtime, "Mux"), jen.Id("h").Id(service.InterfaceName), decodeOptions(),
	).Block(calls...)
}
