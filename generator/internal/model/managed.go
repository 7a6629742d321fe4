package model

import (
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
)

// managedModeFix is the part of buf.gen.yaml that fixes the problem. It always names both files: buf runs
// a plugin once for each directory and prints every error, so the advice must not depend on what a directory imports.
const managedModeFix = `managed:
  enabled: true
  disable:
    - file_option: go_package
      path: cloudevents/options.proto
    - file_option: go_package
      path: buf/validate/validate.proto
`

// checkImportPaths notices when buf's managed mode has moved the annotations to a Go package that does not exist.
func checkImportPaths(plugin *protogen.Plugin) Problems {
	var problems Problems
	builtIn := []protoreflect.FileDescriptor{cloudevents.File_cloudevents_options_proto, validate.File_buf_validate_validate_proto}
	for _, original := range builtIn {
		file := plugin.FilesByPath[original.Path()]
		if file != nil && goPackageOf(file.Desc) != goPackageOf(original) && string(file.GoImportPath) != goPackageOf(original) {
			problems.add(importOf(plugin, file), "the go_package of %s was rewritten to %q, which does not exist. "+
				"If buf's managed mode did that, add this to buf.gen.yaml:\n\n%s",
				file.Desc.Path(), goPackageOf(file.Desc), managedModeFix)
			break
		}
	}
	return problems
}

func goPackageOf(file protoreflect.FileDescriptor) string {
	options, _ := file.Options().(*descriptorpb.FileOptions)
	path, _, _ := strings.Cut(options.GetGoPackage(), ";")
	return path
}

// importOf returns where a file of the request first imports target.
func importOf(plugin *protogen.Plugin, target *protogen.File) Position {
	const dependencyNumber = 3
	for _, file := range plugin.Files {
		for i, dependency := range file.Proto.GetDependency() {
			if dependency == target.Desc.Path() {
				return site{file: file.Desc}.child(dependencyNumber, int32(i)).position()
			}
		}
	}
	return PositionOf(target.Desc)
}
