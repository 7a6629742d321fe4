package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/compile"
)

// imports is the flag of every command that compiles a schema.
type imports struct {
	ImportPaths []string `name:"proto_path" short:"I" sep:"none" placeholder:"DIR" help:"A directory to find imports in; repeatable."`
}

type generateCommand struct {
	imports
	Out             string   `default:"." placeholder:"DIR" help:"The directory to write to."`
	Opt             []string `sep:"none" placeholder:"KEY=VALUE" help:"A plugin parameter, such as paths=source_relative; repeatable."`
	GoPackagePrefix string   `placeholder:"PATH" help:"For files without a go_package: the import path that their directory is appended to."`
	Targets         []string `arg:"" name:"file-or-dir" help:"The .proto files, or directories of them."`
}

func (c *generateCommand) Run(ctx context.Context) error {
	request, err := compile.Request(ctx, c.ImportPaths, c.Targets)
	if err != nil {
		return err
	}
	parameters := append(compile.GoPackages(request, c.GoPackagePrefix), c.Opt...)
	request.Parameter = proto.String(strings.Join(parameters, ","))
	response := generator.PluginWithMessages(request)
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	files := map[string]string{}
	for _, file := range response.GetFile() {
		if _, twice := files[file.GetName()]; twice {
			return fmt.Errorf("two .proto files would both write %s; rename one, or give it another go_package", file.GetName())
		}
		files[file.GetName()] = file.GetContent()
	}
	return writeFiles(c.Out, files)
}

type includeCommand struct {
	Dir string `arg:"" help:"The directory to write to; pass it to protoc with -I."`
}

func (c *includeCommand) Run() error {
	files, err := compile.Includes()
	if err != nil {
		return err
	}
	return writeFiles(c.Dir, files)
}

// writeFiles writes contents by slash-separated name, and nothing if one name would leave dir.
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
