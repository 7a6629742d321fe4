package compile

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

// maxUnpackedSize limits a compressed descriptor set. All of googleapis takes about 50 MiB.
const maxUnpackedSize = 512 << 20

// descriptorSet is the files of a FileDescriptorSet, or of a buf image, which is a FileDescriptorSet with extra fields.
type descriptorSet struct {
	files  []*descriptorpb.FileDescriptorProto
	byName map[string]*descriptorpb.FileDescriptorProto
	// isImport says which files buf added only because others import them. It is empty for a plain set.
	isImport map[string]bool
}

// isDescriptorSet reports whether a path that the user gave as a schema stands for a descriptor set.
func isDescriptorSet(path string) bool { return !isProtoFile(path) && exists(path) && !isDir(path) }

func readDescriptorSet(path string) (*descriptorSet, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	set, err := parseDescriptorSet(content)
	if err != nil {
		return nil, fmt.Errorf("%s: the file is not a descriptor set or buf image, in binary or JSON (%w); "+
			"write one with protoc -o FILE or buf build -o FILE.binpb", path, err)
	}
	return set, nil
}

func parseDescriptorSet(content []byte) (*descriptorSet, error) {
	if unpacked, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		if content, err = io.ReadAll(io.LimitReader(unpacked, maxUnpackedSize+1)); err != nil {
			return nil, err
		}
		if len(content) > maxUnpackedSize {
			return nil, fmt.Errorf("it unpacks to more than %d MiB", maxUnpackedSize>>20)
		}
	}
	set := &descriptorSet{byName: map[string]*descriptorpb.FileDescriptorProto{}, isImport: map[string]bool{}}
	err := set.readBinary(content)
	// Binary is tried first because it can look like JSON: it begins with a line feed and a length, which can be "{".
	if err != nil {
		if text, textErr := decodeText(content); textErr == nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
			err = set.readJSON(text)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(set.files) == 0 {
		return nil, errors.New("it holds no files")
	}
	for _, file := range set.files {
		if file.GetName() == "" {
			return nil, errors.New("a file in it has no name")
		}
		set.byName[file.GetName()] = file
	}
	return set, nil
}

// The numbers of ImageFile.buf_extension and ImageFileExtension.is_import, in buf's image.proto.
const bufExtensionNumber, isImportNumber = 8042, 1

func (s *descriptorSet) readBinary(wire []byte) error {
	// Options stay bytes for now, so that a mistake in one is later reported with its position.
	var set descriptorpb.FileDescriptorSet
	if err := (proto.UnmarshalOptions{Resolver: new(protoregistry.Types)}).Unmarshal(wire, &set); err != nil {
		return errors.New("it is in another format, or cut short")
	}
	s.files = set.GetFile()
	for _, file := range s.files {
		if field := findField(file.ProtoReflect().GetUnknown(), bufExtensionNumber); field != nil {
			extension, _ := protowire.ConsumeBytes(field)
			isImport, _ := protowire.ConsumeVarint(findField(extension, isImportNumber))
			s.isImport[file.GetName()] = isImport != 0
		}
		file.ProtoReflect().SetUnknown(nil) // It would end up in generated code.
	}
	return nil
}

// findField returns the encoded value of a field of a message, or nil.
func findField(message []byte, wanted protowire.Number) []byte {
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == wanted {
			_, _, tagSize := protowire.ConsumeTag(message)
			return message[tagSize:size]
		}
		message = message[size:]
	}
	return nil
}

// schemaFileNames returns the files that make up the schema, as opposed to its imports.
// A plain set does not say which those are, so it is all but the well-known imports.
func (s *descriptorSet) schemaFileNames() []string {
	var names []string
	for _, file := range s.files {
		name := file.GetName()
		isImport, known := s.isImport[name]
		if !known {
			isImport = isWellKnownImport(name)
		}
		if !isImport && !isBuiltIn(name) {
			names = append(names, name)
		}
	}
	return names
}

// selectNames returns the files that have one of the names, or are in a directory with one.
func (s *descriptorSet) selectNames(wanted []string) ([]string, error) {
	var names []string
	for _, target := range wanted {
		target = path.Clean(filepath.ToSlash(target))
		countBefore := len(names)
		for name := range s.byName {
			if name == target || strings.HasPrefix(name, target+"/") {
				names = append(names, name)
			}
		}
		if len(names) == countBefore {
			return nil, fmt.Errorf("the descriptor set has no file or directory %s; "+
				"the arguments after a set have to name files in it", target)
		}
	}
	return names, nil
}

// request returns a request for the named files. Imports that the set lacks are looked up in others.
func (s *descriptorSet) request(ctx context.Context, names []string, others *layout) (*pluginpb.CodeGeneratorRequest, error) {
	var missing []string
	for _, file := range s.files {
		for _, name := range file.GetDependency() {
			if s.byName[name] == nil {
				missing = append(missing, name)
			}
		}
	}
	supplied, err := others.compileNames(ctx, slices.Compact(slices.Sorted(slices.Values(missing))))
	if err != nil {
		return nil, fmt.Errorf("the descriptor set lacks an import, which protoc adds with --include_imports: %w", err)
	}
	pending := map[string]*descriptorpb.FileDescriptorProto{}
	for _, file := range slices.Concat(supplied.GetProtoFile(), s.files) {
		pending[file.GetName()] = file
	}
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: slices.Compact(slices.Sorted(slices.Values(names)))}
	var addAfterImports func(names []string)
	addAfterImports = func(names []string) {
		for _, name := range names {
			if file := pending[name]; file != nil {
				delete(pending, name)
				addAfterImports(slices.Concat(file.GetDependency(), file.GetOptionDependency()))
				request.ProtoFile = append(request.ProtoFile, file)
			}
		}
	}
	addAfterImports(request.GetFileToGenerate())
	return withLinkedOptions(request)
}
