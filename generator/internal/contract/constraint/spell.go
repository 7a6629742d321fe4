package constraint

import (
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// spell returns a rule as a schema would write it, with enum values by name.
func (v *Value) spell(rule protoreflect.FieldDescriptor, values []protoreflect.Value) string {
	name, argument := string(rule.Name()), strings.Join(v.literals(values), ", ")
	if rule.IsExtension() {
		name = "(" + string(rule.FullName()) + ")"
	}
	switch {
	case rule.IsList():
		return name + ": [" + argument + "]"
	case rule.Enum() != nil && rule.Enum().Values().ByNumber(values[0].Enum()) != nil:
		return name + ": " + string(rule.Enum().Values().ByNumber(values[0].Enum()).Name())
	case argument == "true" && name != "const":
		return name
	}
	return name + ": " + argument
}

func (v *Value) literals(values []protoreflect.Value) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = v.literal(value)
	}
	return texts
}

func (v *Value) literal(value protoreflect.Value) string {
	switch typed := value.Interface().(type) {
	case string, []byte:
		return strconv.Quote(textOf(value))
	case protoreflect.Message:
		return OneLine(protojson.MarshalOptions{}.Format(typed.Interface()))
	case int32:
		if v.Type == Enum {
			if named := v.Field.Enum.Desc.Values().ByNumber(protoreflect.EnumNumber(typed)); named != nil {
				return string(named.Name())
			}
		}
	}
	return fmt.Sprint(value.Interface())
}

// OneLine replaces each run of white space with one space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
