package compile

import (
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// readJSON reads what `buf build -o FILE.json` writes. JSON gives custom options by
// name, so a first pass finds their declarations and a second reads their values.
func (s *descriptorSet) readJSON(text []byte) error {
	var set descriptorpb.FileDescriptorSet
	parser := protojson.UnmarshalOptions{DiscardUnknown: true, Resolver: new(protoregistry.Types)}
	if err := parser.Unmarshal(text, &set); err != nil {
		return err
	}
	declared, err := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(&set)
	if err != nil {
		return err
	}
	parser.Resolver = optionTypes{dynamicpb.NewTypes(declared)}
	if err := parser.Unmarshal(text, &set); err != nil {
		return err
	}
	var image struct {
		File []struct {
			Name         string
			BufExtension *struct{ IsImport bool }
		}
	}
	if err := json.Unmarshal(text, &image); err != nil {
		return err
	}
	s.files = set.GetFile()
	for _, file := range image.File {
		if file.BufExtension != nil {
			s.isImport[file.Name] = file.BufExtension.IsImport
		}
	}
	return nil
}

// optionTypes finds the options that an image declares. It falls back on the built-in ones, for an image without its imports.
type optionTypes struct{ *dynamicpb.Types }

func (t optionTypes) FindExtensionByName(name protoreflect.FullName) (protoreflect.ExtensionType, error) {
	if declared, err := t.Types.FindExtensionByName(name); err == nil {
		return declared, nil
	}
	return protoregistry.GlobalTypes.FindExtensionByName(name)
}
