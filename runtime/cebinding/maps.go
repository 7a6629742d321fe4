package cebinding

import (
	"fmt"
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
func (p *Protocol) joinMaps(v *format.Version, fields []format.Field) ([]format.Field, error) {
	objects := map[string]map[string]string{}
	for _, field := range fields {
		name, key, isEntry := strings.Cut(field.Name, "-")
		if !isEntry {
			continue
		}
		if !v.IsExtension(name) {
			return nil, fmt.Errorf("%s: the attribute is not a Map, so there is no header %.80q", name, field.Name)
		}
		value, ok := p.entryValue(v, field.Value.String())
		if earlier, repeated := objects[name][key]; !ok || repeated && earlier != value {
			return nil, fmt.Errorf("extension %.80q: the entry %.80q is not UTF-8, or has two values", name, key)
		}
		if objects[name] == nil {
			objects[name] = map[string]string{}
		}
		objects[name][key] = value
	}
	fields = slices.DeleteFunc(fields, func(f format.Field) bool { return strings.Contains(f.Name, "-") })
	p.decodeFields(v, fields)
	for name, entries := range objects {
		var members []string
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			members = append(members, quoteJSON(key)+":"+entries[key])
		}
		fields = append(fields, format.Field{Name: name, Value: ceattr.String("{" + strings.Join(members, ",") + "}")})
	}
	return fields, nil
}

// entryValue returns the JSON for the header value of a Map entry.
func (p *Protocol) entryValue(v *format.Version, text string) (value string, ok bool) {
	if raw := jsontext.Value(percentDecode(text)); v.JSONHeaders && raw.Format() == nil {
		return string(raw), true
	}
	text = p.decodeValue(v, "", text)
	return quoteJSON(text), utf8.ValidString(text)
}

func quoteJSON(text string) string { return string(format.AppendJSONValue(nil, ceattr.String(text))) }
