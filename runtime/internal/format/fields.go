package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Field is an attribute under the name that it has on the wire.
type Field = ceattr.Extension

// kindMap is the Map type of the versions before 1.0. Its text is a JSON object.
const kindMap ceattr.Kind = 255

// AppendFields appends checked attributes to dst as version v names them. What
// v cannot express as it stands is adapted, so any event can be forwarded.
func (v *Version) AppendFields(dst []Field, a *Attributes) []Field {
	schema, extensions := v.adaptSchema(a.DataSchema, a.Extensions)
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
		dst = append(dst, Field{Name: v.SchemaName, Value: ceattr.Of(v.schemaKind, schema)})
	}
	for name, value := range extensions.All() {
		if !v.IsExtension(name) || !v.allowsStart(name) {
			name = unusedName(name, extensions)
		}
		dst = append(dst, Field{Name: name, Value: value})
	}
	return dst
}

// adaptSchema returns a schema attribute that is legal in v. A relative
// reference, which 1.0 forbids, travels there as the extension schemaurl, and
// returns from it.
func (v *Version) adaptSchema(schema string, extensions ceattr.Extensions) (string, ceattr.Extensions) {
	switch {
	case schema == "":
		if value, ok := extensions.Get(v.SchemaName); ok && value.String() != "" && v.schemaKind.Check(value.String()) == nil {
			extensions.Delete(v.SchemaName)
			return value.String(), extensions
		}
	case v.schemaKind.Check(schema) == nil:
	case isTypeURL(schema):
		// The scheme that google.protobuf.Any says to assume.
		return "https://" + schema, extensions
	default:
		name := v03.SchemaName
		if _, taken := extensions.Get(name); taken {
			name = unusedName(name, extensions)
		}
		extensions.Set(name, ceattr.URIRef(schema))
		return "", extensions
	}
	return schema, extensions
}

// unusedName renames an extension whose name cannot be used.
func unusedName(name string, extensions ceattr.Extensions) string {
	for taken := true; taken; _, taken = extensions.Get(name) {
		name = "ext" + name
	}
	return name
}

// Find returns the text of the first field with the given name, or "".
func Find(fields []Field, name string) string {
	for _, field := range fields {
		if field.Name == name {
			return field.Value.String()
		}
	}
	return ""
}

// VersionOf returns the version that a received specversion names.
func VersionOf(specVersion string) (*Version, error) {
	if specVersion == "" {
		return nil, missing("specversion")
	}
	return VersionNamed(specVersion)
}

// Assemble fills a from received fields, which it reorders, and checks the
// result. After an error a has the attributes that could be read.
func (v *Version) Assemble(a *Attributes, fields []Field) error {
	var (
		core [coreCount]string
		seen [coreCount]bool
		err  error
	)
	extensions := fields[:0]
	for _, field := range fields {
		index, isCore := v.core(field.Name)
		switch text := field.Value.String(); {
		case !isCore:
			extensions = append(extensions, field)
		case seen[index] && core[index] != text:
			err = repeated(field.Name)
		case !fitsCore(index, field.Value.Kind()):
			err = fmt.Errorf("%s: %.80s has the wrong type for this attribute, which is written as a string", field.Name, text)
		default:
			core[index], seen[index] = text, true
		}
	}
	a.SpecVersion, a.ID, a.Source, a.Type = v.Name, core[coreID], core[coreSource], core[coreType]
	a.Subject, a.DataContentType, a.DataSchema = core[coreSubject], core[coreContentType], core[coreSchema]
	if err != nil {
		return err
	}
	if core[coreTime] != "" {
		if a.Time, err = ceattr.String(core[coreTime]).Timestamp(); err != nil {
			return fmt.Errorf("time: %w", err)
		}
	}
	if a.Extensions, err = v.assembleExtensions(extensions); err != nil {
		return err
	}
	return a.Check()
}

func fitsCore(index int, kind ceattr.Kind) bool {
	switch kind {
	case ceattr.KindString:
		return true
	case ceattr.KindURI, ceattr.KindURIRef:
		return index == coreSource || index == coreSchema
	default:
		return kind == ceattr.KindTimestamp && index == coreTime
	}
}

func (v *Version) assembleExtensions(fields []Field) (ceattr.Extensions, error) {
	slices.SortFunc(fields, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	for i, field := range fields {
		if i > 0 && field.Name == fields[i-1].Name && field.Value.String() != fields[i-1].Value.String() {
			return ceattr.Extensions{}, repeated(field.Name)
		}
		if field.Value.Kind() == kindMap {
			if !v.Maps {
				return ceattr.Extensions{}, fmt.Errorf("extension %.80q: %w", field.Name, errNotScalar)
			}
			fields[i].Value = ceattr.String(field.Value.String())
		}
	}
	return ceattr.NewExtensions(fields...), nil
}

var errNotScalar = errors.New("the value has to be a string, a boolean or an integer")

func repeated(name string) error {
	return fmt.Errorf("%.80q occurs twice, with different values", name)
}

// AppendLower appends name in lower case. Only ASCII is folded, so that no
// other letter turns into a legal one.
func AppendLower[Text string | []byte](dst []byte, name Text) []byte {
	start := len(dst)
	dst = append(dst, name...)
	for i, c := range dst[start:] {
		if 'A' <= c && c <= 'Z' {
			dst[start+i] = c + 'a' - 'A'
		}
	}
	return dst
}
