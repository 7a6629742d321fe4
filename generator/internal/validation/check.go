package validation

import (
	"fmt"
	"regexp"
	"slices"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// This file finds the rules that protovalidate could not compile. It does not ask
// protovalidate, which would report only the first mistake on a field, and without a fix.

// FieldFinder returns the field of a message with a name, or an error that suggests another.
type FieldFinder func(message *protogen.Message, name string) (*protogen.Field, error)

// MessageMistakes describes each rule on the message itself that does not compile, with its fix.
func (r *Reader) MessageMistakes(message *protogen.Message, findField FieldFinder) []string {
	mistakes := celMistakes(r.Message(message).Expressions, "")
	for _, rule := range messageRules(message).GetOneof() {
		names := rule.GetFields()
		if len(names) == 0 {
			mistakes = append(mistakes, "a oneof rule has no fields; name some")
		}
		for i, name := range names {
			if slices.Contains(names[:i], name) {
				mistakes = append(mistakes, fmt.Sprintf("a oneof rule has %q twice; remove one", name))
			} else if _, err := findField(message, name); err != nil {
				mistakes = append(mistakes, err.Error())
			}
		}
	}
	return mistakes
}

// FieldMistakes describes each rule on the field that does not compile, with its fix.
func (r *Reader) FieldMistakes(field *protogen.Field) []string {
	var mistakes []string
	for _, part := range r.Field(field).Parts() {
		mistakes = append(mistakes, part.mistakes()...)
	}
	return mistakes
}

func (v *Value) mistakes() []string {
	mistakes := celMistakes(v.Expressions, "")
	if v.Type != "" && v.Type != v.expectedRuleType() {
		return append(mistakes, v.typeMismatch())
	}
	for _, rule := range v.Standard {
		for _, argument := range rule.Arguments {
			if mistake := argumentMistake(rule.Name, argument); mistake != "" {
				mistakes = append(mistakes, fmt.Sprintf("%s%s.%s: %s", v.pathPrefix(), v.Type, rule.Name, mistake))
			}
		}
	}
	if _, unique := v.Find("unique"); unique && !v.Items.isScalarInCEL() {
		// protovalidate compiles this rule, and then fails on every list that is not empty.
		const fix = `write a rule such as cel_expression: "this.map(item, item.id).unique()"`
		mistakes = append(mistakes, fmt.Sprintf("repeated.unique cannot compare a %s; %s", v.Field.Desc.Message().FullName(), fix))
	}
	for _, rule := range v.Predefined {
		mistakes = append(mistakes, celMistakes(rule.Expressions, " in "+string(rule.Declaration.FullName()))...)
	}
	return mistakes
}

func celMistakes(expressions []*Expression, where string) []string {
	var mistakes []string
	for _, e := range expressions {
		if e.err != nil {
			mistakes = append(mistakes, fmt.Sprintf("%s%s; correct the expression %.80q", OneLine(e.err.Error()), where, e.Text))
		}
	}
	return mistakes
}

// pathPrefix returns what leads from the field's option to the value's rules, such as "repeated.items.".
func (v *Value) pathPrefix() string {
	switch v.Part {
	case WholeField:
		return ""
	case ListItems:
		return "repeated.items."
	}
	return "map." + string(v.Part) + "."
}

var wellKnownRuleTypes = map[protoreflect.FullName]protoreflect.Name{
	"google.protobuf.Any":       "any",
	"google.protobuf.Duration":  "duration",
	"google.protobuf.FieldMask": "field_mask",
	"google.protobuf.Timestamp": "timestamp",
}

// expectedRuleType returns the name of the standard rules that fit the value. It is empty for most messages.
func (v *Value) expectedRuleType() protoreflect.Name {
	switch field := v.unwrapped(); {
	case field.IsMap():
		return "map"
	case v.isCollection():
		return "repeated"
	case field.Message() != nil:
		return wellKnownRuleTypes[field.Message().FullName()]
	default:
		return protoreflect.Name(field.Kind().String())
	}
}

var wrapperName = regexp.MustCompile(`^google\.protobuf\.(Bool|Bytes|String|Float|Double|U?Int(32|64))Value$`)

// unwrapped returns the field inside a wrapper such as StringValue, and for any other value its own field.
func (v *Value) unwrapped() protoreflect.FieldDescriptor {
	message := v.Field.Desc.Message()
	if message != nil && !v.isCollection() && wrapperName.MatchString(string(message.FullName())) {
		return message.Fields().ByName("value")
	}
	return v.Field.Desc
}

func (v *Value) isScalarInCEL() bool {
	message := v.unwrapped().Message()
	return message == nil || message.FullName() == "google.protobuf.Value"
}

func (v *Value) typeMismatch() string {
	fix := fmt.Sprintf("write %s%s instead", v.pathPrefix(), v.expectedRuleType())
	switch v.expectedRuleType() {
	case "":
		fix = fmt.Sprintf("put rules on the fields of %s instead", v.Field.Desc.Message().FullName())
	case "repeated":
		fix += fmt.Sprintf(", or repeated.items.%s for each item", v.Type)
	case "map":
		fix += fmt.Sprintf(", or map.values.%s for each value", v.Type)
	}
	return fmt.Sprintf("%s%s rules do not fit its type; %s", v.pathPrefix(), v.Type, fix)
}

// argumentMistake says what is wrong with the argument of a standard rule, or returns "".
func argumentMistake(rule protoreflect.Name, argument protoreflect.Value) string {
	if rule == "pattern" {
		if _, err := regexp.Compile(argument.String()); err != nil {
			return OneLine(err.Error()) + "; write it in RE2 syntax"
		}
	}
	message, ok := argument.Interface().(protoreflect.Message)
	if !ok {
		return ""
	}
	switch constant := message.Interface().(type) {
	case *timestamppb.Timestamp:
		if !timestamppb.New(constant.AsTime()).IsValid() {
			return fmt.Sprintf("%d seconds is out of range; use a time in the years 1 to 9999", constant.GetSeconds())
		}
	case *durationpb.Duration:
		if _, err := DurationInCEL(constant.AsDuration()); err != nil && rule != "within" {
			return fmt.Sprintf("%d seconds is out of range; use at most 292 years", constant.GetSeconds())
		}
	}
	return ""
}
