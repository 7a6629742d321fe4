package compile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile/bufconfig"
)

// repository is the root directory of a git work tree.
type repository string

func (t Tree) repository(ctx context.Context) (repository, error) {
	dir := t.Path
	if !isDir(dir) {
		dir = filepath.Dir(dir)
	}
	root, err := repository(dir).git(ctx, nil, "rev-parse", "--show-toplevel")
	return repository(strings.TrimRight(string(root), "\r\n")), err
}

func (r repository) git(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir, command.Stdin, command.Stderr = string(r), bytes.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return output, nil
}

// nameOf returns the name that the repository has for a path, which need not exist.
func (r repository) nameOf(path string) (name string, inside bool) {
	return relativeTo(string(r), resolveLinks(absolute(path))) // git reports its root without symbolic links.
}

// resolveLinks follows the symbolic links in as much of a path as exists.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || filepath.Dir(path) == path {
		return resolved
	}
	return filepath.Join(resolveLinks(filepath.Dir(path)), filepath.Base(path))
}

// FromRepositoryRoot returns a function that makes a path relative to the root of the tree's git repository, if it is in one.
func (t Tree) FromRepositoryRoot(ctx context.Context) func(path string) string {
	repo, err := t.repository(ctx)
	return func(path string) string {
		if name, inside := repo.nameOf(path); err == nil && inside {
			return name
		}
		return path
	}
}

// atRevision compiles a temporary copy of the tree, its buf workspace, and the import paths that the repository holds.
func (v *Version) atRevision(ctx context.Context, revision string) (*Version, error) {
	repo, err := v.tree.repository(ctx)
	if err != nil {
		return nil, err
	}
	id, err := repo.git(ctx, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return nil, fmt.Errorf("the repository has no revision %q; in a shallow clone, fetch it first", revision)
	}
	dir, err := os.MkdirTemp("", "cloudevents-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	snapshot := snapshot{repo, strings.TrimSpace(string(id)), dir}

	own, _ := repo.nameOf(v.tree.Path)
	earlier, wanted := Tree{Path: filepath.Join(dir, own)}, []string{own}
	for _, path := range v.tree.ImportPaths {
		if name, inside := repo.nameOf(path); inside {
			earlier.ImportPaths = append(earlier.ImportPaths, filepath.Join(dir, name))
			wanted = append(wanted, name)
		}
		// Today's path is searched next, for files that git does not hold: those of a submodule, or downloaded ones.
		earlier.ImportPaths = append(earlier.ImportPaths, path)
	}
	modules, err := snapshot.workspaceModules(ctx, own)
	if err == nil {
		err = snapshot.extract(ctx, append(wanted, modules...))
	}
	if err == nil && !exists(earlier.Path) {
		err = os.MkdirAll(earlier.Path, 0o777) // An empty directory is a schema without files.
	}
	if err != nil {
		return nil, err
	}
	return earlier.compile(ctx, v)
}

// snapshot copies files out of one revision into dir. It touches neither the work tree nor the index.
type snapshot struct {
	repo repository
	tree string
	dir  string
}

// workspaceModules copies the buf configuration at and above a path of the repository, and returns the directories of its modules.
func (s snapshot) workspaceModules(ctx context.Context, path string) ([]string, error) {
	var configs []string
	for dir := path; ; dir = filepath.Dir(dir) {
		for _, name := range bufconfig.FileNames {
			configs = append(configs, filepath.Join(dir, name))
		}
		if dir == "." {
			break
		}
	}
	// The .git directory ends the search for a workspace.
	if err := errors.Join(os.Mkdir(filepath.Join(s.dir, ".git"), 0o777), s.extract(ctx, configs)); err != nil {
		return nil, err
	}
	// A revision from before the workspace was configured is read with today's configuration.
	if !slices.ContainsFunc(configs, func(name string) bool { return exists(filepath.Join(s.dir, name)) }) {
		for _, name := range configs {
			if content, err := os.ReadFile(filepath.Join(string(s.repo), name)); err == nil {
				if err := s.write(name, content); err != nil {
					return nil, err
				}
			}
		}
	}
	scope, err := bufconfig.ScopeOf(filepath.Join(s.dir, path))
	var dirs []string
	for _, workspace := range scope {
		for _, module := range workspace.Modules {
			name, _ := relativeTo(s.dir, module.Dir)
			dirs = append(dirs, name)
		}
	}
	return dirs, err
}

// extract copies the files that paths name, and the .proto and buf files in the directories that they name.
func (s snapshot) extract(ctx context.Context, paths []string) error {
	listing, err := s.repo.git(ctx, nil, append([]string{"ls-tree", "-r", "-z", "--name-only", s.tree, "--"}, paths...)...)
	if err != nil {
		return err
	}
	var names []string
	var queries []byte
	for name := range strings.SplitSeq(string(listing), "\x00") {
		isConfig := slices.Contains(bufconfig.FileNames, filepath.Base(name))
		wanted := isProtoFile(name) || isConfig || slices.Contains(paths, filepath.FromSlash(name))
		if wanted && filepath.IsLocal(name) && !strings.Contains(name, "\n") {
			names = append(names, name)
			queries = fmt.Appendf(queries, "%s:%s\n", s.tree, name)
		}
	}
	answers, err := s.repo.git(ctx, queries, "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
	if err != nil {
		return err
	}
	// Each answer is a header line, and then the content and a line feed. For an object that is missing, it is only a header.
	for _, name := range names {
		header, rest, _ := bytes.Cut(answers, []byte("\n"))
		var kind string
		var size int
		if _, err := fmt.Sscanf(string(header), "%s %d", &kind, &size); err == nil && size < len(rest) {
			answers = rest[size+1:]
		} else {
			kind, answers = "missing", rest
		}
		var err error
		switch {
		case kind == "blob":
			err = s.write(name, rest[:size])
		case kind == "tree": // The listing has no directories, so this is a link to one.
			err = s.extractLink(ctx, name)
		case isProtoFile(name): // Anything else is a submodule, or a link that leads out of the repository.
			err = fmt.Errorf("git has no content for %s: %s", name, header)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// extractLink copies a symbolic link to a directory of the repository, and that directory's files.
func (s snapshot) extractLink(ctx context.Context, name string) error {
	target, err := s.repo.git(ctx, nil, "cat-file", "blob", s.tree+":"+name)
	if err != nil {
		return err
	}
	link := filepath.Join(s.dir, name)
	if _, err := os.Lstat(link); err == nil {
		return nil // It is already copied.
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o777), os.Symlink(string(target), link)); err != nil {
		return err
	}
	return s.extract(ctx, []string{filepath.Join(filepath.Dir(name), string(target))})
}

func (s snapshot) write(name string, content []byte) error {
	path := filepath.Join(s.dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666))
}
