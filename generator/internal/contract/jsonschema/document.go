package jsonschema

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

const (
	dialect           = "https://json-schema.org/draft/2020-12/schema"
	definitionsPrefix = "#/$defs/"
)

// Document returns one schema that accepts any of the events.
func Document(schema *model.Schema, title string) ([]byte, error) {
	builder := NewBuilder(constraint.NewIndex(schema), definitionsPrefix)
	root := &Schema{Dialect: dialect, Title: title}
	for _, event := range schema.Events() {
		root.OneOf = append(root.OneOf, builder.Define(event))
	}
	root.Definitions = builder.Definitions
	return Marshal(root)
}

// Files returns a self-contained schema for each event, by a file name made from its type and selector.
func Files(schema *model.Schema) (map[string]string, error) {
	rules := constraint.NewIndex(schema)
	namesIgnoringCase := map[string]int{}
	for _, event := range schema.Events() {
		namesIgnoringCase[strings.ToLower(fileName(event, url.QueryEscape))]++
	}
	files := map[string]string{}
	for _, event := range schema.Events() {
		builder := NewBuilder(rules, definitionsPrefix)
		root := builder.Event(event)
		root.Dialect, root.Definitions = dialect, builder.Definitions
		text, err := Marshal(root)
		if err != nil {
			return nil, err
		}
		name := fileName(event, url.QueryEscape)
		if namesIgnoringCase[strings.ToLower(name)] > 1 {
			name = fileName(event, escapeCapitals)
		}
		files[name] = string(text)
	}
	return files, nil
}

func fileName(event *model.Event, escape func(string) string) string {
	if event.HasSelector() {
		return escape(event.Type) + "@" + escape(event.Selector.Equals) + ".schema.json"
	}
	return escape(event.Type) + ".schema.json"
}

// escapeCapitals is like [url.QueryEscape], but also percent-encodes capital letters.
// On macOS and Windows, names that differ only in case are the same file.
func escapeCapitals(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if 'A' <= r && r <= 'Z' {
			fmt.Fprintf(&escaped, "%%%02X", r)
		} else {
			escaped.WriteString(url.QueryEscape(string(r)))
		}
	}
	return escaped.String()
}
