package model

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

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
	// Selector is zero unless the event shares its type with others. The template of
	// the attribute that it names is set to the selector's value.
	Selector runtime.Selector
	// SelectorExtension is the extension that Selector names, if Extensions does not declare it.
	SelectorExtension *Extension

	ID, Source, Subject, PartitionKey Template
	// TimeField is the field that gives the time attribute. If it is nil, the constructor uses the current time.
	TimeField FieldPath

	Encoding   runtime.Encoding
	DataSchema string
	Extensions []*Extension
	Names      Names
}

// Types returns the type and the aliases: every name that receivers accept.
func (e *Event) Types() []string { return append([]string{e.Type}, e.Aliases...) }

// Key returns the template of the partition key. A schema can give that with
// partition_key, or as the value of the extension partitionkey.
func (e *Event) Key() Template {
	if x := e.ExtensionNamed(PartitionKeyName); x != nil && !x.Value.IsZero() {
		return x.Value
	}
	return e.PartitionKey
}

// AllExtensions returns the declared extensions and those that selector and partition_key fill in.
func (e *Event) AllExtensions() []*Extension {
	extensions := e.Extensions
	if e.SelectorExtension != nil {
		extensions = append([]*Extension{e.SelectorExtension}, extensions...)
	}
	if e.PartitionKey.IsZero() {
		return extensions
	}
	key := Extension{Name: PartitionKeyName, Description: "Events that share a key are handled in order."}
	var all []*Extension
	for _, x := range extensions {
		if x.Name == PartitionKeyName {
			key = *x
		} else {
			all = append(all, x)
		}
	}
	key.Value = e.PartitionKey
	return append(all, &key)
}

// ExtensionNamed returns the declared extension with that name, or nil.
func (e *Event) ExtensionNamed(name string) *Extension {
	if i := slices.IndexFunc(e.Extensions, func(x *Extension) bool { return x.Name == name }); i >= 0 {
		return e.Extensions[i]
	}
	return nil
}

// HasSelector reports whether an attribute distinguishes the event from others of the same type.
func (e *Event) HasSelector() bool { return e.Selector != runtime.Selector{} }

// Label returns the name of the event in documents and findings: its type, and its selector if it has one.
func (e *Event) Label() string {
	if !e.HasSelector() {
		return e.Type
	}
	return fmt.Sprintf("%s (%s=%s)", e.Type, e.Selector.Attribute, e.Selector.Equals)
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
