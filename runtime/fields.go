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
// It accepts what producers really send, and fails only if it cannot tell the event's
// id, source, type or version. After an error, a has the attributes that could be read.
func ReadFields(a *Attributes, fields []Field) error {
	v, err := lenient.Version(lenient.SpecVersion(fields))
	if err != nil {
		return err
	}
	if a.fill(v, fields) && a.check() == nil {
		return nil
	}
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
	var time, encoding string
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
			target = &time
		case v.ContentTypeName:
			target = &a.DataContentType
		case v.SchemaName:
			target = &a.DataSchema
		default:
			if !v.IsCore(field.Name) {
				extensions = append(extensions, field)
				continue
			}
			target = &encoding // It describes the document, and not the event.
		}
		kind := field.Value.Kind()
		if *target != "" || kind == ceattr.KindBoolean || kind == ceattr.KindInteger || kind == format.KindJSON {
			wellFormed = false
		}
		*target = field.Value.String()
	}
	if time != "" {
		var err error
		a.Time, err = ceattr.String(time).Timestamp()
		wellFormed = wellFormed && err == nil
	}
	a.Extensions = ceattr.NewExtensions(extensions...)
	return wellFormed && a.SpecVersion != "" && a.Extensions.Len() == len(extensions)
}

// AppendFields appends valid attributes to dst, under the names that they have in
// the given version of the specification: "1.0", "0.3" or "0.2". What the version cannot
// express is adapted. It is for transports and event formats; package cebinding calls it.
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

// adaptSchema returns a schema attribute that is legal in v. Version 1.0 forbids a relative
// reference, so there it becomes the extension schemaurl. Older versions make that the attribute again.
func adaptSchema(v *format.Version, schema string, extensions Extensions) (string, Extensions) {
	switch {
	case schema == "":
		if value, ok := extensions.Get(v.SchemaName); ok && value.String() != "" && v.SchemaKind.Check(value.String()) == nil {
			extensions.Delete(v.SchemaName)
			return value.String(), extensions
		}
	case v.SchemaKind.Check(schema) == nil:
	case format.IsTypeURL(schema):
		return "https://" + schema, extensions // The scheme that google.protobuf.Any says to assume.
	default:
		name := format.V03.SchemaName
		if _, taken := extensions.Get(name); taken {
			name = unusedName(name, extensions)
		}
		extensions.Set(name, ceattr.URIRef(schema))
		return "", extensions
	}
	return schema, extensions
}

// unusedName renames an extension whose name cannot be used.
func unusedName(name string, extensions Extensions) string {
	for taken := true; taken; _, taken = extensions.Get(name) {
		name = "ext" + name
	}
	return name
}
