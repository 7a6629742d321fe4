package compile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile/bufconfig"
)

// sourceFile is a .proto file on disk. Its workspace and module are nil unless it is in a buf workspace.
type sourceFile struct {
	path      string
	workspace *bufconfig.Workspace
	module    *bufconfig.Module
	// foundInDirectory is true if the user did not name this file, but a directory with several files.
	foundInDirectory bool
}

func isProtoFile(path string) bool { return strings.EqualFold(filepath.Ext(path), ".proto") }

// findTargets lists the files that the targets stand for. A target is on disk, or else under one of the import paths.
func findTargets(targets, importPaths []string) ([]sourceFile, error) {
	var files []sourceFile
	for _, target := range targets {
		candidates := []string{target}
		for _, dir := range importPaths {
			candidates = append(candidates, filepath.Join(dir, target))
		}
		index := slices.IndexFunc(candidates, exists)
		if index < 0 {
			return nil, fmt.Errorf("%s: no such file or directory", target)
		}
		found, err := finder{}.files(candidates[index])
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s: the directory has no .proto files", candidates[index])
		}
		files = append(files, found...)
	}
	return files, nil
}

// finder lists .proto files. Where a buf workspace has files in a directory, it skips those that the workspace leaves out.
type finder struct {
	// isEarlierVersion is true for an earlier version, which may lack modules that are not committed.
	isEarlierVersion bool
}

// files returns the file at path, or the .proto files under it.
func (f finder) files(path string) ([]sourceFile, error) {
	if !isDir(path) {
		scope, err := bufconfig.ScopeOf(filepath.Dir(absolute(path)))
		workspace, module := scope.Find(absolute(path))
		return []sourceFile{{path: path, workspace: workspace, module: module}}, err
	}
	scope, err := bufconfig.ScopeOf(absolute(path))
	if err != nil {
		return nil, err
	}
	files, err := f.walk(path, scope, false)
	for i := range files {
		files[i].foundInDirectory = len(files) > 1
	}
	return files, err
}

// walk returns the .proto files under dir. If onlyModules is true, it skips those that are in no module of the scope.
func (f finder) walk(dir string, scope bufconfig.Scope, onlyModules bool) ([]sourceFile, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	absoluteDir := absolute(dir)
	onlyModules = onlyModules || scope.HasModuleIn(absoluteDir)
	var files []sourceFile
	for _, entry := range entries {
		path, absolutePath := filepath.Join(dir, entry.Name()), filepath.Join(absoluteDir, entry.Name())
		// Links to directories could form a loop, so they are followed only on the way to a module.
		isDirectory := entry.IsDir() || (scope.LeadsToModule(absolutePath) && isDir(path))
		switch {
		case strings.HasPrefix(entry.Name(), "."), entry.Name() == "node_modules":
		case isDirectory && onlyModules && !scope.HasModuleIn(absolutePath):
			// A module may not exist until a command writes it, so that alone is no error. But if the
			// workspace also skips a directory with .proto files, the module's path is probably mistyped.
			if missing, found := scope.MissingModule(absolutePath); found && !f.isEarlierVersion {
				if skipped, _ := f.walk(path, nil, false); len(skipped) > 0 {
					return nil, fmt.Errorf("the buf workspace lists the module %s, which does not exist, and leaves out %s; "+
						"correct the module's path",
						displayPath(missing), skipped[0].path)
				}
			}
		case isDirectory:
			inner, err := scope.Enter(absolutePath)
			if err != nil {
				return nil, err
			}
			found, err := f.walk(path, inner, onlyModules)
			if err != nil {
				return nil, err
			}
			files = append(files, found...)
		case isProtoFile(path):
			if workspace, module := scope.Find(absolutePath); module != nil || !onlyModules {
				files = append(files, sourceFile{path: path, workspace: workspace, module: module})
			}
		}
	}
	return files, nil
}

// defaultRoots returns the import paths to use without -I: the directory of each
// target outside the current directory, and then the current directory, as for protoc.
func defaultRoots(targets []string) []string {
	var roots []string
	for _, target := range targets {
		if _, inside := relativeTo(".", target); inside {
			continue
		}
		if !isDir(target) {
			target = filepath.Dir(target)
		}
		roots = append(roots, target)
	}
	return append(roots, ".")
}

// splitLists expands import paths that name several directories, as in -I a:b.
func splitLists(importPaths []string) []string {
	var paths []string
	for _, list := range importPaths {
		paths = append(paths, filepath.SplitList(list)...)
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// absolute returns path unchanged if the current directory is gone, and then opening it fails.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

func relativeTo(root, path string) (name string, inside bool) {
	name, err := filepath.Rel(absolute(root), absolute(path))
	return name, err == nil && filepath.IsLocal(name)
}

// displayPath shortens an absolute path, by making it relative to the current directory.
func displayPath(path string) string {
	if name, err := filepath.Rel(absolute("."), path); err == nil && len(name) < len(path) {
		return name
	}
	return path
}
