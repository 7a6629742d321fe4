package compile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// locate returns the import roots, and the name of each target file within them.
func locate(importPaths, targets []string) (roots, names []string, err error) {
	for _, list := range importPaths {
		roots = append(roots, filepath.SplitList(list)...)
	}
	if len(roots) == 0 {
		roots = defaultRoots(targets)
	}
	for _, target := range targets {
		paths, err := expand(roots, target)
		if err != nil {
			return nil, nil, err
		}
		for _, path := range paths {
			name, err := nameWithin(roots, path)
			if err != nil {
				return nil, nil, err
			}
			// A directory may hold the copies that include wrote, whose Go code already exists.
			if len(paths) == 1 || !isIncluded(name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return roots, slices.Compact(names), nil
}

// defaultRoots is the current directory, as for protoc, after the directory of any target outside it.
func defaultRoots(targets []string) []string {
	var roots []string
	for _, target := range targets {
		if _, inside := relativeTo(".", target); inside {
			continue
		}
		if info, err := os.Stat(target); err == nil && !info.IsDir() {
			target = filepath.Dir(target)
		}
		roots = append(roots, target)
	}
	return append(roots, ".")
}

// expand finds target on disk or else under a root, and lists the .proto files that it stands for.
func expand(roots []string, target string) ([]string, error) {
	candidates := []string{target}
	for _, root := range roots {
		candidates = append(candidates, filepath.Join(root, target))
	}
	for _, candidate := range candidates {
		info, err := os.Stat(candidate)
		if err != nil {
			continue
		}
		if !info.IsDir() {
			return []string{candidate}, nil
		}
		return protoFilesIn(candidate)
	}
	return nil, fmt.Errorf("%s: no such file or directory", target)
}

func protoFilesIn(dir string) ([]string, error) {
	var paths []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && strings.EqualFold(filepath.Ext(path), ".proto"):
			paths = append(paths, filepath.Join(dir, path))
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s: the directory has no .proto files", dir)
	}
	return paths, err
}

func nameWithin(roots []string, path string) (string, error) {
	for i, root := range roots {
		name, inside := relativeTo(root, path)
		if !inside {
			continue
		}
		for _, earlier := range roots[:i] {
			if _, err := os.Stat(filepath.Join(earlier, name)); err == nil {
				return "", fmt.Errorf("%s is hidden by %s; give its directory first with -I", path, filepath.Join(earlier, name))
			}
		}
		return filepath.ToSlash(name), nil
	}
	return "", fmt.Errorf("%s is not under any import path; add its root directory with -I", path)
}

func relativeTo(root, path string) (name string, inside bool) {
	root, rootErr := filepath.Abs(root)
	path, pathErr := filepath.Abs(path)
	name, err := filepath.Rel(root, path)
	return name, rootErr == nil && pathErr == nil && err == nil && filepath.IsLocal(name)
}
