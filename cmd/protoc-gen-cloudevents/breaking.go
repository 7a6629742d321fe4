package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kong"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/breaking"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/compile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/model"
)

type breakingCommand struct {
	imports
	Against string `required:"" placeholder:"OLD" help:"The earlier schema: a directory, a descriptor set, or git:REF."`
	Format  string `default:"text" enum:"text,json,github" help:"How to print the findings: text, json or github."`
	Dir     string `arg:"" help:"The directory of the schema, which is also its import root."`
}

func (c *breakingCommand) Run(ctx context.Context, stdout io.Writer, command *kong.Context) error {
	tree := compile.Tree{Dir: c.Dir, ImportPaths: c.ImportPaths}
	after, err := load(tree.Request(ctx))
	if err != nil {
		return err
	}
	before, err := load(tree.Earlier(ctx, c.Against))
	if err != nil {
		return fmt.Errorf("--against %s: %w", c.Against, err)
	}
	// A wrong or moved directory must not look like a schema that was checked.
	if len(before.Plugin.Files) == 0 {
		if len(after.Plugin.Files) == 0 {
			return fmt.Errorf("%s has no .proto file, now or at %s; name the directory that holds the schema", c.Dir, c.Against)
		}
		fmt.Fprintf(command.Stderr, "%s has no .proto file at %s, so every event counts as new. If the schema has moved, give --against a copy of its old directory.\n", c.Dir, c.Against)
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
	if err := write(stdout, findings); err != nil || !slices.ContainsFunc(findings, breaking.Finding.IsBreaking) {
		return err
	}
	return errBreaking
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func load(request *pluginpb.CodeGeneratorRequest, err error) (*model.Schema, error) {
	if err != nil {
		return nil, err
	}
	return model.Load(request)
}
