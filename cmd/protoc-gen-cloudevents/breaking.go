package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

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

func (c *breakingCommand) Run(ctx context.Context, stdout io.Writer) error {
	tree := compile.Tree{Dir: c.Dir, ImportPaths: c.ImportPaths}
	after, err := load(tree.Request(ctx))
	if err != nil {
		return err
	}
	before, err := load(tree.Earlier(ctx, c.Against))
	if err != nil {
		return fmt.Errorf("--against %s: %w", c.Against, err)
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
		findings[i].Position.File = filepath.ToSlash(pathOf(finding.Position.File))
	}
	if err := write(stdout, findings); err != nil || !slices.ContainsFunc(findings, breaking.Finding.IsBreaking) {
		return err
	}
	return errBreaking
}

func load(request *pluginpb.CodeGeneratorRequest, err error) (*model.Schema, error) {
	if err != nil {
		return nil, err
	}
	return model.Load(request)
}
