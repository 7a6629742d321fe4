// Package generator implements the protoc plugin, and the commands that work on a schema.
//
// Every input is first turned into the request that protoc would send (internal/compile), which
// is then read into one checked model (internal/model). The Go emitters (internal/emit) and
// the contract tools (internal/contract) work from that model.
//
// The package exists for this module's commands, and its API may change.
package generator

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/codecs"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/goapi"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/messages"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/validators"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Plugin answers a request from protoc or buf. If the schema has mistakes, the
// response lists them all and holds no file.
func Plugin(request *pluginpb.CodeGeneratorRequest) *pluginpb.CodeGeneratorResponse {
	return finishResponse(generate(request, false))
}

// Serve is [Plugin] for an encoded request. It returns an error only if wire is not a request at all.
func Serve(wire []byte) (*pluginpb.CodeGeneratorResponse, error) {
	request, err := model.ParseRequest(wire)
	if _, inSchema := errors.AsType[model.Problems](err); inSchema {
		return finishResponse(nil, err), nil
	} else if err != nil {
		return nil, err
	}
	return Plugin(request), nil
}

// PluginWithMessages is [Plugin], and also writes the files that protoc-gen-go would.
func PluginWithMessages(request *pluginpb.CodeGeneratorRequest) *pluginpb.CodeGeneratorResponse {
	return finishResponse(generate(request, true))
}

func finishResponse(response *pluginpb.CodeGeneratorResponse, err error) *pluginpb.CodeGeneratorResponse {
	if err != nil {
		response = &pluginpb.CodeGeneratorResponse{Error: proto.String(err.Error())}
	}
	response.SupportedFeatures = proto.Uint64(uint64(pluginpb.CodeGeneratorResponse_FEATURE_PROTO3_OPTIONAL |
		pluginpb.CodeGeneratorResponse_FEATURE_SUPPORTS_EDITIONS))
	response.MinimumEdition = proto.Int32(int32(descriptorpb.Edition_EDITION_PROTO2))
	response.MaximumEdition = proto.Int32(int32(descriptorpb.Edition_EDITION_2024))
	return response
}

// parameters are the plugin parameters that protogen does not read itself.
type parameters struct {
	// requirePGV is true if the user also runs protoc-gen-validate.
	requirePGV bool
}

func (p *parameters) set(name, value string) error {
	if name != "require_pgv" {
		return fmt.Errorf("unknown parameter %q; see protoc-gen-cloudevents --help", name)
	}
	var err error
	if p.requirePGV, err = strconv.ParseBool(cmp.Or(value, "true")); err != nil {
		return fmt.Errorf("the parameter require_pgv is %q; write true or false", value)
	}
	return nil
}

func generate(request *pluginpb.CodeGeneratorRequest, withMessages bool) (*pluginpb.CodeGeneratorResponse, error) {
	if asksForDescription(request) {
		return describe(request)
	}
	var options parameters
	plugin, err := protogen.Options{ParamFunc: options.set}.New(request)
	if err != nil {
		return nil, explainRefusal(request, err)
	}
	schema, err := model.LoadForGo(plugin)
	if err != nil {
		return nil, err
	}
	if len(schema.PGVWarnings) > 0 && !options.requirePGV {
		// A response cannot hold warnings, but protoc and buf show a plugin's standard error.
		fmt.Fprintln(os.Stderr, schema.PGVWarnings)
	}
	for _, file := range schema.Files {
		if err := emit(plugin, file, options); err != nil {
			return nil, err
		}
	}
	if withMessages {
		return messages.Respond(plugin)
	}
	return plugin.Response(), nil
}

// emit adds the Go files for one .proto file to the plugin's response.
func emit(plugin *protogen.Plugin, file *model.File, options parameters) error {
	api := gofile.New(file.File)
	goapi.Emit(api, file)
	goapi.EmitServices(api, file)
	if err := api.Render(plugin.NewGeneratedFile(file.APIFileName(), file.GoImportPath)); err != nil {
		return err
	}
	if len(file.Events) == 0 {
		return nil // The file has only services, which need no codec.
	}
	codec := gofile.New(file.File)
	codecs.Emit(codec, file)
	validators.Emit(codec, file)
	if options.requirePGV {
		validators.RequirePGV(codec, file)
	}
	return codec.Render(plugin.NewGeneratedFile(file.CodecFileName(), file.GoImportPath))
}

// explainRefusal improves on protogen, which stops at the first file without a Go package.
// It lists all such files, and the schema's other mistakes.
func explainRefusal(request *pluginpb.CodeGeneratorRequest, refusal error) error {
	problems := model.WithoutGoPackage(request)
	if len(problems) == 0 {
		return refusal
	}
	_, err := model.Load(request)
	others, _ := errors.AsType[model.Problems](err)
	return append(problems, others...)
}
