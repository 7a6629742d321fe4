package model

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
)

// ParseRequest reads a compiler's request. If a mistake in the schema makes it unreadable, the error is [Problems].
func ParseRequest(wire []byte) (*pluginpb.CodeGeneratorRequest, error) {
	request := &pluginpb.CodeGeneratorRequest{}
	err := proto.Unmarshal(wire, request)
	if err == nil {
		return request, nil
	}
	// An option may be the cause. With an empty resolver, options are left as bytes, so each can be checked separately.
	if (proto.UnmarshalOptions{Resolver: new(protoregistry.Types)}).Unmarshal(wire, request) != nil {
		return nil, err
	}
	files := filesOf(request)
	problems := checkOptionNumbers(files)
	if len(problems) == 0 {
		problems = checkOptionValues(files)
	}
	if len(problems) == 0 {
		return nil, err
	}
	return nil, problems
}

// filesOf links the files of a request that protogen has refused. It returns no files if they are malformed.
func filesOf(request *pluginpb.CodeGeneratorRequest) []protoreflect.FileDescriptor {
	registry, _ := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(&descriptorpb.FileDescriptorSet{File: request.GetProtoFile()})
	return slices.Collect(registry.RangeFiles)
}

// checkOptionNumbers finds options of other projects that have the same extension number as
// one in cloudevents/options.proto. Their values would be misread as events.
func checkOptionNumbers(files []protoreflect.FileDescriptor) Problems {
	var problems Problems
	for _, d := range declarations(files) {
		theirs, ok := d.(protoreflect.FieldDescriptor)
		if !ok || !theirs.IsExtension() {
			continue
		}
		for _, option := range []protoreflect.ExtensionType{cloudevents.E_Event, cloudevents.E_Defaults, cloudevents.E_Consumer} {
			ours := option.TypeDescriptor()
			extendsSame := theirs.ContainingMessage().FullName() == ours.ContainingMessage().FullName()
			if extendsSame && theirs.Number() == ours.Number() && theirs.FullName() != ours.FullName() {
				problems.add(PositionOf(d), "option %s has the number %d, as %s does; give it another",
					d.FullName(), ours.Number(), ours.FullName())
			}
		}
	}
	return problems
}

// checkOptionValues finds options with text that is not UTF-8, which protoc accepts and Go refuses.
func checkOptionValues(files []protoreflect.FileDescriptor) Problems {
	var problems Problems
	for _, d := range declarations(files) {
		options := d.Options().ProtoReflect()
		if err := proto.Unmarshal(options.GetUnknown(), options.New().Interface()); err != nil {
			problems.add(PositionOf(d), "an option of %s cannot be read (%v); save the file as UTF-8", d.FullName(), err)
		}
	}
	return problems
}

// declarations returns the files, and the messages, fields and extensions in them.
func declarations(files []protoreflect.FileDescriptor) []protoreflect.Descriptor {
	var all []protoreflect.Descriptor
	var visit func(protoreflect.Descriptor, protoreflect.MessageDescriptors, protoreflect.ExtensionDescriptors)
	visit = func(scope protoreflect.Descriptor, messages protoreflect.MessageDescriptors, extensions protoreflect.ExtensionDescriptors) {
		all = append(all, scope)
		for i := range extensions.Len() {
			all = append(all, extensions.Get(i))
		}
		for i := range messages.Len() {
			message := messages.Get(i)
			visit(message, message.Messages(), message.Extensions())
			for j := range message.Fields().Len() {
				all = append(all, message.Fields().Get(j))
			}
		}
	}
	for _, file := range files {
		visit(file, file.Messages(), file.Extensions())
	}
	return all
}

// WithoutGoPackage finds the files that have no Go package, which makes protogen refuse a request.
func WithoutGoPackage(request *pluginpb.CodeGeneratorRequest) Problems {
	const packageNumber = 2
	var problems Problems
	for _, file := range filesOf(request) {
		if strings.ContainsAny(importPathOf(request, file), "./") {
			continue
		}
		at := site{file: file}.child(packageNumber).position()
		if isEmpty(file) {
			problems.add(at, "the file declares nothing, not even a go_package; "+
				"if its lines end in CR, the compiler took them all for one comment, so save it with LF or CRLF")
			continue
		}
		problems.add(at, `the file has no Go import path; add one, such as option go_package = "example.com/shop/shopv1", `+
			"or pass the parameter M%s=PATH (the generate command also takes --go-package-prefix PATH)", file.Path())
	}
	return problems
}

func isEmpty(file protoreflect.FileDescriptor) bool {
	return file.Package() == "" && file.Imports().Len()+file.Messages().Len()+file.Enums().Len() == 0
}

// importPathOf returns the Go package of a file, from an M parameter or else from its go_package.
func importPathOf(request *pluginpb.CodeGeneratorRequest, file protoreflect.FileDescriptor) string {
	importPath := goPackageOf(file)
	for parameter := range strings.SplitSeq(request.GetParameter(), ",") {
		mapped, ok := strings.CutPrefix(parameter, "M"+file.Path()+"=")
		if mapped, _, _ = strings.Cut(mapped, ";"); ok && mapped != "" {
			importPath = mapped
		}
	}
	return importPath
}
