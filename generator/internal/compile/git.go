package compile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/types/pluginpb"
)

// repository is the work tree of a git repository, by its root.
type repository string

func (t Tree) repository(ctx context.Context) (repository, error) {
	root, err := repository(t.Dir).git(ctx, nil, "rev-parse", "--show-toplevel")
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
	path, _ = filepath.Abs(path)
	return relativeTo(string(r), resolve(path)) // git reports its root without symbolic links.
}

func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || filepath.Dir(path) == path {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// RepositoryPaths returns a [Tree.Path] whose paths begin at the root of the tree's git repository, if it is in one.
func (t Tree) RepositoryPaths(ctx context.Context) func(name string) string {
	repo, err := t.repository(ctx)
	return func(name string) string {
		if path, inside := repo.nameOf(t.Path(name)); err == nil && inside {
			return path
		}
		return t.Path(name)
	}
}

// atRevision compiles a temporary copy of the tree and of the import paths that the repository holds.
func (t Tree) atRevision(ctx context.Context, revision string) (*pluginpb.CodeGeneratorRequest, error) {
	repo, err := t.repository(ctx)
	if err != nil {
		return nil, err
	}
	id, err := repo.git(ctx, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return nil, fmt.Errorf("the repository has no revision %q; in a shallow clone, fetch it first", revision)
	}
	copied, err := os.MkdirTemp("", "cloudevents-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(copied)

	dir, _ := repo.nameOf(t.Dir)
	earlier, wanted := Tree{Dir: filepath.Join(copied, dir)}, []string{dir}
	for _, path := range t.imports() {
		if name, inside := repo.nameOf(path); inside {
			earlier.ImportPaths, wanted = append(earlier.ImportPaths, filepath.Join(copied, name)), append(wanted, name)
		}
		// The path itself has what git does not: a submodule, or downloaded files.
		earlier.ImportPaths = append(earlier.ImportPaths, path)
	}
	if err := errors.Join(os.MkdirAll(earlier.Dir, 0o777), repo.extract(ctx, strings.TrimSpace(string(id)), wanted, copied)); err != nil {
		return nil, err
	}
	return earlier.Request(ctx)
}

// extract copies the .proto files under dirs out of a tree object, and touches neither the work tree nor the index.
func (r repository) extract(ctx context.Context, tree string, dirs []string, to string) error {
	listing, err := r.git(ctx, nil, append([]string{"ls-tree", "-r", "-z", "--name-only", tree, "--"}, dirs...)...)
	if err != nil {
		return err
	}
	var names []string
	var queries []byte
	for name := range strings.SplitSeq(string(listing), "\x00") {
		if strings.EqualFold(filepath.Ext(name), ".proto") && filepath.IsLocal(name) && !strings.Contains(name, "\n") {
			names, queries = append(names, name), fmt.Appendf(queries, "%s:%s\n", tree, name)
		}
	}
	answers, err := r.git(ctx, queries, "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
	if err != nil {
		return err
	}
	for _, name := range names {
		header, rest, _ := bytes.Cut(answers, []byte("\n"))
		var size int
		if _, err := fmt.Sscanf(string(header), "blob %d", &size); err != nil || size >= len(rest) {
			return fmt.Errorf("git has no content for %s: %s", name, header)
		}
		path := filepath.Join(to, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, rest[:size], 0o666)); err != nil {
			return err
		}
		answers = rest[size+1:]
	}
	return nil
}
