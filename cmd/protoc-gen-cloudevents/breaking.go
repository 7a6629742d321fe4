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
	Dir     string `arg:"" help:"The directory of the schema, which is also its import root."`
}

func (c *breakingCommand) Run(ctx context.Context, stdout io.Writer, command *kong.Context) error {
	comparison := generator.Comparison{Dir: c.Dir, ImportPaths: c.ImportPaths, Against: c.Against, Format: c.Format}
	breaks, err := comparison.Run(ctx, stdout, command.Stderr)
	if err == nil && breaks {
		return errBreaking
	}
	return err
}
