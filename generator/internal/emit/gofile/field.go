package gofile

import (
	"strings"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/gofeaturespb"
)

var scalarTypes = map[protoreflect.Kind]string{
	protoreflect.BoolKind: "bool", protoreflect.StringKind: "string", protoreflect.BytesKind: "[]byte",
	protoreflect.FloatKind: "float32", protoreflect.DoubleKind: "float64",
	protoreflect.Int32Kind: "int32", protoreflect.Sint32Kind: "int32", protoreflect.Sfixed32Kind: "int32",
	protoreflect.Int64Kind: "int64", protoreflect.Sint64Kind: "int64", protoreflect.Sfixed64Kind: "int64",
	protoreflect.Uint32Kind: "uint32", protoreflect.Fixed32Kind: "uint32",
	protoreflect.Uint64Kind: "uint64", protoreflect.Fixed64Kind: "uint64",
}

// TypeOf returns the Go type of one value of a field that is not a map.
func (f *File) TypeOf(field *protogen.Field) *jen.Statement {
	switch {
	case field.Message != nil:
		return jen.Op("*").Add(f.Ident(field.Message.GoIdent))
	case field.Enum != nil:
		return f.Ident(field.Enum.GoIdent)
	}
	return jen.Id(ScalarType(field.Desc.Kind()))
}

// ScalarType names the Go type of a scalar.
func ScalarType(kind protoreflect.Kind) string { return scalarTypes[kind] }

// CanImport reports whether this file may import a package, given Go's rule on internal packages.
func (f *File) CanImport(importPath protogen.GoImportPath) bool {
	last := strings.LastIndex("/"+string(importPath)+"/", "/internal/")
	return last < 0 || strings.HasPrefix(string(f.source.GoImportPath)+"/", string(importPath)[:last])
}

// AnyLevel reports whether the code for a field must work at every API level of protoc-gen-go:
// open, hybrid and opaque. There are two such cases. For a message of another Go package, the level
// that protogen reports is only a guess. And the hybrid API renames clashing methods, as in Get_Id,
// but those names do not exist under the build tag protoopaque.
func (f *File) AnyLevel(field *protogen.Field) bool {
	getter, _ := field.MethodName("Get")
	isRenamed := field.Parent.APILevel == gofeaturespb.GoFeatures_API_HYBRID && getter != "Get"+field.BuilderFieldName()
	return field.Parent.GoIdent.GoImportPath != f.source.GoImportPath || isRenamed
}

// Getter returns the name of a field's getter. ok is false if the name depends on an API level that this file cannot know.
func (f *File) Getter(field *protogen.Field) (name string, ok bool) {
	if f.AnyLevel(field) {
		// The open and the opaque API resolve a clash of names differently, so only a name without a clash is safe.
		return "Get" + field.GoName, field.GoName == field.BuilderFieldName()
	}
	name, _ = field.MethodName("Get")
	return name, true
}
