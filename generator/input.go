package generator

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile"
)

// Input says where a schema is.
type Input struct {
	// Paths are .proto files and directories of them, which may be in a buf workspace.
	// Or the first is a descriptor set or buf image, and any others name files in it.
	Paths []string
	// ImportPaths are directories and descriptor sets to find imports in, like protoc's -I.
	// A workspace needs none, nor does a directory that is the root of its own imports.
	ImportPaths []string
}

// Compile returns the request that protoc would send to a plugin for the input.
// Its error lists every mistake that the compiler found, one to a line.
func Compile(ctx context.Context, input Input) (*pluginpb.CodeGeneratorRequest, error) {
	return compile.Request(ctx, input.ImportPaths, input.Paths)
}

// Includes returns the text of the two imports that protoc and buf do not have, by file name.
func Includes() (map[string]string, error) { return compile.Includes() }

// GoOptions says how [Generate] places Go code.
type GoOptions struct {
	// Parameters are those of protoc-gen-go, such as "paths=source_relative".
	Parameters []string
	// PackagePrefix gives each file without a go_package the import path of its directory under the prefix.
	PackagePrefix string
}

// Generate returns the Go code for the input's messages and events, by file name.
func Generate(ctx context.Context, input Input, options GoOptions) (map[string]string, error) {
	request, err := Compile(ctx, input)
	if err != nil {
		return nil, err
	}
	parameters := append(compile.GoPackages(request, options.PackagePrefix), options.Parameters...)
	request.Parameter = proto.String(strings.Join(parameters, ","))
	compile.SkipPublishedLibraries(request, input.Paths)
	response := PluginWithMessages(request)
	if response.Error != nil {
		return nil, errors.New(response.GetError())
	}
	files := map[string]string{}
	for _, file := range response.GetFile() {
		if _, twice := files[file.GetName()]; twice {
			return nil, fmt.Errorf("two .proto files would both write %s; rename one, or give it another go_package", file.GetName())
		}
		files[file.GetName()] = file.GetContent()
	}
	return files, nil
}
