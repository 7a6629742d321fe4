package bufconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"
)

const (
	moduleFile    = "buf.yaml"
	workspaceFile = "buf.work.yaml"
)

// FileNames are the files from which buf learns a workspace's modules and dependencies.
var FileNames = []string{moduleFile, workspaceFile, "buf.lock"}

// configuration has the settings that matter here, from every version of buf.yaml and buf.work.yaml.
type configuration struct {
	Version string
	Deps    []string
	// Modules are in buf.yaml v2.
	Modules []moduleEntry
	// Build is in buf.yaml v1, and has Roots only in v1beta1.
	Build struct{ Roots, Excludes []string }
	// Directories are in buf.work.yaml.
	Directories []string
}

// moduleEntry is one module as it is configured. Its paths are relative to the configuration file.
type moduleEntry struct {
	Path               string
	Includes, Excludes []string
}

// read returns the workspace that is configured in dir itself, or nil.
func read(dir string) (*Workspace, error) {
	path := filepath.Join(dir, workspaceFile)
	listing, err := parse(path)
	if err != nil {
		return nil, err
	}
	if listing == nil {
		return readModuleFile(dir)
	}
	if len(listing.Directories) == 0 {
		return nil, fmt.Errorf("%s: the file lists no directories; name each module under the key directories", path)
	}
	dirs, err := resolve(path, listing.Directories...)
	if err != nil {
		return nil, err
	}
	workspace := &Workspace{Dir: dir}
	for _, moduleDir := range dirs {
		member, err := readModuleFile(moduleDir)
		if err != nil {
			return nil, err
		}
		if member == nil {
			member = &Workspace{Modules: []*Module{{Dir: moduleDir}}}
		}
		workspace.Modules = append(workspace.Modules, member.Modules...)
		workspace.Dependencies = append(workspace.Dependencies, member.Dependencies...)
	}
	return workspace, nil
}

func readModuleFile(dir string) (*Workspace, error) {
	path := filepath.Join(dir, moduleFile)
	config, err := parse(path)
	if config == nil {
		return nil, err
	}
	workspace := &Workspace{Dir: dir, Dependencies: config.Deps}
	entries := config.Modules
	switch config.Version {
	case "v2":
	case "v1", "v1beta1", "":
		if len(entries) > 0 {
			return nil, fmt.Errorf("%s: the key modules needs version: v2", path)
		}
		workspace.standalone = true
		for _, root := range config.Build.Roots {
			entries = append(entries, moduleEntry{Path: root, Excludes: config.Build.Excludes})
		}
	default:
		return nil, fmt.Errorf("%s: version %q is unknown; this program reads v1beta1, v1 and v2", path, config.Version)
	}
	if len(entries) == 0 {
		entries = []moduleEntry{{Path: ".", Excludes: config.Build.Excludes}}
	}
	for _, entry := range entries {
		dirs, dirErr := resolve(path, entry.Path)
		includes, includesErr := resolve(path, entry.Includes...)
		excludes, excludesErr := resolve(path, entry.Excludes...)
		if err := errors.Join(dirErr, includesErr, excludesErr); err != nil {
			return nil, err
		}
		workspace.Modules = append(workspace.Modules, &Module{Dir: dirs[0], includes: includes, excludes: excludes})
	}
	return workspace, nil
}

// parse returns nil if the file does not exist.
func parse(path string) (*configuration, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var document yaml.Node
	config := &configuration{}
	if err := cmp.Or(yaml.Unmarshal(text, &document), checkKeys(&document), document.Decode(config)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// keys are those of [configuration]. Other keys are skipped, as later versions of buf may add some.
var keys = []string{"version", "deps", "modules", "path", "includes", "excludes", "build", "roots", "directories"}

// checkKeys refuses a key in the wrong letter case, as buf does. Skipping it would silently change the workspace.
func checkKeys(node *yaml.Node) error {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if lower := strings.ToLower(child.Value); isKey && lower != child.Value && slices.Contains(keys, lower) {
			return fmt.Errorf("line %d: write the key %s as %s", child.Line, child.Value, lower)
		}
		if err := checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

// resolve makes absolute the paths that a configuration file gives.
func resolve(file string, paths ...string) ([]string, error) {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		if !filepath.IsLocal(filepath.Clean(path)) {
			return nil, fmt.Errorf("%s: the path %q leads out of the file's directory; buf needs a relative path inside it", file, path)
		}
		resolved[i] = filepath.Join(filepath.Dir(file), path)
	}
	return resolved, nil
}
