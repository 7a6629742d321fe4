package compile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

// Tree is a directory of .proto files that is their import root too.
type Tree struct {
	Dir string
	// ImportPaths hold the imports that Dir does not.
	ImportPaths []string
}

func (t Tree) imports() []string {
	var paths []string
	for _, list := range t.ImportPaths {
		paths = append(paths, filepath.SplitList(list)...)
	}
	return paths
}

// roots puts import paths inside Dir first, so that the files in them have one name only.
func (t Tree) roots() []string {
	var inner, outer []string
	for _, path := range t.imports() {
		if _, inside := relativeTo(t.Dir, path); inside {
			inner = append(inner, path)
		} else {
			outer = append(outer, path)
		}
	}
	return slices.Concat(inner, []string{t.Dir}, outer)
}

// Path returns where the file with an import name is on disk, or where it would be in Dir.
func (t Tree) Path(name string) string {
	for _, root := range t.roots() {
		if _, err := os.Stat(filepath.Join(root, name)); err == nil {
			return filepath.Join(root, name)
		}
	}
	return filepath.Join(t.Dir, name)
}

// Request compiles the files of the tree. One that has lost its last file gives an empty request.
func (t Tree) Request(ctx context.Context) (*pluginpb.CodeGeneratorRequest, error) {
	if info, err := os.Stat(t.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s: no such directory; name the one that holds the schema", t.Dir)
	}
	paths, err := protoFilesIn(t.Dir)
	if _, unreadable := errors.AsType[*fs.PathError](err); len(paths) == 0 && !unreadable {
		return &pluginpb.CodeGeneratorRequest{}, nil
	}
	return Request(ctx, t.roots(), []string{t.Dir})
}

// Earlier compiles another version of the tree. That is a directory, a file with a
// binary descriptor set, or "git:" and a revision of the repository that holds the tree.
func (t Tree) Earlier(ctx context.Context, version string) (*pluginpb.CodeGeneratorRequest, error) {
	if revision, ok := strings.CutPrefix(version, "git:"); ok {
		return t.atRevision(ctx, revision)
	}
	info, err := os.Stat(version)
	if err != nil {
		return nil, errors.New("no such file or directory; name a directory, a descriptor set, or git:REF")
	}
	if !info.IsDir() {
		return t.fromDescriptorSet(ctx, version)
	}
	earlier := Tree{Dir: version}
	for _, path := range t.imports() {
		if name, inside := relativeTo(t.Dir, path); inside {
			earlier.ImportPaths = append(earlier.ImportPaths, filepath.Join(version, name))
		}
		earlier.ImportPaths = append(earlier.ImportPaths, path)
	}
	return Request(ctx, earlier.roots(), []string{version})
}

func (t Tree) fromDescriptorSet(ctx context.Context, path string) (*pluginpb.CodeGeneratorRequest, error) {
	wire, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	set := &descriptorpb.FileDescriptorSet{}
	if proto.Unmarshal(wire, set) != nil || len(set.GetFile()) == 0 {
		return nil, errors.New("the file is not a binary descriptor set; write one with protoc -o FILE or buf build -o FILE.binpb")
	}
	request := &pluginpb.CodeGeneratorRequest{}
	files := map[string]*descriptorpb.FileDescriptorProto{}
	var imports []string
	for _, file := range set.GetFile() {
		files[file.GetName()], imports = file, append(imports, file.GetDependency()...)
		// A set does not say which files are only imports, but the events of those are not the tree's.
		if _, own := relativeTo(t.Dir, t.Path(file.GetName())); own {
			request.FileToGenerate = append(request.FileToGenerate, file.GetName())
		}
	}
	missing := slices.DeleteFunc(imports, func(name string) bool { return files[name] != nil })
	supplied, err := compileNames(ctx, t.roots(), slices.Compact(slices.Sorted(slices.Values(missing))))
	if err != nil {
		return nil, fmt.Errorf("the set lacks an import: %w", err)
	}
	for _, file := range supplied.GetProtoFile() {
		if files[file.GetName()] == nil {
			files[file.GetName()] = file
		}
	}
	var addAfterImports func(names []string)
	addAfterImports = func(names []string) {
		for _, name := range names {
			if file := files[name]; file != nil {
				delete(files, name)
				addAfterImports(file.GetDependency())
				request.ProtoFile = append(request.ProtoFile, file)
			}
		}
	}
	addAfterImports(request.GetFileToGenerate())
	return request, nil
}
