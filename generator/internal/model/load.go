package model

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

// Load reads the events of a request for the tools that write no Go code. It needs no go_package,
// and allows Go names to clash. If the schema has mistakes, the error is of type [Problems].
func Load(request *pluginpb.CodeGeneratorRequest) (*Schema, error) {
	// protogen insists on a Go package for every file.
	files := make([]*descriptorpb.FileDescriptorProto, len(request.GetProtoFile()))
	for i, file := range request.GetProtoFile() {
		files[i] = proto.CloneOf(file)
		SetGoPackage(files[i], fmt.Sprintf("unused/p%d", i))
	}
	plugin, err := protogen.Options{}.New(&pluginpb.CodeGeneratorRequest{FileToGenerate: request.GetFileToGenerate(), ProtoFile: files})
	if err != nil {
		return nil, err
	}
	return load(plugin, false)
}

// SetGoPackage sets a file's go_package option.
func SetGoPackage(file *descriptorpb.FileDescriptorProto, importPath string) {
	proto.Merge(file, &descriptorpb.FileDescriptorProto{Options: &descriptorpb.FileOptions{GoPackage: &importPath}})
}

// LoadForGo reads the events of the plugin's files, and also checks that their Go
// code will compile. If the schema has mistakes, the error is of type [Problems].
func LoadForGo(plugin *protogen.Plugin) (*Schema, error) { return load(plugin, true) }

func load(plugin *protogen.Plugin, forGo bool) (*Schema, error) {
	descriptors := make([]protoreflect.FileDescriptor, len(plugin.Files))
	for i, file := range plugin.Files {
		descriptors[i] = file.Desc
	}
	problems := checkOptionNumbers(descriptors)
	if len(problems) > 0 {
		return nil, problems // The value of another option would be misread as one of ours.
	}
	// Imports come first, so that a conflict is reported in the file that introduces it.
	files := make([]*File, len(plugin.Files))
	problemsByFile := make([]Problems, len(plugin.Files))
	for i, source := range plugin.Files {
		files[i], problemsByFile[i] = readFile(source)
	}
	problems = readServices(files)
	schema := &Schema{Plugin: plugin}
	for i, file := range files {
		if !file.Generate {
			if forGo {
				continue // The code of an import is generated elsewhere.
			}
			file = receivedEvents(file)
		}
		hasContent := len(file.Events) > 0 || len(file.Services) > 0
		if hasContent {
			schema.Files = append(schema.Files, file)
		}
		if hasContent || file.Generate {
			problems = append(problems, problemsByFile[i]...)
		}
	}
	problems = append(problems, checkIdentities(files)...)
	problems = append(problems, readRules(schema)...)
	problems = append(problems, checkJSONNames(schema, forGo)...)
	if forGo {
		problems = append(problems, checkGoNames(plugin, files)...)
		problems = append(problems, checkFileNames(files)...)
		problems = append(problems, checkImportPaths(plugin)...)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return schema, nil
}

func readFile(source *protogen.File) (*File, Problems) {
	file := &File{File: source}
	reader := newEventReader(source)
	reader.checkDefaults()
	for message := range withNested(source.Messages) {
		if event := reader.read(message); event != nil {
			event.Imported = !source.Generate
			file.Events = append(file.Events, event)
		}
	}
	return file, reader.problems
}

// receivedEvents returns an imported file with only the events that a service receives.
func receivedEvents(file *File) *File {
	events := slices.DeleteFunc(slices.Clone(file.Events), func(event *Event) bool { return len(event.Receivers) == 0 })
	return &File{File: file.File, Events: events}
}
