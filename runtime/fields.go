package runtime

import (
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/lenient"
)

// Field is an attribute, core or extension, under the name that it has in a message.
type Field = ceattr.Extension

// ReadFields sets a from the fields of a received event, whose names are in lower
// case. It is for transports and event formats; package cebinding calls it.
//
// It accepts what producers really send. It fails only if the id, source, type or version is
// missing or ambiguous, or if there are too many extensions. After an error, a has the
// attributes that could be read.
func ReadFields(a *Attributes, fields []Field) error {
	v, err := lenient.Version(lenient.SpecVersion(fields))
	if err != nil {
		return err
	}
	if a.fill(v, fields) && a.check() == nil {
		return nil
	}
	// The event departs from the specification, so rewrite its fields and read them again.
	if fields, err = lenient.Attributes(v, fields); err != nil {
		return err
	}
	a.fill(v, fields)
	if err := a.checkReadable(); err != nil {
		return err
	}
	if a.check() != nil {
		a.AsReceived = new(*a)
	}
	return nil
}

// fill sets a from fields. It reports whether each name occurs once, and each core attribute has its type.
func (a *Attributes) fill(v *format.Version, fields []Field) (wellFormed bool) {
	*a, wellFormed = Attributes{}, true
	var timeText, encoding string
	extensions := make([]Field, 0, format.UsualFields)
	for _, field := range fields {
		var target *string
		switch field.Name {
		case "specversion":
			target = &a.SpecVersion
		case "id":
			target = &a.ID
		case "source":
			target = &a.Source
		case "type":
			target = &a.Type
		case "subject":
			target = &a.Subject
		case "time":
			target = &timeText
		case v.ContentTypeName:
			target = &a.DataContentType
		case v.SchemaName:
			target = &a.DataSchema
		default:
			if !v.IsCore(field.Name) {
				extensions = append(extensions, field)
				continue
			}
			// This is datacontentencoding of version 0.3. The event does not keep it,
			// as it only says how the payload was written in a document.
			target = &encoding
		}
		kind := field.Value.Kind()
		isText := kind != ceattr.KindBoolean && kind != ceattr.KindInteger && kind != format.KindJSON
		if *target != "" || !isText {
			wellFormed = false
		}
		*target = field.Value.String()
	}
	if timeText != "" {
		var err error
		a.Time, err = ceattr.String(timeText).Timestamp()
		wellFormed = wellFormed && err == nil
	}
	a.Extensions = ceattr.NewExtensions(extensions...)
	namesAreUnique := a.Extensions.Len() == len(extensions)
	return wellFormed && namesAreUnique && a.SpecVersion != ""
}

// AppendFields appends the attributes, which have to be valid, to dst. It names them as the
// given version of the specification does: "1.0", "0.3" or "0.2". An attribute that the version
// does not allow is renamed. It is for transports and event formats; package cebinding calls it.
func AppendFields(dst []Field, a *Attributes, specVersion string) ([]Field, error) {
	v, err := format.VersionNamed(specVersion)
	if err != nil {
		return dst, err
	}
	schema, extensions := adaptSchema(v, a.DataSchema, a.Extensions)
	dst = append(dst,
		Field{Name: "specversion", Value: ceattr.String(v.Name)},
		Field{Name: "id", Value: ceattr.String(a.ID)},
		Field{Name: "source", Value: ceattr.URIRef(a.Source)},
		Field{Name: "type", Value: ceattr.String(a.Type)},
	)
	if a.Subject != "" {
		dst = append(dst, Field{Name: "subject", Value: ceattr.String(a.Subject)})
	}
	if !a.Time.IsZero() {
		dst = append(dst, Field{Name: "time", Value: ceattr.Timestamp(a.Time)})
	}
	if a.DataContentType != "" {
		dst = append(dst, Field{Name: v.ContentTypeName, Value: ceattr.String(a.DataContentType)})
	}
	if schema != "" {
		dst = append(dst, Field{Name: v.SchemaName, Value: ceattr.Of(v.SchemaKind, schema)})
	}
	for name, value := range extensions.All() {
		if v.IsCore(name) || !v.AllowsStart(name) {
			name = unusedName(name, extensions)
		}
		dst = append(dst, Field{Name: name, Value: value})
	}
	return dst, nil
}

// adaptSchema returns a schema attribute that is legal in v, and the extensions to send with it.
// Version 1.0 forbids a relative reference, so there it becomes the extension schemaurl.
// For an older version, that extension becomes the attribute again.
func adaptSchema(v *format.Version, schema string, extensions Extensions) (string, Extensions) {
	if schema == "" {
		value, _ := extensions.Get(v.SchemaName)
		if value.String() == "" || v.SchemaKind.Check(value.String()) != nil {
			return "", extensions
		}
		extensions.Delete(v.SchemaName)
		return value.String(), extensions
	}
	if v.SchemaKind.Check(schema) == nil {
		return schema, extensions
	}
	if format.IsTypeURL(schema) {
		return "https://" + schema, extensions // The scheme that google.protobuf.Any says to assume.
	}
	name := format.V03.SchemaName
	if _, taken := extensions.Get(name); taken {
		name = unusedName(name, extensions)
	}
	extensions.Set(name, ceattr.URIRef(schema))
	return "", extensions
}

// unusedName puts "ext" before name, as often as it takes to get a name that no extension has.
func unusedName(name string, extensions Extensions) string {
	for {
		name = "ext" + name
		if _, taken := extensions.Get(name); !taken {
			return name
		}
	}
}
