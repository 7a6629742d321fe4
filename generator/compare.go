package generator

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/breaking"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Comparison checks a schema against an earlier version of it.
type Comparison struct {
	// Path is the directory or descriptor set that holds the schema.
	Path        string
	ImportPaths []string
	// Against is the earlier version: a directory, a descriptor set, or "git:" and a revision.
	Against string
	// Format is text, json or github.
	Format string
}

// Run writes the findings to report and any remark on the input to notes, and reports whether a finding is breaking.
func (c Comparison) Run(ctx context.Context, report, notes io.Writer) (breaks bool, err error) {
	tree := compile.Tree{Path: c.Path, ImportPaths: c.ImportPaths}
	current, after, err := loadVersion(tree.Compile(ctx))
	if err != nil {
		return false, err
	}
	earlier, before, err := loadVersion(current.Earlier(ctx, c.Against))
	if err != nil {
		return false, fmt.Errorf("--against %s: %w", c.Against, err)
	}
	// A wrong or moved directory must not look like a schema that was checked.
	if len(before.Plugin.Files) == 0 {
		if len(after.Plugin.Files) == 0 {
			return false, fmt.Errorf("%s has no .proto file, now or at %s; name the directory that holds the schema", c.Path, c.Against)
		}
		fmt.Fprintf(notes, "%s has no .proto file at %s, so every event counts as new. "+
			"If the schema has moved, give --against a copy of its old directory.\n", c.Path, c.Against)
	}
	write, displayPath := breaking.WriteText, filepath.Clean
	switch c.Format {
	case "json":
		write = breaking.WriteJSON
	case "github":
		write, displayPath = breaking.WriteGitHub, tree.FromRepositoryRoot(ctx)
	}
	findings := breaking.Compare(before, after)
	// Findings have import names, and users need paths.
	for i, finding := range findings {
		path, _ := current.PathOf(finding.Position.File)
		// A removed event has a line only in the old file. That file is named if the user can open
		// it, which is not so for a git revision or in a GitHub annotation.
		if finding.InOld && c.Format != "github" && !strings.HasPrefix(c.Against, "git:") {
			if old, found := earlier.PathOf(finding.Position.File); found {
				path = old
			}
		}
		findings[i].Position.File = filepath.ToSlash(displayPath(path))
	}
	return slices.ContainsFunc(findings, breaking.Finding.IsBreaking), write(report, findings)
}

func loadVersion(version *compile.Version, err error) (*compile.Version, *model.Schema, error) {
	if err != nil {
		return nil, nil, err
	}
	schema, err := model.Load(version.Request)
	return version, schema, err
}
