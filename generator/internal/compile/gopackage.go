package compile

import (
	"path"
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
