package lenient

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
)

// version01 is read, and never written. It encodes values as 0.2 does, and its
// attributes are given their 1.0 names.
var version01 = &format.Version{
	Name: "0.1", ContentTypeName: format.V1.ContentTypeName, SchemaName: format.V1.SchemaName, JSONHeaders: true,
}

// namesOf01 maps the attribute names of 0.1 to those of 1.0, where they differ.
var namesOf01 = map[string]string{
	"cloudeventsversion": "specversion", "eventid": "id", "eventtype": "type", "eventtime": "time",
	"contenttype": "datacontenttype", "schemaurl": "dataschema",
}

// spellingsOf1 matches a release of 1.0, such as 1.0.2 or 1.0-rc1, the JSON number 1,
// and the "0" that Tencent sends.
var spellingsOf1 = regexp.MustCompile(`^(1\.0(\.\d+)?(-\w+)?|1|0)$`)

// SpecVersion returns the version that an event names, or "".
func SpecVersion(fields []format.Field) string {
	if name := format.Find(fields, "specversion"); name != "" {
		return name
	}
	return format.Find(fields, "cloudeventsversion")
}

// Version returns the version whose rules apply to an event with the given specversion.
func Version(name string) (*format.Version, error) {
	v, err := format.VersionNamed(name)
	switch {
	case name == "":
		return nil, format.Missing("specversion")
	case err == nil:
		return v, nil
	case name == version01.Name:
		return version01, nil
	case spellingsOf1.MatchString(name):
		return format.V1, nil
	}
	return nil, err
}

// Payload returns the payload of a document and its content type, by the rules of the version that it names.
func Payload(d *format.Document, contentType string) (data []byte, dataContentType string, err error) {
	v, err := Version(SpecVersion(d.Fields))
	if err != nil {
		return nil, contentType, err
	}
	return d.Payload(v, contentType)
}

// Attributes rewrites the fields of an event of version v. In the result each name
// occurs once, core attributes are strings, and the time is RFC 3339 if there is one.
// Names and text stay as they were sent, even where the specification forbids them.
func Attributes(v *format.Version, fields []format.Field) ([]format.Field, error) {
	if v == version01 || format.Find(fields, "specversion") == "" {
		fields = from01(fields)
	}
	var names []string
	values := map[string][]ceattr.Value{} // The different values that were sent for each name.
	seen := map[[2]string]bool{}
	for _, field := range fields {
		kind, text := field.Value.Kind(), field.Value.String()
		if isIdentity(field.Name) && (kind == format.KindJSON || kind == ceattr.KindBoolean) {
			return nil, fmt.Errorf("%s: %.80q is neither a string nor a number", field.Name, text)
		}
		if v.IsCore(field.Name) || field.Value.Validate() != nil {
			field.Value = ceattr.String(text)
		}
		if values[field.Name] == nil {
			names = append(names, field.Name)
		}
		if pair := [2]string{field.Name, text}; !seen[pair] {
			seen[pair] = true
			values[field.Name] = append(values[field.Name], field.Value)
		}
	}

	result := make([]format.Field, len(names))
	for i, name := range names {
		value, readable := onlyValue(name, values[name])
		if !readable && isIdentity(name) {
			return nil, fmt.Errorf("%q occurs twice, with different values", name)
		}
		if !readable {
			// Add the prefix until the name is free, as the sender may have used it too.
			for values[name] != nil {
				name = RawPrefix + name
			}
			values[name] = []ceattr.Value{value}
		}
		result[i] = format.Field{Name: name, Value: value}
	}
	return result, nil
}

// RawPrefix starts the name of an extension that keeps the text of an unreadable attribute.
const RawPrefix = "raw"

// WasRepeated reports whether the extension called name is missing from a received
// event because it was sent several times, with different values.
func WasRepeated(extensions ceattr.Extensions, name string) bool {
	values, _ := extensions.Get(RawPrefix + name)
	return strings.HasPrefix(values.String(), "[")
}

// isIdentity reports whether an event cannot be handled without knowing this attribute.
func isIdentity(name string) bool {
	return name == "specversion" || name == "id" || name == "source" || name == "type"
}

// onlyValue returns the value of an attribute, given the different values that were sent.
// If there are several, or the one is an unreadable time, readable is false and value is the
// text to keep instead: a JSON array of the values, or the time as it was sent.
func onlyValue(name string, sent []ceattr.Value) (value ceattr.Value, readable bool) {
	if len(sent) > 1 {
		elements := make([]string, len(sent))
		for i, value := range sent {
			elements[i] = string(format.AppendJSONValue(nil, value))
		}
		return ceattr.String("[" + strings.Join(elements, ",") + "]"), false
	}
	if text := sent[0].String(); name == "time" && text != "" {
		normal, readable := toRFC3339(text)
		return ceattr.String(cmp.Or(normal, text)), readable
	}
	return sent[0], true
}

// from01 gives the attributes of version 0.1 the names and places that they have in 1.0.
func from01(fields []format.Field) []format.Field {
	var renamed []format.Field
	for _, field := range fields {
		if members, ok := extensionsOf01(field); ok && len(renamed)+len(members) <= format.MaxFields {
			renamed = append(renamed, members...)
			continue
		}
		// Over HTTP, an extension is the header CE-X-name.
		if name, ok := strings.CutPrefix(field.Name, "x-"); ok && !version01.IsCore(name) {
			field.Name = name
		} else {
			field.Name = cmp.Or(namesOf01[field.Name], field.Name)
		}
		renamed = append(renamed, field)
	}
	return renamed
}

// extensionsOf01 returns the members of the object in which 0.1 keeps its extensions.
// The object stays whole if one of them would be taken for a core attribute or the payload.
func extensionsOf01(field format.Field) (members []format.Field, ok bool) {
	if field.Name != "extensions" || field.Value.Kind() != format.KindJSON {
		return nil, false
	}
	err := format.JSON.Read([]byte(field.Value.String()), func(object *format.Document) error {
		members = slices.Clone(object.Fields)
		hasCoreName := slices.ContainsFunc(members, func(f format.Field) bool { return version01.IsCore(f.Name) })
		ok = !object.HasPayload() && !hasCoreName
		return nil
	})
	return members, ok && err == nil
}
