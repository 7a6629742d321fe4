package compile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile/bufconfig"
)

// remoteDependencies gets the files of a workspace's remote modules from an
// installed buf, which knows the pinned versions, the cache and the user's login.
// It runs buf once, and only when an import is found nowhere else.
type remoteDependencies struct {
	workspace *bufconfig.Workspace

	once  sync.Once
	image *descriptorSet
	err   error
}

// find returns nil without an error if buf does not have the file either.
func (r *remoteDependencies) find(ctx context.Context, name string) (*descriptorpb.FileDescriptorProto, error) {
	r.once.Do(func() { r.image, r.err = r.build(ctx) })
	if r.err != nil {
		return nil, r.err
	}
	return r.image.byName[name], nil
}

func (r *remoteDependencies) build(ctx context.Context) (*descriptorSet, error) {
	command := exec.CommandContext(ctx, "buf", "build", "-o", "-")
	command.Dir = r.workspace.Dir
	output, err := command.Output()
	dir := quoteForShell(displayPath(r.workspace.Dir))
	if errors.Is(err, exec.ErrNotFound) {
		modules := slices.Compact(slices.Sorted(slices.Values(r.workspace.Dependencies)))
		return nil, fmt.Errorf("the workspace depends on %s, and buf is not on the PATH. "+
			"Install buf, or run `buf build %s -o deps.binpb` where it is installed and add -I deps.binpb",
			strings.Join(modules, ", "), dir)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	if err != nil {
		return nil, fmt.Errorf("`buf build %s`, which fetches the workspace's dependencies, failed: %w", dir, err)
	}
	image, err := parseDescriptorSet(output)
	if err != nil {
		return nil, fmt.Errorf("the output of `buf build %s -o -` is not an image: %w", dir, err)
	}
	return image, nil
}

// quoteForShell quotes a path, if need be, for a command that the user may paste into a shell.
func quoteForShell(path string) string {
	if !strings.ContainsAny(path, " \t\n'\"`$&|;<>()*?[]{}!#~") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
