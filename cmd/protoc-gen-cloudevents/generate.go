package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
)

// imports is the flag of every command that compiles a schema.
type imports struct {
	ImportPaths []string `name:"proto_path" short:"I" sep:"none" placeholder:"DIR" help:"A directory or descriptor set to find imports in; repeatable."`
}

type generateCommand struct {
	imports
	Out             string   `default:"." placeholder:"DIR" help:"The directory to write to."`
	Opt             []string `sep:"none" placeholder:"KEY=VALUE" help:"A plugin parameter, such as paths=source_relative; repeatable."`
	GoPackagePrefix string   `placeholder:"PATH" help:"For files without a go_package, use PATH/ and their directory."`
	Targets         []string `arg:"" name:"file-or-dir" help:"The .proto files or directories of them, or a descriptor set or buf image."`
}

func (c *generateCommand) Run(ctx context.Context) error {
	input := generator.Input{Paths: c.Targets, ImportPaths: c.ImportPaths}
	files, err := generator.Generate(ctx, input, generator.GoOptions{Parameters: c.Opt, PackagePrefix: c.GoPackagePrefix})
	if err != nil {
		return err
	}
	return writeFiles(c.Out, files)
}

type includeCommand struct {
	Dir string `arg:"" help:"The directory to write to; pass it to protoc with -I."`
}

func (c *includeCommand) Run() error {
	files, err := generator.Includes()
	if err != nil {
		return err
	}
	return writeFiles(c.Dir, files)
}

// writeFiles writes each file under dir, by its slash-separated name. It writes nothing if a name would lead out of dir.
func writeFiles(dir string, files map[string]string) error {
	for name := range files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%s would be written outside %s; correct its go_package, or use --opt paths=source_relative", name, dir)
		}
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}
