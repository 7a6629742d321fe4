// Command peergen generates a benchmark schema with this project's plugin and
// with the peers' plugins, without protoc.
package main

import (
	"bytes"
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
)

func main() {
	if err := generate(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func generate(files []string) error {
	peerImports, err := goCommand(nil, "list", "-f", "{{.Dir}}", "github.com/envoyproxy/protoc-gen-validate")
	if err != nil {
		return err
	}
	request, err := generator.Compile(context.Background(), generator.Input{Paths: files, ImportPaths: []string{".", strings.TrimSpace(string(peerImports))}})
	if err != nil {
		return err
	}
	request.Parameter = proto.String("paths=source_relative")
	if err := write(generator.PluginWithMessages(request)); err != nil {
		return err
	}
	return errors.Join(
		runPlugin(request, "protoc-gen-validate", "paths=source_relative,lang=go"),
		runPlugin(request, "protoc-gen-go-vtproto", "paths=source_relative,features=marshal+unmarshal+size"),
	)
}

func runPlugin(request *pluginpb.CodeGeneratorRequest, tool, parameter string) error {
	request.Parameter = &parameter
	wire, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	if wire, err = goCommand(wire, "tool", tool); err != nil {
		return err
	}
	response := &pluginpb.CodeGeneratorResponse{}
	if err := proto.Unmarshal(wire, response); err != nil {
		return err
	}
	return write(response)
}

func goCommand(input []byte, args ...string) ([]byte, error) {
	command := exec.Command("go", args...)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	return command.Output()
}

func write(response *pluginpb.CodeGeneratorResponse) error {
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	for _, file := range response.GetFile() {
		if err := os.WriteFile(file.GetName(), []byte(file.GetContent()), 0o666); err != nil {
			return err
		}
	}
	return nil
}
