package model

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Template is an attribute's text with placeholders. The zero Template is one that the schema leaves out.
type Template struct {
	// Text is the template as it is written.
	Text  string
	Parts []Part
}

// Part is a placeholder if it has a Path, and otherwise literal text.
type Part struct {
	Literal string
	Path    FieldPath
	// Escaped is true when the field's value is percent-escaped.
	Escaped bool
}

// IsZero reports whether the schema has no such template.
func (t Template) IsZero() bool { return t.Text == "" }

// IsConstant reports whether the template is text without placeholders.
func (t Template) IsConstant() bool { return len(t.Parts) == 1 && t.Parts[0].Path == nil }

// isBareFieldPath reports whether the template's text is the path of a field, which suggests that its braces were forgotten.
func (t Template) isBareFieldPath(payload *protogen.Message) bool {
	path, err := resolvePlaceholder(payload, t.Text)
	return err == nil && path != nil
}

// canonical returns the template's text without the spaces inside its placeholders.
func (t Template) canonical() string { return placeholderPadding.ReplaceAllString(t.Text, "{$1}") }

var placeholderPadding = regexp.MustCompile(`\{\s*([\w.]+)\s*\}`)

// templateToken matches an escaped brace, a placeholder, an unmatched brace, or literal text.
var templateToken = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]|[^{}]+`)

// parseTemplate reads a template for an attribute of the given kind.
// Without a payload, it finds only the mistakes that do not depend on one.
func parseTemplate(text string, payload *protogen.Message, kind ceattr.Kind, alwaysEscape bool) (Template, []error) {
	template := Template{Text: text}
	var errs []error
	var hasPlaceholder bool
	tokens := templateToken.FindAllString(text, -1)
	// A value is percent-escaped when it is only a part of a URI. A placeholder that stands alone is the whole URI.
	escaped := alwaysEscape || (len(tokens) > 1 && (kind == ceattr.KindURI || kind == ceattr.KindURIRef))
	for _, token := range tokens {
		switch {
		case token == "{{" || token == "}}":
			template.appendLiteral(token[:1])
		case token == "{" || token == "}":
			errs = append(errs, fmt.Errorf("%q has an unmatched %s; write {field} for a placeholder, or %[2]s%[2]s for a brace",
				text, token))
		case token[0] == '{':
			hasPlaceholder = true
			path, err := resolvePlaceholder(payload, strings.TrimSpace(token[1:len(token)-1]))
			if err != nil {
				errs = append(errs, fmt.Errorf("placeholder %q: %w", token, err))
			}
			template.Parts = append(template.Parts, Part{Path: path, Escaped: escaped})
		default:
			template.appendLiteral(token)
		}
	}
	if len(errs) > 0 || (payload == nil && hasPlaceholder) {
		return Template{Text: text}, errs
	}
	if err := template.check(kind); err != nil {
		return template, []error{err}
	}
	return template, nil
}

func (t *Template) appendLiteral(text string) {
	if last := len(t.Parts) - 1; last >= 0 && t.Parts[last].Path == nil {
		t.Parts[last].Literal += text
		return
	}
	t.Parts = append(t.Parts, Part{Literal: text})
}

func resolvePlaceholder(payload *protogen.Message, dotted string) (FieldPath, error) {
	if dotted == "" {
		return nil, errors.New("it is empty; put the name of a field in it")
	}
	if payload == nil {
		return nil, nil
	}
	path, err := resolvePath(payload, dotted)
	if err == nil && path.Leaf().Message != nil {
		return nil, fmt.Errorf("%s is %s; name a scalar or enum field", path, describeField(path.Leaf()))
	}
	return path, err
}

// check refuses a template that cannot give a value of the kind. It tries a few sample values for the fields.
func (t Template) check(kind ceattr.Kind) error {
	if t.IsZero() {
		return nil
	}
	if t.IsConstant() {
		return kind.Check(t.Parts[0].Literal)
	}
	holdsText := slices.ContainsFunc(t.Parts, func(p Part) bool { return p.Path != nil && isText(p.Path.Leaf()) && !p.Escaped })
	if holdsText && kind != ceattr.KindBoolean && kind != ceattr.KindInteger {
		kind = ceattr.KindString // The result depends on the field's value, so it is checked at run time.
	}
	var first error
	// Text fields get each sample in turn: a word fits a URI scheme, a number a port or an integer, and true a boolean.
	for _, word := range []string{"x", "1", "true"} {
		err := kind.Check(t.sample(word))
		if err == nil {
			return nil
		}
		if first == nil {
			first = err
		}
	}
	return fmt.Errorf("%q cannot give a valid value; for example, %w", t.Text, first)
}

func isText(field *protogen.Field) bool {
	return field.Desc.Kind() == protoreflect.StringKind || field.Desc.Kind() == protoreflect.BytesKind
}

// sample fills in the template with word for each string or bytes field, and with a typical value for the others.
func (t Template) sample(word string) string {
	var text strings.Builder
	for _, part := range t.Parts {
		if part.Path == nil {
			text.WriteString(part.Literal)
			continue
		}
		switch field := part.Path.Leaf(); {
		case isText(field):
			text.WriteString(word)
		case field.Enum != nil:
			text.WriteString(string(field.Enum.Values[0].Desc.Name()))
		case field.Desc.Kind() == protoreflect.BoolKind:
			text.WriteString("true")
		case field.Desc.Kind() == protoreflect.FloatKind || field.Desc.Kind() == protoreflect.DoubleKind:
			text.WriteString("1.5")
		default:
			text.WriteString("1")
		}
	}
	return text.String()
}
