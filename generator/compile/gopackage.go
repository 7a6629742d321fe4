package compile

import (
	"path"

	"google.golang.org/protobuf/types/pluginpb"
)

// GoPackages returns the M parameters that put each file without a go_package
// into the package for its directory under prefix. An empty prefix gives none.
func GoPackages(request *pluginpb.CodeGeneratorRequest, prefix string) []string {
	var parameters []string
	for _, file := range request.GetProtoFile() {
		if prefix != "" && file.GetOptions().GetGoPackage() == "" {
			parameters = append(parameters, "M"+file.GetName()+"="+path.Join(prefix, path.Dir(file.GetName())))
		}
	}
	return parameters
}
