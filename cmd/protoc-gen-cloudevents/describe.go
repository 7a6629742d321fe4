package main

import (
	"context"
	"io"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
)

type describeCommand struct {
	imports
	Format     string   `required:"" placeholder:"FORMAT" enum:"asyncapi,jsonschema,markdown" help:"What to write: asyncapi, jsonschema or markdown."`
	Out        string   `placeholder:"DIR" help:"Write files to this directory instead of standard output."`
	Title      string   `placeholder:"TEXT" help:"The title of the document. The default names the protobuf packages."`
	APIVersion string   `placeholder:"TEXT" help:"The version that the AsyncAPI document states. The default is 1.0.0."`
	Protocol   string   `default:"http" enum:"http,nats,kafka" help:"The protocol that AsyncAPI describes: http, nats or kafka."`
	Targets    []string `arg:"" name:"file-or-dir" help:"The .proto files or directories of them, or a descriptor set or buf image."`
}

func (c *describeCommand) Run(ctx context.Context, stdout io.Writer) error {
	schema, err := generator.Load(ctx, generator.Input{Paths: c.Targets, ImportPaths: c.ImportPaths})
	if err != nil {
		return err
	}
	description := generator.Description{Format: c.Format, Title: c.Title, APIVersion: c.APIVersion, Protocol: c.Protocol}
	if c.Out != "" {
		files, err := description.Files(schema)
		if err != nil {
			return err
		}
		return writeFiles(c.Out, files)
	}
	document, err := description.Document(schema)
	if err != nil {
		return err
	}
	_, err = stdout.Write(document)
	return err
}
