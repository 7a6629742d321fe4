package goapi

import (
	"github.com/dave/jennifer/jen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// goTypes describes each attribute type: the name of its constructor in package ceattr,
// its Go type, and the function that converts a ceattr.Value to that type.
var goTypes = map[ceattr.Kind]struct {
	word            string
	goType, convert jen.Code
}{
	ceattr.KindString:    {"String", jen.String(), jen.Qual(gofile.Impl, "AsString")},
	ceattr.KindURI:       {"URI", jen.String(), jen.Qual(gofile.Impl, "AsString")},
	ceattr.KindURIRef:    {"URIRef", jen.String(), jen.Qual(gofile.Impl, "AsString")},
	ceattr.KindBoolean:   {"Boolean", jen.Bool(), jen.Qual(gofile.Attr, "Value").Dot("Boolean")},
	ceattr.KindInteger:   {"Integer", jen.Int32(), jen.Qual(gofile.Attr, "Value").Dot("Integer")},
	ceattr.KindBinary:    {"Binary", jen.Index().Byte(), jen.Qual(gofile.Attr, "Value").Dot("Binary")},
	ceattr.KindTimestamp: {"Timestamp", jen.Qual("time", "Time"), jen.Qual(gofile.Attr, "Value").Dot("Timestamp")},
}

func kindOf(kind ceattr.Kind) *jen.Statement { return jen.Qual(gofile.Attr, "Kind"+goTypes[kind].word) }

func extensionSpecs(extensions []*model.Extension) *jen.Statement {
	specs := make([]jen.Code, len(extensions))
	for i, x := range extensions {
		fields := []jen.Code{keyed("Name", jen.Lit(x.Name)), keyed("Kind", kindOf(x.Kind))}
		if x.Required {
			fields = append(fields, keyed("Required", jen.True()))
		}
		specs[i] = jen.Values(fields...)
	}
	return jen.Index().Qual(gofile.Impl, "Extension").Add(lines(specs...))
}

func (w *writer) accessors(x *model.Extension) {
	types := goTypes[x.Kind]
	lookUp, results, presence := "Required", jen.Add(types.goType), ""
	if !x.Required {
		lookUp, results, presence = "Optional", jen.Params(types.goType, jen.Bool()), ", and whether the event has it"
	}
	w.out.Doc("%s returns the %s extension%s.\n\n%s", x.GoName, x.Name, presence, x.Description)
	w.method(x.GoName).Params().Add(results).Block(
		jen.Return(jen.Qual(gofile.Impl, lookUp).Call(attributes(), jen.Lit(x.Name), types.convert)),
	)

	w.out.Doc("Set%s sets the %s extension.", x.GoName, x.Name)
	w.method("Set" + x.GoName).Params(jen.Id("value").Add(types.goType)).Block(
		jen.Id("e").Dot("Extensions").Dot("Set").Call(jen.Lit(x.Name), jen.Qual(gofile.Attr, types.word).Call(jen.Id("value"))),
	)
}
