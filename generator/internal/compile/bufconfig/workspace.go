// Package bufconfig reads which .proto files belong to a buf workspace, from
// buf.yaml (v1beta1, v1 and v2) and buf.work.yaml. It ignores all other settings.
package bufconfig

import (
	"os"
	"path/filepath"
	"slices"
)

// Workspace is a set of modules whose files can import each other. All of its paths are absolute.
type Workspace struct {
	// Dir holds the configuration file.
	Dir     string
	Modules []*Module
	// Dependencies name the remote modules that its files may import.
	Dependencies []string

	// standalone is true for a buf.yaml before v2, which a workspace further up may list as one of its modules.
	standalone bool
}

// Module is an import root, and the part of it that buf reads.
type Module struct {
	Dir                string
	includes, excludes []string
}

// Contains reports whether the file at path is one of the module's.
func (m *Module) Contains(path string) bool {
	isAbove := func(dir string) bool { return isWithin(dir, path) }
	isIncluded := len(m.includes) == 0 || slices.ContainsFunc(m.includes, isAbove)
	return isAbove(m.Dir) && isIncluded && !slices.ContainsFunc(m.excludes, isAbove)
}

// overlaps reports whether a file under dir can be one of the module's.
func (m *Module) overlaps(dir string) bool {
	isBelow := func(path string) bool { return isWithin(dir, path) }
	return m.Contains(dir) || isBelow(m.Dir) || slices.ContainsFunc(m.includes, isBelow)
}

func isWithin(dir, path string) bool {
	name, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(name)
}

// Scope is the workspaces that are configured in a directory and above it, the nearest first.
type Scope []*Workspace

// ScopeOf returns the scope of an absolute directory. It does not look beyond the root of a git repository.
func ScopeOf(dir string) (Scope, error) {
	var outer Scope
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil && filepath.Dir(dir) != dir {
		if outer, err = ScopeOf(filepath.Dir(dir)); err != nil {
			return nil, err
		}
	}
	return outer.Enter(dir)
}

// Enter returns the scope of a subdirectory.
func (s Scope) Enter(dir string) (Scope, error) {
	workspace, err := read(dir)
	if workspace == nil {
		return s, err
	}
	// As for buf, a workspace takes precedence over the old buf.yaml of one of its modules.
	if workspace.standalone && slices.ContainsFunc(s, func(outer *Workspace) bool { return !outer.standalone && outer.overlaps(dir) }) {
		return s, nil
	}
	return append(Scope{workspace}, s...), nil
}

// Find returns the module that has the file at path, and its workspace. Both are nil if no module has it.
func (s Scope) Find(path string) (*Workspace, *Module) {
	for _, workspace := range s {
		for _, module := range workspace.Modules {
			if module.Contains(path) {
				return workspace, module
			}
		}
	}
	return nil, nil
}

// HasModuleIn reports whether a module can have files under dir. If so, only the files of modules count there.
func (s Scope) HasModuleIn(dir string) bool {
	return slices.ContainsFunc(s, func(workspace *Workspace) bool { return workspace.overlaps(dir) })
}

// LeadsToModule reports whether path is the directory of a module, or one above it.
func (s Scope) LeadsToModule(path string) bool {
	return slices.ContainsFunc(s, func(workspace *Workspace) bool {
		return slices.ContainsFunc(workspace.Modules, func(module *Module) bool { return isWithin(path, module.Dir) })
	})
}

// MissingModule looks for a mistyped module path. If dir is in no module, it returns
// the directory of a module that is configured but does not exist.
func (s Scope) MissingModule(dir string) (missing string, found bool) {
	for _, workspace := range s {
		for _, module := range workspace.Modules {
			if isWithin(module.Dir, dir) {
				return "", false
			}
			if _, err := os.Stat(module.Dir); err != nil {
				missing, found = module.Dir, true
			}
		}
	}
	return missing, found
}

func (w *Workspace) overlaps(dir string) bool {
	return slices.ContainsFunc(w.Modules, func(module *Module) bool { return module.overlaps(dir) })
}
