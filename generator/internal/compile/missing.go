package compile

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// library is a project whose .proto files many schemas import.
type library struct {
	// prefixes begin the import names of its files.
	prefixes   []string
	repository string
	// module is its name for buf, if it has one.
	module string
	// hasEvents is true if users generate code for its files themselves.
	hasEvents bool
}

var libraries = []library{
	{prefixes: []string{"google/events/"}, repository: "https://github.com/googleapis/google-cloudevents (under proto/)", hasEvents: true},
	{
		prefixes:   []string{"google/api/", "google/type/", "google/rpc/", "google/longrunning/", "google/geo/", "google/iam/"},
		repository: "https://github.com/googleapis/googleapis", module: "buf.build/googleapis/googleapis",
	},
	{
		prefixes:   []string{"validate/validate.proto"},
		repository: "https://github.com/bufbuild/protoc-gen-validate", module: "buf.build/envoyproxy/protoc-gen-validate",
	},
	{
		prefixes:   []string{"protoc-gen-openapiv2/"},
		repository: "https://github.com/grpc-ecosystem/grpc-gateway", module: "buf.build/grpc-ecosystem/grpc-gateway",
	},
	{prefixes: []string{"gogoproto/"}, repository: "https://github.com/gogo/protobuf", module: "buf.build/gogo/protobuf"},
}

func libraryOf(name string) (library, bool) {
	for _, candidate := range libraries {
		if hasAnyPrefix(name, candidate.prefixes) {
			return candidate, true
		}
	}
	return library{}, false
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// isWellKnownImport reports whether a file comes with protoc, or from a library that schemas only import.
func isWellKnownImport(name string) bool {
	source, isLibrary := libraryOf(name)
	return isStandard(name) || isLibrary && !source.hasEvents
}

// missingImportError says that an import was not found, and how to get it.
type missingImportError struct{ name, advice string }

func (e *missingImportError) Error() string {
	return fmt.Sprintf("cannot find %q; %s", e.name, e.advice)
}

// explainMissing gives the most specific advice that applies. remoteErr is why buf could not help, if it was asked.
func (l *layout) explainMissing(name string, remoteErr error) error {
	return &missingImportError{name, l.adviceFor(name, remoteErr)}
}

func (l *layout) adviceFor(name string, remoteErr error) string {
	for _, root := range l.roots {
		if path := filepath.Join(root.dir, name); root.module != nil && exists(path) {
			return fmt.Sprintf("buf.yaml leaves %s out of its module", path)
		}
	}
	if remoteErr != nil {
		return remoteErr.Error()
	}
	if dir, found := l.nearbyRoot(name); found {
		return fmt.Sprintf("it is in %s, so add -I %s", dir, quoteForShell(dir))
	}
	source, known := libraryOf(name)
	switch {
	case known && source.module != "":
		return fmt.Sprintf("it comes from %s. Add %s to the deps in buf.yaml, "+
			"or run `buf export %[2]s -o third_party` and add -I third_party",
			source.repository, source.module)
	case known:
		return fmt.Sprintf("it comes from %s. Get a copy, and add that directory with -I", source.repository)
	}
	return "add the directory that holds it with -I, or its module to buf.yaml"
}

// nearbyRoot looks for an import in the directories above the files, one of which is usually the intended root.
func (l *layout) nearbyRoot(name string) (dir string, found bool) {
	searched := map[string]bool{}
	for _, file := range l.files {
		for dir := filepath.Dir(file.path); !searched[dir]; dir = filepath.Dir(dir) {
			searched[dir] = true
			if exists(filepath.Join(dir, name)) {
				return dir, true
			}
		}
	}
	return "", false
}
