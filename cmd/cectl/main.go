// Command cectl sends, watches and repairs CloudEvents from a terminal, over HTTP,
// NATS JetStream, Kafka and PostgreSQL. It needs a schema, but no generated code.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/console"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/secret"
)

const description = `Sends, watches and repairs CloudEvents. The URL picks the transport: http, https, nats, kafka or postgres.

Examples:

    cectl send http://localhost:8080 --schema proto --type OrderCreated --example
    cectl tail kafka://localhost:9092 --topic orders --schema proto
    cectl status nats://localhost:4222 --topic orders
    cectl dead list postgres://localhost/shop --topic orders --consumer billing`

// Exit statuses.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

var errInterrupted = errors.New("interrupted")

// version is set by the linker, in make install and make dist.
var version string

type commandLine struct {
	Version kong.VersionFlag `help:"Print the version."`
	Output  string           `short:"o" enum:"auto,text,json" default:"auto" placeholder:"FORMAT" help:"text or json. The default is text on a terminal, and otherwise one JSON object a line."`

	Send           sendCommand           `cmd:"" help:"Send an event that is built from a payload, or whole events from a file."`
	Tail           tailCommand           `cmd:"" help:"Print a topic's events without consuming them, or listen at an HTTP URL."`
	Check          checkCommand          `cmd:"" help:"Say whether a receiver would take the events in files, and which keys it would ignore."`
	Status         statusCommand         `cmd:"" help:"List a topic's consumers, with their backlog and dead letters."`
	Dead           deadCommand           `cmd:"" help:"List, show, resend or discard a consumer's dead letters."`
	Migrate        migrateCommand        `cmd:"" help:"Create or upgrade the tables in PostgreSQL."`
	DeleteConsumer deleteConsumerCommand `cmd:"" help:"Delete an abandoned consumer in PostgreSQL."`
}

// session is what every command works with.
type session struct {
	*console.Console
	secrets secret.Set
}

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	var line commandLine
	parser := kong.Must(&line,
		kong.Name("cectl"),
		kong.Description(description),
		kong.Vars{"version": "cectl " + buildVersion()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
	)
	command, err := parser.Parse(args)
	if err != nil {
		console.New("auto").Error(secret.InArguments(args).Redact(usageMessage(err)))
		return exitUsage
	}

	// The first signal lets the step that has begun finish. A second one ends the program at once.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	command.BindTo(ctx, (*context.Context)(nil))

	s := &session{Console: console.New(line.Output)}
	err = command.Run(s)
	s.EndProgress()
	if err = cmp.Or(err, s.Flush()); err == nil || isClosedPipe(err) {
		return exitOK
	}
	if errors.Is(err, context.Canceled) {
		err = errInterrupted
	}
	if mistakes, ok := errors.AsType[schemaError](err); ok {
		for mistake := range strings.Lines(mistakes.Error()) {
			s.Error(s.secrets.Redact(strings.TrimSpace(mistake)))
		}
	} else {
		s.Error(oneLine(s.secrets.Redact(err.Error())))
	}
	return exitFailure
}

// isClosedPipe reports whether tail's output has lost its reader. That ends other commands with a signal.
func isClosedPipe(err error) bool {
	write, ok := errors.AsType[*os.PathError](err)
	return ok && write.Path == os.Stdout.Name() && errors.Is(write, syscall.EPIPE)
}

// usageMessage adds to a mistake on the command line where to find help.
func usageMessage(err error) string {
	path, message := "cectl", strings.TrimSuffix(err.Error(), "?")
	if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context != nil && failure.Context.Selected() != nil {
		command := failure.Context.Selected().Path()
		path, message = path+" "+command, strings.TrimPrefix(message, command+": ")
	}
	return fmt.Sprintf("%s; see %s --help", message, path)
}

// oneLine joins the lines of a message, such as a list of broken rules.
func oneLine(message string) string {
	var joined string
	for line := range strings.Lines(message) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "- ")
		switch {
		case joined == "" || line == "":
		case strings.HasSuffix(joined, ":"):
			joined += " "
		default:
			joined += "; "
		}
		joined += line
	}
	return joined
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
