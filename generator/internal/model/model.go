// Package model reads the options of a compiled schema into one checked
// description of its events. Emitters work from it, and read no options themselves.
package model

import (
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Schema is the events of the files that a request asks for.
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

// Event is one event type, with the file's defaults applied.
type Event struct {
	// Message carries the annotation and the event's comment.
	Message *protogen.Message
	// Payload is Message, or the type of its data field.
	Payload *protogen.Message
	// Position is that of the annotation.
	Position Position
	// Imported is true if the event's file was not requested.
	Imported bool
	// Receivers are the services of the requested files that receive the event.
	Receivers []*Service

	Type    string
	Aliases []string
	// Selector is zero unless the event shares its type. The attribute that it
	// names has the selector's value as its template.
	Selector runtime.Selector
	// SelectorExtension is the extension that Selector names, if Extensions does not declare it.
	SelectorExtension *Extension

	ID, Source, Subject, PartitionKey Template
	// TimeField is nil when events get the time of their construction.
	TimeField FieldPath

	Encoding   runtime.Encoding
	DataSchema string
	Extensions []*Extension
	Names      Names
}

// Extension is a declared extension attribute.
type Extension struct {
	Name        string
	Kind        ceattr.Kind
	Required    bool
	Value       Template
	Description string
	// GoName is the name of its getter.
	GoName   string
	Position Position
}

// IsParameter reports whether the constructor takes the extension's value from its caller.
func (x *Extension) IsParameter() bool { return x.Required && x.Value.IsZero() }
