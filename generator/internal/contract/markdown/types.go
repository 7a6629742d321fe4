package markdown

import (
	"fmt"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// types describes the messages and enums that payloads use and that no event has shown.
func (c *catalogue) types(payloads []*protogen.Message) {
	started := false
	// start writes the heading of a type, and reports whether its table has to follow.
	start := func(d protoreflect.Descriptor, comments protogen.CommentSet) bool {
		if c.shown[d.FullName()] || constraint.IsWellKnown(d) {
			return false
		}
		c.shown[d.FullName()] = true
		if !started {
			c.block("## Types")
			started = true
		}
		c.heading(3, string(d.FullName()), escape(string(d.FullName())))
		c.prose(model.Prose(comments))
		return true
	}
	for _, message := range model.Reachable(payloads...) {
		if start(message.Desc, message.Comments) {
			c.fields(message)
		}
		for _, field := range message.Fields {
			if enum := c.rules.Field(field).Element().Field.Enum; enum != nil && start(enum.Desc, enum.Comments) {
				c.values(enum)
			}
		}
	}
}

func (c *catalogue) fields(message *protogen.Message) {
	c.shown[message.Desc.FullName()] = true
	var rows [][]string
	for _, field := range message.Fields {
		v := c.rules.Field(field)
		name, kind := code(field.Desc.JSONName()), typeOf(v)
		if string(field.Desc.Name()) != field.Desc.JSONName() {
			name += " (" + code(string(field.Desc.Name())) + ")"
		}
		if field.Desc.HasPresence() && field.Message == nil && field.Desc.Cardinality() == protoreflect.Optional {
			kind = "optional " + kind
		}
		var byDefault string
		if field.Desc.HasDefault() {
			byDefault = "Default: " + code(constraint.Default(field))
		}
		rows = append(rows, []string{
			name, fmt.Sprint(field.Desc.Number()), kind, yesOrNo[!c.rules.MayBeAbsent(field)], codeList(v.Written),
			sentences(deprecation(field.Desc), escape(model.Prose(field.Comments)), byDefault),
		})
	}
	if rows == nil {
		c.block("It has no fields.")
	} else {
		c.table([]string{"Field", "Number", "Type", "Required", "Rules", "Description"}, rows)
	}
	for _, group := range validation.Groups(message) {
		var names []string
		for _, field := range group.Fields {
			names = append(names, field.Desc.JSONName())
		}
		if group.Required {
			c.block("Exactly one of %s is set.", codeList(names))
		} else {
			c.block("At most one of %s is set.", codeList(names))
		}
	}
	for _, rule := range validation.MessageCEL(message) {
		c.block("%s", sentences("Rule:", code(validation.OneLine(rule.GetExpression())), escape(rule.GetMessage())))
	}
}

func (c *catalogue) values(enum *protogen.Enum) {
	var rows [][]string
	for _, value := range enum.Values {
		rows = append(rows, []string{
			code(string(value.Desc.Name())), fmt.Sprint(value.Desc.Number()),
			sentences(deprecation(value.Desc), escape(model.Prose(value.Comments))),
		})
	}
	c.table([]string{"Value", "Number", "Description"}, rows)
}

func typeOf(v *constraint.Value) string {
	switch v.Type {
	case constraint.List:
		return "list of " + typeOf(v.Items)
	case constraint.Map:
		return "map from " + typeOf(v.Keys) + " to " + typeOf(v.Items)
	case constraint.Message:
		return link(escape(string(v.Field.Message.Desc.Name())), v.Field.Message.Desc)
	case constraint.Enum:
		return link(escape(string(v.Field.Enum.Desc.Name())), v.Field.Enum.Desc)
	}
	if v.Field.Message != nil {
		form, ok := jsonForms[v.Type]
		if !ok { // It is a wrapper.
			form = "a plain " + v.Field.Message.Fields[0].Desc.Kind().String()
		}
		return fmt.Sprintf("%s (%s)", v.Field.Message.Desc.Name(), form)
	}
	return constraint.TypeName(v.Field)
}

// jsonForms say how the well-known types, other than wrappers, are written in JSON.
var jsonForms = map[constraint.Type]string{
	constraint.Timestamp: "an RFC 3339 string",
	constraint.Duration:  "seconds, as in `\"1.5s\"`",
	constraint.Any:       "an object with `@type`",
	constraint.FieldMask: "a string of paths and commas",
	constraint.Struct:    "any JSON object",
	constraint.ListValue: "any JSON array",
	constraint.JSONValue: "any JSON value",
}

func link(label string, to protoreflect.Descriptor) string {
	return fmt.Sprintf("[%s](#%s)", label, to.FullName())
}

func deprecation(d protoreflect.Descriptor) string {
	if model.IsDeprecated(d) {
		return "**Deprecated.**"
	}
	return ""
}
