package compile

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/bufbuild/protocompile"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile/bufconfig"
)

// layout says where the files of a schema and their imports are.
type layout struct {
	// files are the ones to compile.
	files []sourceFile
	// roots are searched in order. Then come the sets, the built-in files and the remote dependencies.
	roots []root
	sets  []*descriptorSet
	// remotes are the workspaces that have remote dependencies.
	remotes []*remoteDependencies
}

// root is a directory in which imports are found.
type root struct {
	dir string
	// module is nil unless dir is a module of a buf workspace, which may leave out some of its files.
	module *bufconfig.Module
}

// newLayout searches the paths in before, then the modules of the files' workspaces, and then the paths in after.
func newLayout(files []sourceFile, before, after []string) (*layout, error) {
	l := &layout{files: files}
	if err := l.addImportPaths(before); err != nil {
		return nil, err
	}
	added := map[string]bool{}
	for _, file := range files {
		if file.workspace == nil || added[file.workspace.Dir] {
			continue
		}
		added[file.workspace.Dir] = true
		for _, module := range file.workspace.Modules {
			l.roots = append(l.roots, root{displayPath(module.Dir), module})
		}
		if len(file.workspace.Dependencies) > 0 {
			l.remotes = append(l.remotes, &remoteDependencies{workspace: file.workspace})
		}
	}
	return l, l.addImportPaths(after)
}

func (l *layout) addImportPaths(paths []string) error {
	for _, path := range paths {
		if isDir(path) || !exists(path) {
			l.roots = append(l.roots, root{dir: path})
			continue
		}
		set, err := readDescriptorSet(path)
		if err != nil {
			return fmt.Errorf("-I %w", err)
		}
		l.sets = append(l.sets, set)
	}
	return nil
}

// pathOf returns where the file with an import name is on disk.
func (l *layout) pathOf(name string) (path string, found bool) {
	for _, root := range l.roots {
		path := filepath.Join(root.dir, name)
		if (root.module == nil || root.module.Contains(absolute(path))) && exists(path) {
			return path, true
		}
	}
	return "", false
}

// names returns the import name of each file to compile, in sorted order.
func (l *layout) names() ([]string, error) {
	var names []string
	for _, file := range l.files {
		name, err := l.nameOf(file)
		if err != nil {
			return nil, err
		}
		if file.foundInDirectory && isBuiltIn(name) {
			continue // It is a copy that the include command wrote, whose Go code already exists.
		}
		if first, _ := l.pathOf(name); absolute(first) != absolute(file.path) {
			return nil, fmt.Errorf("%s is hidden by %s, as both have the import name %s; rename one, or give its directory first with -I",
				file.path, first, name)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// nameOf returns a file's path within the first root that holds it.
func (l *layout) nameOf(file sourceFile) (string, error) {
	for _, root := range l.roots {
		isOwnModule := root.module != nil && file.module != nil && root.module.Dir == file.module.Dir
		if name, inside := relativeTo(root.dir, file.path); inside && (root.module == nil || isOwnModule) {
			return filepath.ToSlash(name), nil
		}
	}
	return "", fmt.Errorf("%s is not under any import path; add its root directory with -I", file.path)
}

// find returns the file with an import name. The compiler calls it from several goroutines.
func (l *layout) find(ctx context.Context, name string) (protocompile.SearchResult, error) {
	if path, found := l.pathOf(name); found {
		source, err := openSource(path)
		return protocompile.SearchResult{Source: source}, err
	}
	for _, set := range l.sets {
		if file := set.byName[name]; file != nil && !isStandard(name) {
			return protocompile.SearchResult{Proto: file}, nil
		}
	}
	if result, err := builtIns.FindFileByPath(name); err == nil {
		return result, nil
	}
	var lastErr error
	for _, remote := range l.remotes {
		file, err := remote.find(ctx, name)
		if file != nil {
			return protocompile.SearchResult{Proto: file}, nil
		}
		lastErr = err
	}
	return protocompile.SearchResult{}, l.explainMissing(name, lastErr)
}
