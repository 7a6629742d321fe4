package format

import (
	"fmt"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Version is everything that differs between versions of the specification.
type Version struct {
	// Name is the value of specversion.
	Name string
	// ContentTypeName and SchemaName are what 1.0 calls datacontenttype and dataschema.
	ContentTypeName, SchemaName string
	// Maps is true if extensions can be of the type Map.
	Maps bool
	// JSONHeaders is true if HTTP header values are JSON values.
	JSONHeaders bool
	// PlainTracing is true if traceparent and tracestate are HTTP headers without a prefix.
	PlainTracing bool
	// Batches and Protobuf say whether the version can be written in those formats.
	Batches, Protobuf bool

	schemaKind ceattr.Kind
	// letterFirst is true if names have to start with a letter.
	letterFirst bool
	// anyJSON is true if data can be a JSON value under any content type.
	anyJSON bool
	// Bytes in JSON are base64 in a member of their own, or else in data: marked
	// by an attribute if the version has one, or else implied by the content type.
	base64Member, encodingName string
}

// The versions that can be read and written.
var (
	V1 = &Version{
		Name: "1.0", ContentTypeName: "datacontenttype", SchemaName: "dataschema", schemaKind: ceattr.KindURI,
		base64Member: "data_base64", Batches: true, Protobuf: true,
	}
	v03 = &Version{
		Name: "0.3", ContentTypeName: "datacontenttype", SchemaName: "schemaurl", schemaKind: ceattr.KindURIRef,
		encodingName: "datacontentencoding", Batches: true,
		Maps: true, PlainTracing: true, letterFirst: true, anyJSON: true,
	}
	v02 = &Version{
		Name: "0.2", ContentTypeName: "contenttype", SchemaName: "schemaurl", schemaKind: ceattr.KindURIRef,
		JSONHeaders: true,
		Maps:        true, PlainTracing: true, letterFirst: true, anyJSON: true,
	}
)

// VersionNamed returns a version by its name. The empty name stands for 1.0.
func VersionNamed(name string) (*Version, error) {
	switch name {
	case "", V1.Name:
		return V1, nil
	case v03.Name:
		return v03, nil
	case v02.Name:
		return v02, nil
	}
	return nil, fmt.Errorf("specversion: %.80q is not 1.0, 0.3 or 0.2", name)
}

// The attributes that are not extensions.
const (
	coreSpecVersion = iota
	coreID
	coreSource
	coreType
	coreSubject
	coreTime
	coreContentType
	coreSchema
	coreEncoding
	coreCount
)

// core says which core attribute has the name in this version, if any. Subject
// is an extension in 0.2, but one that means the same.
func (v *Version) core(name string) (int, bool) {
	switch name {
	case "specversion":
		return coreSpecVersion, true
	case "id":
		return coreID, true
	case "source":
		return coreSource, true
	case "type":
		return coreType, true
	case "subject":
		return coreSubject, true
	case "time":
		return coreTime, true
	case v.ContentTypeName:
		return coreContentType, true
	case v.SchemaName:
		return coreSchema, true
	case v.encodingName:
		return coreEncoding, name != ""
	}
	return 0, false
}

// IsExtension reports whether the attribute called name is an extension in this version.
func (v *Version) IsExtension(name string) bool {
	index, isCore := v.core(name)
	return !isCore || index == coreSubject && v == v02
}

// allowsStart reports whether the version lets a name start as this one does.
func (v *Version) allowsStart(name string) bool { return !v.letterFirst || name >= "a" }
