// Package model reads the options of a compiled schema, checks them, and describes the
// schema's events and services. Emitters work from that description, and read no options themselves.
package model

import (
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// Schema holds the events and services of the files that a request asks for.
type Schema struct {
	// Files are the requested files that declare an event or a service. A schema from
	// [Load] also has the imported events that those services receive, in their files.
	Files []*File
	// Plugin has every file of the request, imports included.
	Plugin *protogen.Plugin
	// Rules has the validation rules of the payloads.
	Rules *validation.Reader
	// PGVWarnings has a warning for each file whose payloads have protoc-gen-validate rules.
	PGVWarnings Problems
}

// Events returns the events of all files.
func (s *Schema) Events() []*Event {
	var events []*Event
	for _, file := range s.Files {
		events = append(events, file.Events...)
	}
	return events
}

// File is one .proto file, with its events and services in order of declaration.
type File struct {
	*protogen.File
	Events []*Event
	// Services are those with the consumer option.
	Services []*Service
	// Rules is the same reader as the schema's.
	Rules *validation.Reader
	// RulePackages are the Go packages that declare the predefined rules of its payloads.
	RulePackages []protogen.GoImportPath
}

// Payloads returns the payload types of the file's events, each once.
func (f *File) Payloads() []*protogen.Message {
	var payloads []*protogen.Message
	seen := map[*protogen.Message]bool{}
	for _, event := range f.Events {
		if !seen[event.Payload] {
			seen[event.Payload] = true
			payloads = append(payloads, event.Payload)
		}
	}
	return payloads
}
