package validation

import (
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Written returns each rule as a schema would write it, such as "min_len: 1", for use in findings and catalogues.
func (v *Value) Written() []string {
	if v.Ignored {
		return []string{"ignore: IGNORE_ALWAYS"}
	}
	var written []string
	if v.IgnoresZero {
		written = append(written, "ignore: IGNORE_IF_ZERO_VALUE")
	}
	if v.Required {
		written = append(written, "required")
	}
	if v.typed != nil {
		for _, rule := range rulesSetIn(v.typed) {
			if rule.IsExtension() || rule.Name() != "example" {
				written = append(written, v.writeRule(rule))
			}
		}
	}
	for _, expression := range v.Expressions {
		written = append(written, writeCEL(expression.Text))
	}
	for _, part := range v.Parts()[1:] {
		for _, rule := range part.Written() {
			written = append(written, string(part.Part)+"."+rule)
		}
	}
	return written
}

// WrittenCEL returns the CEL rules on a message itself, in the form of [Value.Written].
func WrittenCEL(message *protogen.Message) []string {
	var written []string
	for _, rule := range MessageCEL(message) {
		written = append(written, writeCEL(rule.GetExpression()))
	}
	return written
}

func writeCEL(expression string) string { return "cel: " + OneLine(expression) }

func (v *Value) writeRule(rule protoreflect.FieldDescriptor) string {
	arguments := ValuesOf(v.typed, rule)
	name, text := string(rule.Name()), strings.Join(v.Literals(arguments), ", ")
	if rule.IsExtension() {
		name = "(" + string(rule.FullName()) + ")"
	}
	switch {
	case rule.IsList():
		return name + ": [" + text + "]"
	case rule.Enum() != nil && rule.Enum().Values().ByNumber(arguments[0].Enum()) != nil:
		return name + ": " + string(rule.Enum().Values().ByNumber(arguments[0].Enum()).Name())
	case text == "true" && name != "const":
		return name
	}
	return name + ": " + text
}

// Literals returns a rule's arguments as a schema would write them, but with enum values by name.
func (v *Value) Literals(arguments []protoreflect.Value) []string {
	texts := make([]string, len(arguments))
	for i, argument := range arguments {
		texts[i] = v.literal(argument)
	}
	return texts
}

func (v *Value) literal(argument protoreflect.Value) string {
	switch typed := argument.Interface().(type) {
	case string, []byte:
		return strconv.Quote(TextOf(argument))
	case protoreflect.Message:
		return OneLine(protojson.MarshalOptions{}.Format(typed.Interface()))
	case int32:
		if v.Type == "enum" {
			if named := v.Field.Enum.Desc.Values().ByNumber(protoreflect.EnumNumber(typed)); named != nil {
				return string(named.Name())
			}
		}
	}
	return fmt.Sprint(argument.Interface())
}

// OneLine replaces each run of white space with one space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
