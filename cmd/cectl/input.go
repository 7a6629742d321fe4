package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/eventline"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// schemaFlags say where the schema is.
type schemaFlags struct {
	Schema     []string `short:"s" sep:"none" env:"CECTL_SCHEMA" placeholder:"PATH" help:"A directory of .proto files, one such file, or a descriptor set."`
	ImportPath []string `short:"I" sep:"none" placeholder:"PATH" help:"Also look for the schema's imports here."`
}

// schemaError lists the mistakes in a schema, one to a line.
type schemaError struct{ error }

// load returns nil if no schema was given.
func (f *schemaFlags) load(ctx context.Context) (*generator.Schema, error) {
	if !f.given() {
		return nil, nil
	}
	schema, err := generator.Load(ctx, generator.Input{Paths: f.Schema, ImportPaths: f.ImportPath})
	if err != nil {
		return nil, schemaError{err}
	}
	return schema, schema.RegisterTypes()
}

func (f *schemaFlags) given() bool { return strings.Join(f.Schema, "") != "" }

// openInput opens a file, or standard input for "-". It also returns a name for messages.
func openInput(path string) (file *os.File, name string, err error) {
	if path == "-" {
		return os.Stdin, "standard input", nil
	}
	file, err = os.Open(path)
	return file, path, err
}

// readPayload returns the JSON that the flag -d gives: its own text, or that of @FILE or @-.
func readPayload(ctx context.Context, data string) ([]byte, error) {
	path, isFile := strings.CutPrefix(data, "@")
	if !isFile {
		payload, err := eventline.ReadPayload(strings.NewReader(data))
		if err == nil {
			return payload, nil
		}
		if _, statErr := os.Stat(data); statErr == nil {
			return nil, fmt.Errorf("-d takes JSON; to read the file, write -d @%s", data)
		}
		return nil, fmt.Errorf("-d: %w", err)
	}
	file, name, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	defer exitOnInterrupt(ctx)()
	payload, err := eventline.ReadPayload(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return payload, nil
}

// exitOnInterrupt is for reading that changes nothing, since a read from a terminal or a pipe cannot be cancelled.
func exitOnInterrupt(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { os.Exit(exitFailure) })
}

// attributeOptions parses the values of the flag --attr.
func attributeOptions(assignments []string) ([]runtime.EventOption, error) {
	var opts []runtime.EventOption
	for _, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return nil, fmt.Errorf("--attr takes NAME=VALUE, but got %q", assignment)
		}
		option, err := attributeOption(strings.ToLower(strings.TrimSpace(name)), value)
		if err != nil {
			return nil, fmt.Errorf("--attr %s: %w", name, err)
		}
		opts = append(opts, option)
	}
	return opts, nil
}

func attributeOption(name, value string) (runtime.EventOption, error) {
	switch name {
	case "id":
		return runtime.WithID(value), nil
	case "source":
		return runtime.WithSource(value), nil
	case "subject":
		return runtime.WithSubject(value), nil
	case "time":
		time, err := ceattr.String(value).Timestamp()
		return runtime.WithTime(time), err
	case "datacontenttype":
		return runtime.WithEncoding(runtime.Encoding(value)), nil
	case "dataschema":
		return func(a *runtime.Attributes) { a.DataSchema = value }, nil
	case "type", "specversion":
		return nil, errors.New("this attribute cannot be set")
	}
	return runtime.WithExtension(name, value), ceattr.CheckExtensionName(name)
}

// withoutIdentity returns why an event is invalid, without the words that say which event it is.
func withoutIdentity(err error) string {
	if invalid, ok := errors.AsType[*runtime.InvalidEventError](err); ok {
		err = invalid.Err
	}
	return oneLine(err.Error())
}
