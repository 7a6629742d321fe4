package format

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Version is everything that differs between versions of the specification.
type Version struct {
	// Name is the value of specversion.
	Name string
	// ContentTypeName and SchemaName are what 1.0 calls datacontenttype and dataschema.
	ContentTypeName, SchemaName string
	// SchemaKind is the type of the schema attribute.
	SchemaKind ceattr.Kind
	// Maps is true if extensions can be of the type Map.
	Maps bool
	// JSONHeaders is true if HTTP header values are JSON values.
	JSONHeaders bool
	// PlainTracing is true if traceparent and tracestate are HTTP headers without a prefix.
	PlainTracing bool
	// Batches and Protobuf say whether the version can be written in those formats.
	Batches, Protobuf bool

	// letterFirst is true if names have to start with a letter.
	letterFirst bool
	// In JSON, a binary payload is written as base64. Version 1.0 puts it in a member of its
	// own, base64Member. Version 0.3 puts it in data, and says so in the attribute encodingName.
	// Version 0.2 has neither, so its readers have to go by the content type.
	base64Member, encodingName string
}

// The versions that can be read and written.
var (
	V1 = &Version{
		Name: "1.0", ContentTypeName: "datacontenttype", SchemaName: "dataschema", SchemaKind: ceattr.KindURI,
		base64Member: "data_base64", Batches: true, Protobuf: true,
	}
	V03 = &Version{
		Name: "0.3", ContentTypeName: "datacontenttype", SchemaName: "schemaurl", SchemaKind: ceattr.KindURIRef,
		encodingName: "datacontentencoding", Batches: true,
		Maps: true, PlainTracing: true, letterFirst: true,
	}
	V02 = &Version{
		Name: "0.2", ContentTypeName: "contenttype", SchemaName: "schemaurl", SchemaKind: ceattr.KindURIRef,
		JSONHeaders: true,
		Maps:        true, PlainTracing: true, letterFirst: true,
	}
)

// VersionNamed returns a version by its name. The empty name stands for 1.0.
func VersionNamed(name string) (*Version, error) {
	switch name {
	case "", V1.Name:
		return V1, nil
	case V03.Name:
		return V03, nil
	case V02.Name:
		return V02, nil
	}
	return nil, fmt.Errorf("specversion: %.80q is not 1.0, 0.3 or 0.2", name)
}

// IsCore reports whether the version gives name a meaning of its own. Subject is
// an extension in 0.2, but it counts as core because it means the same there.
func (v *Version) IsCore(name string) bool {
	switch name {
	case "":
		return false
	case "specversion", "id", "source", "type", "subject", "time", v.ContentTypeName, v.SchemaName, v.encodingName:
		return true
	}
	return false
}

// IsExtension reports whether the attribute called name is an extension in this version.
func (v *Version) IsExtension(name string) bool {
	return !v.IsCore(name) || (name == "subject" && v == V02)
}

// AllowsStart reports whether the version allows the first character of name, which is a letter or a digit.
func (v *Version) AllowsStart(name string) bool { return !v.letterFirst || name >= "a" }

// CheckExtensionName returns an error unless the version allows name for an extension.
func (v *Version) CheckExtensionName(name string) error {
	if v != V1 && V1.IsCore(name) && !v.IsCore(name) {
		return nil // A name that only 1.0 reserves is free in the versions before it.
	}
	if err := ceattr.CheckExtensionName(name); err != nil {
		return err
	}
	if !v.AllowsStart(name) {
		return fmt.Errorf("in version %s a name has to start with a letter", v.Name)
	}
	return nil
}

// CheckSchema returns an error unless schema is empty or a valid schema attribute.
func (v *Version) CheckSchema(schema string) error {
	switch {
	case schema == "":
		return nil
	case IsTypeURL(schema):
		return ceattr.KindURIRef.Check(schema)
	default:
		return v.SchemaKind.Check(schema)
	}
}

// IsTypeURL reports whether schema has the form host/full.Name. That is not a URI, but the protobuf event
// format tells senders to use it as dataschema.
func IsTypeURL(schema string) bool {
	host, name, _ := strings.Cut(schema, "/")
	return strings.Index(host, ".") > 0 && !strings.ContainsAny(host, ":@") && protoreflect.FullName(name).IsValid()
}
