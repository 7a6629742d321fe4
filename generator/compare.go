package generator

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/breaking"
)

// Comparison is a check of a schema against an earlier version of it.
type Comparison struct {
	// Dir holds the schema, and is its import root.
	Dir         string
	ImportPaths []string
	// Against is the earlier version: a directory, a descriptor set, or "git:" and a revision.
	Against string
	// Format is text, json or github.
	Format string
}

// Run writes the findings to report and any remark on the input to notes, and reports whether a finding is breaking.
func (c Comparison) Run(ctx context.Context, report, notes io.Writer) (breaks bool, err error) {
	tree := compile.Tree{Dir: c.Dir, ImportPaths: c.ImportPaths}
	after, err := loadModel(tree.Request(ctx))
	if err != nil {
		return false, err
	}
	before, err := loadModel(tree.Earlier(ctx, c.Against))
	if err != nil {
		return false, fmt.Errorf("--against %s: %w", c.Against, err)
	}
	// A wrong or moved directory must not look like a schema that was checked.
	if len(before.Plugin.Files) == 0 {
		if len(after.Plugin.Files) == 0 {
			return false, fmt.Errorf("%s has no .proto file, now or at %s; name the directory that holds the schema", c.Dir, c.Against)
		}
		fmt.Fprintf(notes, "%s has no .proto file at %s, so every event counts as new. If the schema has moved, give --against a copy of its old directory.\n", c.Dir, c.Against)
	}
	write, pathOf := breaking.WriteText, tree.Path
	switch c.Format {
	case "json":
		write = breaking.WriteJSON
	case "github":
		write, pathOf = breaking.WriteGitHub, tree.RepositoryPaths(ctx)
	}
	findings := breaking.Compare(before, after)
	for i, finding := range findings {
		path := pathOf(finding.Position.File)
		// The line of a removed event is of use only in the old file. An annotation cannot point there.
		if old := filepath.Join(c.Against, finding.Position.File); finding.InOld && c.Format != "github" && exists(old) {
			path = old
		}
		findings[i].Position.File = filepath.ToSlash(path)
	}
	return slices.ContainsFunc(findings, breaking.Finding.IsBreaking), write(report, findings)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
