package cebinding

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
)

// joinMaps decodes the fields of a version that sends a Map extension as one
// ce-name-key header per entry. Each Map becomes the text of a JSON object.
// A header that cannot be an entry stays an extension with a hyphen in its name.
func (p *Protocol) joinMaps(v *format.Version, fields []format.Field) []format.Field {
	objects := map[string]map[string]string{}
	fields = slices.DeleteFunc(fields, func(field format.Field) bool {
		name, key, isEntry := strings.Cut(field.Name, "-")
		if !isEntry || v.IsCore(name) {
			return false
		}
		value, ok := p.entryValue(v, field.Value.String())
		earlier, repeated := objects[name][key]
		if !ok || (repeated && earlier != value) {
			return false
		}
		if objects[name] == nil {
			objects[name] = map[string]string{}
		}
		objects[name][key] = value
		return true
	})
	p.decodeFields(v, fields)
	for name, entries := range objects {
		var members []string
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			members = append(members, quoteJSON(key)+":"+entries[key])
		}
		object := "{" + strings.Join(members, ",") + "}"
		fields = append(fields, format.Field{Name: name, Value: ceattr.String(object)})
	}
	return fields
}

// entryValue returns the JSON for the header value of a Map entry.
func (p *Protocol) entryValue(v *format.Version, text string) (value string, ok bool) {
	raw := jsontext.Value(text)
	if !p.literalValues {
		raw = jsontext.Value(percentDecode(text))
	}
	if v.JSONHeaders && raw.Format() == nil {
		return string(raw), true
	}
	text = p.decodeValue(v, "", text)
	return quoteJSON(text), utf8.ValidString(text)
}

func quoteJSON(text string) string { return string(format.AppendJSONValue(nil, ceattr.String(text))) }
