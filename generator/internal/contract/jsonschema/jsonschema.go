// Package jsonschema writes JSON Schemas for a schema's events in the CloudEvents JSON format.
package jsonschema

import (
	"net/url"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/eventschema"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

const (
	dialect = "https://json-schema.org/draft/2020-12/schema"
	home    = "#/$defs/"
)

// Document returns one schema that accepts any of the events.
func Document(schema *model.Schema, title string) ([]byte, error) {
	builder := eventschema.NewBuilder(constraint.NewIndex(schema), home)
	root := &eventschema.Schema{Dialect: dialect, Title: title}
	for _, event := range schema.Events() {
		root.OneOf = append(root.OneOf, builder.Define(event))
	}
	root.Definitions = builder.Definitions
	return eventschema.Marshal(root)
}

// Files returns a self-contained schema for each event, by a file name made from its type and selector.
func Files(schema *model.Schema) (map[string]string, error) {
	rules := constraint.NewIndex(schema)
	files := map[string]string{}
	for _, event := range schema.Events() {
		builder := eventschema.NewBuilder(rules, home)
		root := builder.Event(event)
		root.Dialect, root.Definitions = dialect, builder.Definitions
		text, err := eventschema.Marshal(root)
		if err != nil {
			return nil, err
		}
		name := url.QueryEscape(event.Type)
		if event.HasSelector() {
			name += "@" + url.QueryEscape(event.Selector.Equals)
		}
		files[name+".schema.json"] = string(text)
	}
	return files, nil
}
