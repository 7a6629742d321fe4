package compile

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/pluginpb"
)

// Tree says where a whole schema is. The breaking-change check compiles two versions of it.
type Tree struct {
	// Path is a descriptor set, or a directory. A directory is the import root of
	// those of its files that are in no buf workspace.
	Path string
	// ImportPaths hold the imports that Path does not.
	ImportPaths []string
}

// Version is a compiled [Tree].
type Version struct {
	// Request is empty if the tree has no files.
	Request *pluginpb.CodeGeneratorRequest

	tree   Tree
	layout *layout
}

// Compile compiles the tree as it is now.
func (t Tree) Compile(ctx context.Context) (*Version, error) {
	if !isDir(t.Path) && !isDescriptorSet(t.Path) {
		return nil, fmt.Errorf("%s: no such directory or descriptor set; name the one that holds the schema", t.Path)
	}
	return t.compile(ctx, nil)
}

// compile takes the imports that the tree lacks from later, which is nil for the current version.
func (t Tree) compile(ctx context.Context, later *Version) (*Version, error) {
	t.ImportPaths = splitLists(t.ImportPaths)
	if !isDir(t.Path) {
		return t.compileSet(ctx, later)
	}
	files, err := finder{isEarlierVersion: later != nil}.files(t.Path)
	if err != nil {
		return nil, err
	}
	// Import paths inside the directory come first, so that the files in them have one name only.
	inner, outer := t.splitImportPaths()
	l, err := newLayout(files, inner, append([]string{t.Path}, outer...))
	if err != nil {
		return nil, err
	}
	if later != nil {
		// The earlier version may lack modules that are not committed, such as a submodule or downloaded files. Today's stand in.
		for _, root := range later.layout.roots {
			if root.module != nil {
				l.roots = append(l.roots, root)
			}
		}
		l.remotes = append(l.remotes, later.layout.remotes...)
	}
	request, err := l.compile(ctx)
	return &Version{request, t, l}, err
}

func (t Tree) splitImportPaths() (inner, outer []string) {
	for _, path := range t.ImportPaths {
		if _, inside := relativeTo(t.Path, path); inside {
			inner = append(inner, path)
		} else {
			outer = append(outer, path)
		}
	}
	return inner, outer
}

func (t Tree) compileSet(ctx context.Context, later *Version) (*Version, error) {
	set, err := readDescriptorSet(t.Path)
	if err != nil {
		return nil, err
	}
	others, err := newLayout(nil, t.ImportPaths, nil)
	if err != nil {
		return nil, err
	}
	current := &Version{tree: t, layout: others}
	if later != nil {
		current = later
	}
	// A set may hold more than the tree does. Its files that are now outside the tree count only as imports.
	names := slices.DeleteFunc(set.schemaFileNames(), func(name string) bool {
		path, found := current.layout.pathOf(name)
		_, own := relativeTo(current.tree.Path, path)
		return found && !own && isDir(current.tree.Path)
	})
	request, err := set.request(ctx, names, current.layout)
	return &Version{request, t, others}, err
}

// Earlier compiles another version of the tree. That is a directory, a
// descriptor set, or "git:" and a revision of the repository that holds the tree.
func (v *Version) Earlier(ctx context.Context, against string) (*Version, error) {
	if revision, ok := strings.CutPrefix(against, "git:"); ok {
		return v.atRevision(ctx, revision)
	}
	if !exists(against) {
		return nil, errors.New("no such file or directory; name a directory, a descriptor set, or git:REF")
	}
	tree := Tree{Path: against}
	for _, path := range v.tree.ImportPaths {
		if name, inside := relativeTo(v.tree.Path, path); inside && isDir(against) {
			tree.ImportPaths = append(tree.ImportPaths, filepath.Join(against, name))
		}
		tree.ImportPaths = append(tree.ImportPaths, path)
	}
	earlier, err := tree.compile(ctx, v)
	if err == nil && len(earlier.Request.GetFileToGenerate()) == 0 && isDir(against) {
		return nil, errors.New("the directory has no .proto files")
	}
	return earlier, err
}

// PathOf returns the path on disk of the file with an import name. If the file
// does not exist, found is false and path is where it would most likely be.
func (v *Version) PathOf(name string) (path string, found bool) {
	if path, found := v.layout.pathOf(name); found {
		return path, true
	}
	if !isDir(v.tree.Path) {
		return name, false
	}
	// Most workspaces have one module with events.
	for _, file := range v.layout.files {
		if file.module != nil {
			return filepath.Join(displayPath(file.module.Dir), name), false
		}
	}
	return filepath.Join(v.tree.Path, name), false
}
