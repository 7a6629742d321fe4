// Package jsonschema builds JSON Schemas for events in the CloudEvents JSON format. AsyncAPI
// embeds them and builds on draft 7, so they use only the keywords that draft 7 shares with 2020-12.
package jsonschema

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Schema is a JSON Schema. The zero Schema accepts everything.
type Schema struct {
	Dialect     string `json:"$schema,omitzero"`
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
	Deprecated  bool   `json:"deprecated,omitzero"`
	Ref         string `json:"$ref,omitzero"`
	Type        string `json:"type,omitzero"`
	Format      string `json:"format,omitzero"`

	Enum             []jsontext.Value `json:"enum,omitzero"`
	Minimum          jsontext.Value   `json:"minimum,omitzero"`
	ExclusiveMinimum jsontext.Value   `json:"exclusiveMinimum,omitzero"`
	Maximum          jsontext.Value   `json:"maximum,omitzero"`
	ExclusiveMaximum jsontext.Value   `json:"exclusiveMaximum,omitzero"`

	ContentEncoding string `json:"contentEncoding,omitzero"`
	MinLength       *int64 `json:"minLength,omitzero"`
	MaxLength       *int64 `json:"maxLength,omitzero"`
	Pattern         string `json:"pattern,omitzero"`

	Items       *Schema `json:"items,omitzero"`
	Contains    *Schema `json:"contains,omitzero"`
	MinItems    *int64  `json:"minItems,omitzero"`
	MaxItems    *int64  `json:"maxItems,omitzero"`
	UniqueItems bool    `json:"uniqueItems,omitzero"`

	Properties           Object[*Schema] `json:"properties,omitzero"`
	Required             []string        `json:"required,omitzero"`
	PropertyNames        *Schema         `json:"propertyNames,omitzero"`
	AdditionalProperties *Schema         `json:"additionalProperties,omitzero"`
	MinProperties        *int64          `json:"minProperties,omitzero"`
	MaxProperties        *int64          `json:"maxProperties,omitzero"`

	AllOf []*Schema `json:"allOf,omitzero"`
	AnyOf []*Schema `json:"anyOf,omitzero"`
	OneOf []*Schema `json:"oneOf,omitzero"`
	Not   *Schema   `json:"not,omitzero"`

	Definitions Object[*Schema] `json:"$defs,omitzero"`
}

// Object is a JSON object that keeps its members in order.
type Object[V any] []member[V]

type member[V any] struct {
	name  string
	value V
}

// Add appends a member.
func (o *Object[V]) Add(name string, value V) { *o = append(*o, member[V]{name, value}) }

// MarshalJSONTo implements [json.MarshalerTo].
func (o Object[V]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, m := range o {
		if err := encoder.WriteToken(jsontext.String(m.name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(encoder, m.value); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndObject)
}

// Marshal returns a document as the text of a file.
func Marshal(document any) ([]byte, error) {
	text, err := json.Marshal(document, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	return append(text, '\n'), err
}

func rejectAll() *Schema { return &Schema{Not: &Schema{}} }

func anyOf(choices ...*Schema) *Schema {
	switch len(choices) {
	case 0:
		return rejectAll()
	case 1:
		return choices[0]
	}
	return &Schema{AnyOf: choices}
}

// stringEnum returns a schema that accepts only the given strings.
func stringEnum(texts ...string) *Schema {
	if len(texts) == 0 {
		return rejectAll()
	}
	s := &Schema{Type: "string"}
	seen := map[string]bool{}
	for _, text := range texts {
		if !seen[text] {
			seen[text] = true
			quoted, _ := jsontext.AppendQuote(nil, text) // The only error is for invalid UTF-8, which is replaced.
			s.Enum = append(s.Enum, quoted)
		}
	}
	return s
}

func requiring(name string) *Schema { return &Schema{Required: []string{name}} }

// addPattern makes s require a pattern. A schema has room for one, so further ones go in allOf.
func (s *Schema) addPattern(pattern string) {
	if s.Pattern == "" {
		s.Pattern = pattern
	} else if pattern != "" {
		s.AllOf = append(s.AllOf, &Schema{Pattern: pattern})
	}
}

// exclude makes s reject the values that other accepts.
func (s *Schema) exclude(other *Schema) {
	if s.Not == nil {
		s.Not = other
	} else {
		s.AllOf = append(s.AllOf, &Schema{Not: other})
	}
}
