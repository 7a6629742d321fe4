package goapi

import (
	"fmt"
	"go/token"
	"go/types"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

func (w *writer) constructor() {
	event := w.event
	parameters := []jen.Code{jen.Id("data").Add(w.payloadPointer())}
	body := []jen.Code{jen.Id("e").Op(":=").Op("&").Id(w.names.Struct).Values(keyed("Data", jen.Id("data")))}
	taken := map[string]bool{"data": true, "opts": true, "e": true, "draft": true, "ceimpl": true, "ceattr": true, w.spec: true}
	for _, x := range event.Extensions {
		if x.IsParameter() {
			name := parameterName(x, taken)
			parameters = append(parameters, jen.Id(name).Add(goTypes[x.Kind].goType))
			body = append(body, jen.Id("e").Dot("Set"+x.GoName).Call(jen.Id(name)))
		}
	}
	parameters = append(parameters, jen.Id("opts").Op("...").Qual(gofile.Runtime, "EventOption"))
	body = append(body, jen.Id("draft").Op(":=").Id(w.spec).Dot("Draft").Call(attributes(), jen.Id("opts")))

	var summary strings.Builder
	fill := func(attribute, method string, template model.Template, leading ...jen.Code) {
		if !template.IsZero() {
			body = append(body, jen.Id("draft").Dot(method).Call(append(leading, w.parts(template)...)...))
			fmt.Fprintf(&summary, "  - %s: %s\n", attribute, template.Text)
		}
	}
	fill("id", "ID", event.ID)
	fill("source", "Source", event.Source)
	fill("subject", "Subject", event.Subject)
	fill(model.PartitionKeyName, "Extension", event.PartitionKey, jen.Lit(model.PartitionKeyName), kindOf(ceattr.KindString))
	if x := event.SelectorExtension; x != nil {
		fill(x.Name, "Extension", x.Value, jen.Lit(x.Name), kindOf(x.Kind))
	}
	for _, x := range event.Extensions {
		fill(x.Name, "Extension", x.Value, jen.Lit(x.Name), kindOf(x.Kind))
	}
	if event.TimeField != nil {
		body = append(body, jen.Id("draft").Dot("Time").Call(w.getter(event.TimeField)))
		fmt.Fprintf(&summary, "  - time: {%s}\n", event.TimeField)
	}
	body = append(body, jen.Id("e").Dot("state").Op("=").Id("draft").Dot("Finish").Call(), jen.Return(jen.Id("e")))

	doc := w.names.New + " returns a new event with data as its payload.\n" +
		"It never fails: Validate, Encode and " + w.names.Send + " report an invalid event."
	if event.ID.IsZero() {
		doc += "\nThe event gets a new id, so to retry a send, pass the same event again."
	}
	if event.Source.IsZero() {
		doc += "\nThe schema gives no source, so pass [runtime.WithSource]."
	}
	if summary.Len() > 0 {
		doc += "\n\nUnless an option sets them, these attributes come from the schema:\n" + summary.String()
	}
	w.out.Doc("%s%s", doc, w.deprecation())
	w.out.Func().Id(w.names.New).Params(parameters...).Add(w.eventPointer()).Block(body...)
}

// parameterName returns an unused name for the constructor's parameter that sets x, and marks it as taken.
func parameterName(x *model.Extension, taken map[string]bool) string {
	first, size := utf8.DecodeRuneInString(x.GoName)
	name := string(unicode.ToLower(first)) + x.GoName[size:]
	if strings.EqualFold(x.GoName, x.Name) && x.GoName == strings.ToUpper(x.GoName) {
		name = x.Name // An initialism, such as URL.
	}
	for taken[name] || token.IsKeyword(name) || types.Universe.Lookup(name) != nil {
		name += "Value"
	}
	taken[name] = true
	return name
}

func (w *writer) parts(template model.Template) []jen.Code {
	code := make([]jen.Code, len(template.Parts))
	for i, part := range template.Parts {
		if part.Path == nil {
			code[i] = jen.Qual(gofile.Impl, "Text").Call(jen.Lit(part.Literal))
		} else {
			code[i] = w.placeholder(part)
		}
	}
	return code
}

func (w *writer) placeholder(part model.Part) *jen.Statement {
	leaf, parent := part.Path.Leaf().Desc, part.Path[:len(part.Path)-1]
	value := w.getter(part.Path)
	if leaf.Kind() == protoreflect.EnumKind {
		value.Dot("String").Call()
	}
	code := jen.Qual(gofile.Impl, "Field").Call(jen.Lit(part.Path.String()), value)
	switch {
	case leaf.Kind() == protoreflect.StringKind && !leaf.HasDefault():
		// No presence check is needed: an unset string is empty, which leaves the template unresolved.
	case leaf.HasPresence():
		code.Dot("If").Call(jen.Qual(gofile.Impl, "Has").Call(w.getter(parent), jen.Lit(int(leaf.Number()))))
	case len(parent) > 0:
		code.Dot("If").Call(w.getter(parent).Op("!=").Nil())
	}
	if part.Escaped {
		code.Dot("Escaped").Call()
	}
	return code
}
