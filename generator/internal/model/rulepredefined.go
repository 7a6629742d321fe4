package model

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// predefinedRules finds the rules that a schema declares for itself, including
// those behind an "import option", whose files protogen leaves out.
type predefinedRules struct {
	plugin *protogen.Plugin
	types  protoregistry.ExtensionTypeResolver
}

// setIn returns the predefined rules among typed. Whatever else is unknown there is a
// standard rule of a later version, which the program's own protovalidate may well know.
func (p *predefinedRules) setIn(typed protoreflect.Message) []protoreflect.FieldDescriptor {
	if len(typed.GetUnknown()) > 0 {
		typed = p.resolve(typed)
	}
	var rules []protoreflect.FieldDescriptor
	typed.Range(func(rule protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		if rule.IsExtension() {
			rules = append(rules, rule)
		}
		return true
	})
	slices.SortFunc(rules, func(a, b protoreflect.FieldDescriptor) int { return cmp.Compare(a.Number(), b.Number()) })
	return rules
}

// resolve returns a copy of typed with its extensions parsed. What it cannot parse, protovalidate refuses at run time.
func (p *predefinedRules) resolve(typed protoreflect.Message) protoreflect.Message {
	if p.types == nil {
		p.types = extensionTypes(p.plugin)
	}
	resolved := proto.Clone(typed.Interface())
	if (proto.UnmarshalOptions{Resolver: p.types, Merge: true}).Unmarshal(typed.GetUnknown(), resolved) != nil {
		return typed
	}
	return resolved.ProtoReflect()
}

// packageOf returns the Go package that registers a rule, if the request says.
func (p *predefinedRules) packageOf(rule protoreflect.FieldDescriptor) protogen.GoImportPath {
	return protogen.GoImportPath(importPathOf(p.plugin.Request, rule.ParentFile()))
}

// extensionTypes knows the extensions in every file of the request.
func extensionTypes(plugin *protogen.Plugin) protoregistry.ExtensionTypeResolver {
	set := &descriptorpb.FileDescriptorSet{File: plugin.Request.GetProtoFile()}
	files, err := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(set)
	if err != nil {
		return protoregistry.GlobalTypes // protogen has accepted these files; a predefined rule would count as unknown.
	}
	return dynamicpb.NewTypes(files)
}
