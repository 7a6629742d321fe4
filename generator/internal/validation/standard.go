package validation

import (
	"slices"
	"strconv"
	"time"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Rule is one standard rule, such as min_len.
type Rule struct {
	// Name is the rule's name in the schema. The exception is well_known_regex, which together with
	// strict becomes header_name, header_value, loose_header_name or loose_header_value.
	Name protoreflect.Name
	// Arguments has several values for a rule that takes a list, and otherwise one.
	Arguments []protoreflect.Value
}

// Argument returns the value of a rule that does not take a list.
func (r Rule) Argument() protoreflect.Value { return r.Arguments[0] }

var headerRules = map[validate.KnownRegex]protoreflect.Name{
	validate.KnownRegex_KNOWN_REGEX_HTTP_HEADER_NAME:  "header_name",
	validate.KnownRegex_KNOWN_REGEX_HTTP_HEADER_VALUE: "header_value",
}

// readTyped sorts the rules in v.typed into standard rules, predefined rules and examples.
func (r *Reader) readTyped(v *Value) {
	v.HasUnknown = len(v.typed.GetUnknown()) > 0
	for _, field := range rulesSetIn(v.typed) {
		rule := Rule{Name: field.Name(), Arguments: ValuesOf(v.typed, field)}
		switch {
		case field.IsExtension():
			v.Predefined = append(v.Predefined, r.readPredefined(v, field))
		case rule.Name == "example":
			v.Examples = rule.Arguments
		case rule.Name == "strict": // It only changes the meaning of well_known_regex.
		case rule.Name == "well_known_regex":
			v.readHeaderRule(rule)
		default:
			v.Standard = append(v.Standard, rule)
		}
	}
}

func (v *Value) readHeaderRule(rule Rule) {
	rules := v.typed.Interface().(*validate.StringRules)
	name, ok := headerRules[rules.GetWellKnownRegex()]
	if !ok {
		v.HasUnknown = v.HasUnknown || rules.GetWellKnownRegex() != validate.KnownRegex_KNOWN_REGEX_UNSPECIFIED
		return
	}
	if rules.HasStrict() && !rules.GetStrict() {
		name = "loose_" + name
	}
	v.Standard = append(v.Standard, Rule{Name: name, Arguments: rule.Arguments})
}

// rulesSetIn returns the rules that are set in typed, in order of field number but with a lower bound first. It
// leaves out those that are switched off, as in "email: false", and the rules for the items, keys and values of a collection.
func rulesSetIn(typed protoreflect.Message) []protoreflect.FieldDescriptor {
	var set []protoreflect.FieldDescriptor
	for rule, argument := range typed.Range {
		isForPart := slices.Contains([]Part{ListItems, MapKeys, MapValues}, Part(rule.Name()))
		isOff := argument.Interface() == false && rule.Name() != "const" && rule.Name() != "strict"
		if rule.IsExtension() || (!isForPart && !isOff) {
			set = append(set, rule)
		}
	}
	rank := func(rule protoreflect.FieldDescriptor) int {
		if rule.Name() == "gt" || rule.Name() == "gte" {
			return 0
		}
		return int(rule.Number())
	}
	slices.SortFunc(set, func(a, b protoreflect.FieldDescriptor) int { return rank(a) - rank(b) })
	return set
}

// ValuesOf returns the items of a repeated field, or the one value of any other.
func ValuesOf(message protoreflect.Message, field protoreflect.FieldDescriptor) []protoreflect.Value {
	if !field.IsList() {
		return []protoreflect.Value{message.Get(field)}
	}
	list := message.Get(field).List()
	items := make([]protoreflect.Value, list.Len())
	for i := range items {
		items[i] = list.Get(i)
	}
	return items
}

// Find returns the first standard rule that has one of the names.
func (v *Value) Find(names ...protoreflect.Name) (Rule, bool) {
	for _, rule := range v.Standard {
		if slices.Contains(names, rule.Name) {
			return rule, true
		}
	}
	return Rule{}, false
}

// ExcludesRange reports whether the upper bound is below the lower one. A value then has to
// satisfy only one of the two, which excludes the range between them.
func (v *Value) ExcludesRange() bool {
	lowerRule, hasLower := v.Find("gt", "gte")
	upperRule, hasUpper := v.Find("lt", "lte")
	if !hasLower || !hasUpper {
		return false
	}
	lower, upper := lowerRule.Argument(), upperRule.Argument()
	switch v.Type {
	case "timestamp":
		return TimeOf(upper).Before(TimeOf(lower))
	case "duration":
		return DurationOf(upper) < DurationOf(lower)
	}
	switch lower.Interface().(type) {
	case int32, int64:
		return upper.Int() < lower.Int()
	case uint32, uint64:
		return upper.Uint() < lower.Uint()
	}
	return upper.Float() < lower.Float()
}

// TimeOf returns the argument of a rule that takes a Timestamp.
func TimeOf(argument protoreflect.Value) time.Time {
	return argument.Message().Interface().(*timestamppb.Timestamp).AsTime()
}

// DurationOf returns the argument of a rule that takes a Duration.
func DurationOf(argument protoreflect.Value) time.Duration {
	return argument.Message().Interface().(*durationpb.Duration).AsDuration()
}

// DurationInCEL returns the duration of a rule as protovalidate sees it. protovalidate converts
// it to a float of seconds, which rounds a duration that is both long and precise.
func DurationInCEL(d time.Duration) (time.Duration, error) {
	return time.ParseDuration(strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s")
}

// TextOf returns a string or bytes as a string.
func TextOf(value protoreflect.Value) string {
	if data, ok := value.Interface().([]byte); ok {
		return string(data)
	}
	return value.String()
}
