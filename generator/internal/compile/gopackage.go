package compile

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// GoPackages returns the M parameters that put each file without a go_package
// into the package for its directory under prefix. An empty prefix gives none.
// A file whose name no parameter can hold gets a go_package instead.
func GoPackages(request *pluginpb.CodeGeneratorRequest, prefix string) []string {
	var parameters []string
	for _, file := range request.GetProtoFile() {
		if prefix == "" || file.GetOptions().GetGoPackage() != "" {
			continue
		}
		importPath := path.Join(prefix, path.Dir(file.GetName()))
		if strings.ContainsAny(file.GetName(), ",=") {
			model.SetGoPackage(file, importPath)
		} else {
			parameters = append(parameters, "M"+file.GetName()+"="+importPath)
		}
	}
	return parameters
}

// publishedModules begin the Go import paths at which the well-known libraries publish their generated code.
var publishedModules = []string{
	"google.golang.org/", "cloud.google.com/go/",
	"github.com/envoyproxy/protoc-gen-validate/", "github.com/grpc-ecosystem/", "github.com/gogo/protobuf/",
}

// SkipPublishedLibraries removes the vendored copies of well-known files, such as google/type/money.proto,
// from the files to generate, since programs import their code from the library's own Go module.
// A file stays if the user named it in targets, or gave it another Go package. Nothing is removed if no file would be left.
func SkipPublishedLibraries(request *pluginpb.CodeGeneratorRequest, targets []string) {
	skipped := map[string]bool{}
	for _, file := range request.GetProtoFile() {
		name := file.GetName()
		isNamed := slices.ContainsFunc(targets, func(target string) bool { return strings.HasSuffix(filepath.ToSlash(target), name) })
		isMapped := strings.Contains(","+request.GetParameter(), ",M"+name+"=")
		isPublished := hasAnyPrefix(file.GetOptions().GetGoPackage(), publishedModules)
		skipped[name] = isWellKnownImport(name) && isPublished && !isNamed && !isMapped
	}
	kept := slices.DeleteFunc(slices.Clone(request.GetFileToGenerate()), func(name string) bool { return skipped[name] })
	if len(kept) > 0 {
		request.FileToGenerate = kept
	}
}
