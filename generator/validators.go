package generator

import (
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/validators"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Validators adds only the payload validators to the plugin's response, and
// returns the name of each payload's function. It lets protovalidate's conformance
// suite check thousands of payloads without compiling an API and a codec for each.
func Validators(plugin *protogen.Plugin) (map[protoreflect.FullName]string, error) {
	schema, err := model.LoadForGo(plugin)
	if err != nil {
		return nil, err
	}
	functions := map[protoreflect.FullName]string{}
	for _, file := range schema.Files {
		out := gofile.New(file.File)
		validators.Emit(out, file)
		for _, payload := range file.Payloads() {
			functions[payload.Desc.FullName()] = out.Validator(payload)
		}
		if err := out.Render(plugin.NewGeneratedFile(file.CodecFileName(), file.GoImportPath)); err != nil {
			return nil, err
		}
	}
	return functions, nil
}
