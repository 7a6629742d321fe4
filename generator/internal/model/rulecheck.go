package model

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// ruleChecker finds the rules that protovalidate could not compile. It does not leave that to protovalidate,
// which stops at the first fault of a field, and for each CEL rule takes time in proportion to the whole file.
type ruleChecker struct {
	cel        *celCompiler
	predefined *predefinedRules
	problems   Problems
	// packages has the checked messages, each with the Go packages of its predefined rules.
	packages map[*protogen.Message][]protogen.GoImportPath
}

// checkRules makes a bad rule fail now and not with the first event. It fills in the schema's uses and each file's RulePackages.
func checkRules(schema *Schema) Problems {
	c := &ruleChecker{
		cel:        newCELCompiler(),
		predefined: &predefinedRules{plugin: schema.Plugin},
		packages:   map[*protogen.Message][]protogen.GoImportPath{},
	}
	schema.uses = c.cel.uses
	for _, file := range schema.Files {
		for _, message := range Reachable(file.Payloads()...) {
			if _, checked := c.packages[message]; !checked {
				c.packages[message] = nil
				c.checkMessage(message)
			}
			file.RulePackages = append(file.RulePackages, c.packages[message]...)
		}
		slices.Sort(file.RulePackages)
		file.RulePackages = slices.Compact(file.RulePackages)
	}
	return c.problems
}

func (c *ruleChecker) checkMessage(message *protogen.Message) {
	rules := MessageRules(message)
	faults := c.cel.compile(celScope{message: message.Desc}, rules.GetCelExpression(), rules.GetCel())
	for _, oneof := range rules.GetOneof() {
		faults = append(faults, oneofFaults(message, oneof.GetFields())...)
	}
	for _, fault := range faults {
		at := declarationOf(message.Desc).child(messageOptionsNumber, int32(validate.E_Message.TypeDescriptor().Number()))
		c.problems.add(at.position(), "a rule of message %s does not compile: %s", message.Desc.Name(), fault)
	}
	for _, field := range message.Fields {
		for _, fault := range c.valueFaults(message, ruledValue{field: field.Desc}, FieldRules(field)) {
			at := declarationOf(field.Desc).child(fieldOptionsNumber)
			c.problems.add(at.position(), "a rule of field %s does not compile: %s", field.Desc.Name(), fault)
		}
	}
}

func oneofFaults(message *protogen.Message, names []string) []string {
	if len(names) == 0 {
		return []string{"a oneof rule has no fields; name some"}
	}
	var faults []string
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			faults = append(faults, fmt.Sprintf("a oneof rule has %q twice; remove one", name))
		} else if _, err := findField(message, name); err != nil {
			faults = append(faults, err.Error())
		}
	}
	return faults
}

// ruledValue is what a set of field rules applies to: a whole field, or each item, key or value of one.
type ruledValue struct {
	field     protoreflect.FieldDescriptor
	isElement bool
	// path leads from the field's option to the rules, as in "repeated.items.".
	path string
}

func (c *ruleChecker) valueFaults(owner *protogen.Message, v ruledValue, rules *validate.FieldRules) []string {
	if rules == nil || rules.GetIgnore() == validate.Ignore_IGNORE_ALWAYS {
		return nil
	}
	faults := c.cel.compile(celScope{value: v}, rules.GetCelExpression(), rules.GetCel())
	name, typed := TypedRules(rules)
	if typed == nil {
		return faults
	}
	if name != v.rulesName() {
		return append(faults, v.mismatch(name))
	}
	faults = append(faults, constantFaults(v.path+string(name), typed)...)
	if rules.GetRepeated().GetUnique() && !v.hasScalarItems() {
		faults = append(faults, fmt.Sprintf(`repeated.unique cannot compare a %s; write a rule such as cel_expression: "this.map(item, item.id).unique()"`, v.field.Message().FullName()))
	}
	for _, rule := range c.predefined.setIn(typed) {
		faults = append(faults, c.cel.compile(celScope{value: v.unwrapped(), predefined: rule, rules: typed}, nil, PredefinedRules(rule))...)
		if importPath := c.predefined.packageOf(rule); importPath != "" {
			c.packages[owner] = append(c.packages[owner], importPath)
		}
	}
	each := func(field protoreflect.FieldDescriptor, path string, rules *validate.FieldRules) []string {
		return c.valueFaults(owner, ruledValue{field, true, path}, rules)
	}
	return slices.Concat(faults,
		each(v.field, "repeated.items.", rules.GetRepeated().GetItems()),
		each(v.field.MapKey(), "map.keys.", rules.GetMap().GetKeys()),
		each(v.field.MapValue(), "map.values.", rules.GetMap().GetValues()))
}

var wellKnownRules = map[protoreflect.FullName]protoreflect.Name{
	"google.protobuf.Any":       "any",
	"google.protobuf.Duration":  "duration",
	"google.protobuf.FieldMask": "field_mask",
	"google.protobuf.Timestamp": "timestamp",
}

var wrapperName = regexp.MustCompile(`^google\.protobuf\.(Bool|Bytes|String|Float|Double|U?Int(32|64))Value$`)

// rulesName returns the name of the typed rules that fit the value. It is empty for most messages.
func (v ruledValue) rulesName() protoreflect.Name {
	switch field := v.unwrapped().field; {
	case field.IsMap():
		return "map"
	case field.IsList() && !v.isElement:
		return "repeated"
	case field.Message() != nil:
		return wellKnownRules[field.Message().FullName()]
	default:
		return protoreflect.Name(field.Kind().String())
	}
}

// unwrapped returns the value inside a wrapper such as StringValue, and any other as it is.
func (v ruledValue) unwrapped() ruledValue {
	message := v.field.Message()
	if message != nil && (v.isElement || !v.field.IsList()) && wrapperName.MatchString(string(message.FullName())) {
		v.field = message.Fields().ByName("value")
	}
	return v
}

// hasScalarItems reports whether CEL can see scalars in a list. protovalidate compiles
// unique for any other too, and then fails on every list that is not empty.
func (v ruledValue) hasScalarItems() bool {
	item := ruledValue{field: v.field, isElement: true}.unwrapped().field.Message()
	return item == nil || item.FullName() == "google.protobuf.Value"
}

func (v ruledValue) mismatch(given protoreflect.Name) string {
	mend := fmt.Sprintf("write %s%s instead", v.path, v.rulesName())
	switch v.rulesName() {
	case "":
		mend = fmt.Sprintf("put rules on the fields of %s instead", v.field.Message().FullName())
	case "repeated":
		mend += fmt.Sprintf(", or repeated.items.%s for each item", given)
	case "map":
		mend += fmt.Sprintf(", or map.values.%s for each value", given)
	}
	return fmt.Sprintf("%s%s rules do not fit its type; %s", v.path, given, mend)
}

// constantFaults checks the standard rules whose value can be malformed.
func constantFaults(path string, typed protoreflect.Message) []string {
	var faults []string
	typed.Range(func(rule protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		check := func(value protoreflect.Value) {
			if fault := constantFault(rule, value); fault != "" {
				faults = append(faults, fmt.Sprintf("%s.%s: %s", path, rule.Name(), fault))
			}
		}
		switch {
		case rule.IsExtension() || rule.Name() == "example":
		case rule.IsList():
			for i := range value.List().Len() {
				check(value.List().Get(i))
			}
		default:
			check(value)
		}
		return true
	})
	slices.Sort(faults) // Range has no fixed order.
	return faults
}

func constantFault(rule protoreflect.FieldDescriptor, value protoreflect.Value) string {
	if rule.Name() == "pattern" {
		if _, err := regexp.Compile(value.String()); err != nil {
			return oneLine(err.Error()) + "; write it in RE2 syntax"
		}
	}
	if rule.Message() == nil {
		return ""
	}
	switch constant := value.Message().Interface().(type) {
	case *timestamppb.Timestamp:
		if !timestamppb.New(constant.AsTime()).IsValid() {
			return fmt.Sprintf("%d seconds is out of range; use a time in the years 1 to 9999", constant.GetSeconds())
		}
	case *durationpb.Duration:
		if _, err := DurationInCEL(constant.AsDuration()); err != nil && rule.Name() != "within" {
			return fmt.Sprintf("%d seconds is out of range; use at most 292 years", constant.GetSeconds())
		}
	}
	return ""
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
