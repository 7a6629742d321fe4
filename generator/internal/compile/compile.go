// Package compile turns .proto files into the request that protoc would hand a plugin.
package compile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Request compiles the targets, which are files or directories, named as for
// protoc. Without importPaths, imports are found from the current directory.
// Its error lists every fault that the compiler found, one to a line.
func Request(ctx context.Context, importPaths, targets []string) (*pluginpb.CodeGeneratorRequest, error) {
	roots, names, err := locate(importPaths, targets)
	if err != nil {
		return nil, err
	}
	return compileNames(ctx, roots, names)
}

func compileNames(ctx context.Context, roots, names []string) (*pluginpb.CodeGeneratorRequest, error) {
	var faults []reporter.ErrorWithPos
	compiler := protocompile.Compiler{
		Resolver:       withBuiltIns(&protocompile.SourceResolver{ImportPaths: roots, Accessor: openSource}),
		SourceInfoMode: protocompile.SourceInfoStandard | protocompile.SourceInfoExtraOptionLocations,
		Reporter: reporter.NewReporter(func(fault reporter.ErrorWithPos) error {
			faults = append(faults, fault)
			return nil
		}, nil),
	}
	files, err := compiler.Compile(ctx, names...)
	if len(faults) > 0 {
		return nil, explain(faults)
	}
	if err != nil {
		return nil, err
	}
	return newRequest(names, files)
}

// mends has advice for the compiler's errors that hold a certain text.
var mends = map[string]string{
	`edition value "2024"`:            "for edition 2024, run the plugin from protoc or buf",
	"is a method, not a message":      "the method hides the message of the same name, so write the message with its package",
	"unknown extension cloudevents.":  `check the name, or add import "cloudevents/options.proto";`,
	"unknown extension buf.validate.": `check the name, or add import "buf/validate/validate.proto";`,
}

func explain(faults []reporter.ErrorWithPos) error {
	// Files compile concurrently, so faults arrive in any order.
	slices.SortStableFunc(faults, func(a, b reporter.ErrorWithPos) int {
		return strings.Compare(a.GetPosition().Filename, b.GetPosition().Filename)
	})
	lines := make([]error, len(faults))
	for i, fault := range faults {
		lines[i] = fault
		for symptom, mend := range mends {
			if strings.Contains(fault.Error(), symptom) {
				lines[i] = fmt.Errorf("%w; %s", fault, mend)
			}
		}
	}
	return errors.Join(lines...)
}

func newRequest(names []string, files linker.Files) (*pluginpb.CodeGeneratorRequest, error) {
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: names}
	added := map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if added[file.Path()] {
			return
		}
		added[file.Path()] = true
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i).FileDescriptor)
		}
		if compiled, ok := file.(linker.Result); ok {
			request.ProtoFile = append(request.ProtoFile, compiled.FileDescriptorProto())
		} else {
			request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(file))
		}
	}
	for _, file := range files {
		add(file)
	}
	// The compiler's options are dynamic messages; a trip over the wire makes them the linked types.
	wire, err := proto.Marshal(request)
	if err != nil {
		return nil, err
	}
	return model.ParseRequest(wire)
}
