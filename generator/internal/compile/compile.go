// Package compile turns .proto files, buf workspaces and descriptor sets into
// the request that protoc would hand a plugin.
package compile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Request compiles the targets. They are .proto files and directories, or a descriptor
// set and perhaps the names of some files in it. A file's import name is its path
// under the first of these that holds it: an import path, its module in a buf
// workspace, or, without import paths, the current directory.
// The error lists every mistake that the compiler found, one to a line.
func Request(ctx context.Context, importPaths, targets []string) (*pluginpb.CodeGeneratorRequest, error) {
	importPaths = splitLists(importPaths)
	if slices.ContainsFunc(targets, isDescriptorSet) {
		return requestFromSet(ctx, importPaths, targets)
	}
	files, err := findTargets(targets, importPaths)
	if err != nil {
		return nil, err
	}
	var defaults []string
	if !slices.ContainsFunc(importPaths, isDir) {
		defaults = defaultRoots(targets)
	}
	request, err := compileFiles(ctx, files, importPaths, defaults)
	// The imports of a directory's files are often relative to that directory, not to the current one.
	if missing, ok := errors.AsType[*missingImportError](err); ok && defaults != nil {
		if i := slices.IndexFunc(targets, func(dir string) bool { return exists(filepath.Join(dir, missing.name)) }); i >= 0 {
			return compileFiles(ctx, files, importPaths, append([]string{targets[i]}, defaults...))
		}
	}
	return request, err
}

func compileFiles(ctx context.Context, files []sourceFile, importPaths, defaults []string) (*pluginpb.CodeGeneratorRequest, error) {
	l, err := newLayout(files, importPaths, defaults)
	if err != nil {
		return nil, err
	}
	return l.compile(ctx)
}

func requestFromSet(ctx context.Context, importPaths, targets []string) (*pluginpb.CodeGeneratorRequest, error) {
	if i := slices.IndexFunc(targets, isDescriptorSet); i > 0 {
		return nil, fmt.Errorf("%s is not a .proto file or a directory; if it is a descriptor set, give it first, or with -I", targets[i])
	}
	set, err := readDescriptorSet(targets[0])
	if err != nil {
		return nil, err
	}
	names := set.schemaFileNames()
	if len(targets) > 1 {
		if names, err = set.selectNames(targets[1:]); err != nil {
			return nil, err
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s holds only well-known imports; to use one of them, name it after the set", targets[0])
	}
	others, err := newLayout(nil, importPaths, nil)
	if err != nil {
		return nil, err
	}
	return set.request(ctx, names, others)
}

func (l *layout) compile(ctx context.Context) (*pluginpb.CodeGeneratorRequest, error) {
	names, err := l.names()
	if err != nil {
		return nil, err
	}
	return l.compileNames(ctx, names)
}

func (l *layout) compileNames(ctx context.Context, names []string) (*pluginpb.CodeGeneratorRequest, error) {
	var mistakes []reporter.ErrorWithPos
	compiler := protocompile.Compiler{
		Resolver:       protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) { return l.find(ctx, name) }),
		SourceInfoMode: protocompile.SourceInfoStandard | protocompile.SourceInfoExtraOptionLocations,
		Reporter: reporter.NewReporter(func(mistake reporter.ErrorWithPos) error {
			mistakes = append(mistakes, mistake)
			return nil
		}, nil),
	}
	files, err := compiler.Compile(ctx, names...)
	if len(mistakes) > 0 {
		return nil, joinMistakes(mistakes)
	}
	if err != nil {
		return nil, err
	}
	return newRequest(names, files)
}

// fixes has advice for the compiler's errors that contain a certain text.
var fixes = []struct{ symptom, fix string }{
	{`edition value "2024"`, "for edition 2024, run the plugin from protoc or buf, " +
		"or give this command the output of buf build -o FILE.binpb"},
	{"is a method, not a message", "the method hides the message of the same name, so write the message with its package"},
	{"unknown extension cloudevents.consumer", `add import "cloudevents/options.proto"; ` +
		"if you keep a copy of that file, update it with protoc-gen-cloudevents include"},
	{"unknown extension cloudevents.", `check the name, or add import "cloudevents/options.proto";`},
	{"unknown extension buf.validate.", `check the name, or add import "buf/validate/validate.proto";`},
}

// maxMistakesPerFile keeps a file that is not protobuf at all from filling the terminal.
const maxMistakesPerFile = 50

// joinMistakes returns one error with a line for each of the compiler's mistakes, and the fix for those that have a known one.
func joinMistakes(mistakes []reporter.ErrorWithPos) error {
	// Files compile concurrently, so their mistakes arrive in any order.
	byFile := map[string][]reporter.ErrorWithPos{}
	for _, mistake := range mistakes {
		name := mistake.GetPosition().Filename
		byFile[name] = append(byFile[name], mistake)
	}
	var lines []error
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		all := byFile[name]
		for _, mistake := range all[:min(len(all), maxMistakesPerFile)] {
			lines = append(lines, withFix(mistake))
		}
		if len(all) > maxMistakesPerFile {
			lines = append(lines, fmt.Errorf("%s: and %d more mistakes", name, len(all)-maxMistakesPerFile))
		}
	}
	return errors.Join(lines...)
}

func withFix(mistake error) error {
	for _, known := range fixes {
		if strings.Contains(mistake.Error(), known.symptom) {
			return fmt.Errorf("%w; %s", mistake, known.fix)
		}
	}
	return mistake
}

// newRequest returns a request that lists each file after its imports, as protoc does.
func newRequest(names []string, files linker.Files) (*pluginpb.CodeGeneratorRequest, error) {
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: names}
	added := map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if added[file.Path()] {
			return
		}
		added[file.Path()] = true
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i).FileDescriptor)
		}
		if compiled, ok := file.(linker.Result); ok {
			request.ProtoFile = append(request.ProtoFile, compiled.FileDescriptorProto())
		} else {
			request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(file))
		}
	}
	for _, file := range files {
		add(file)
	}
	return withLinkedOptions(request)
}

// withLinkedOptions encodes and decodes the request, which turns options that are
// dynamic messages or plain bytes into the Go types that this program links.
func withLinkedOptions(request *pluginpb.CodeGeneratorRequest) (*pluginpb.CodeGeneratorRequest, error) {
	wire, err := proto.Marshal(request)
	if err != nil {
		return nil, err
	}
	return model.ParseRequest(wire)
}
