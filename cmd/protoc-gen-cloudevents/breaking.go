package main

import (
	"context"
	"io"

	"github.com/alecthomas/kong"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
)

type breakingCommand struct {
	imports
	Against string `required:"" placeholder:"OLD" help:"The earlier schema: a directory, a descriptor set, or git:REF."`
	Format  string `default:"text" enum:"text,json,github" help:"How to print the findings: text, json or github."`
	Path    string `arg:"" name:"schema" help:"The schema: a directory, which may be in a buf workspace, or a descriptor set."`
}

func (c *breakingCommand) Run(ctx context.Context, stdout io.Writer, command *kong.Context) error {
	comparison := generator.Comparison{Path: c.Path, ImportPaths: c.ImportPaths, Against: c.Against, Format: c.Format}
	breaks, err := comparison.Run(ctx, stdout, command.Stderr)
	if err == nil && breaks {
		return errBreaking
	}
	return err
}
