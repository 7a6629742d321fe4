// Command protoc-gen-cloudevents generates typed CloudEvents for Go from
// annotated protobuf messages. Without arguments it is a plugin for protoc and
// buf; --help lists its other commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

const name = "protoc-gen-cloudevents"

const description = `Generates typed CloudEvents for Go from annotated protobuf messages.

Without arguments it is a plugin for protoc and buf:

    protoc --go_out=. --cloudevents_out=. orders.proto

It takes the parameters of protoc-gen-go (paths, module, M..., default_api_level, apilevelM...); give both plugins the same ones.

If you also run protoc-gen-validate, add require_pgv=true.

With describe=asyncapi, describe=jsonschema or describe=markdown it writes those documents instead of Go code.
It then also takes title, api_version and protocol.`

// Exit statuses.
const (
	exitOK       = 0
	exitBreaking = 1
	exitError    = 2
)

// errBreaking ends a command that has reported breaking changes.
var errBreaking = errors.New("breaking changes found")

// version is set by the linker, in make install and make dist.
var version string

type commandLine struct {
	Version kong.VersionFlag `help:"Print the version."`

	Generate generateCommand `cmd:"" help:"Write the Go code for messages and events, without protoc."`
	Include  includeCommand  `cmd:"" help:"Write the two .proto files that protoc and buf need to find."`
	Describe describeCommand `cmd:"" help:"Write an AsyncAPI document, JSON Schemas or a Markdown catalogue."`
	Breaking breakingCommand `cmd:"" help:"Report the changes that break senders or receivers; exit with 1 if there are any."`
}

func main() {
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(args []string, stdin *os.File, stdout, stderr io.Writer) int {
	var err error
	if len(args) == 0 && !isTerminal(stdin) {
		err = servePlugin(stdin, stdout)
	} else {
		err = runCommand(args, stdout, stderr)
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errBreaking):
		return exitBreaking
	}
	fmt.Fprintln(stderr, err)
	return exitError
}

func runCommand(args []string, stdout, stderr io.Writer) error {
	parser := kong.Must(new(commandLine),
		kong.Name(name),
		kong.Description(description),
		kong.Vars{"version": name + " " + buildVersion()},
		kong.Writers(stdout, stderr),
		kong.BindFor(context.Background()),
		kong.BindFor(stdout),
	)
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%s: %w; see %[1]s --help", name, err)
	}
	return command.Run()
}

// isTerminal reports whether a person started the program. Without arguments it then prints
// its usage error, instead of waiting for a request from protoc.
func isTerminal(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
