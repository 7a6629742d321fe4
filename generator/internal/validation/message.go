package validation

import (
	"slices"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Message holds the rules on a message itself. [Reader.Field] has those on its fields.
type Message struct {
	Expressions []*Expression
	// HasUnknown is true if the message or one of its oneofs has a rule from a later
	// version of protovalidate than the generator's.
	HasUnknown bool
}

// Message returns the rules on a message itself.
func (r *Reader) Message(message *protogen.Message) *Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known, ok := r.messages[message]; ok {
		return known
	}
	rules := messageRules(message)
	m := &Message{
		Expressions: r.cel.compileAll(messageScope(message.Desc), MessageCEL(message)),
		HasUnknown:  !hasOnly(rules, "cel", "cel_expression", "oneof"),
	}
	for _, rule := range rules.GetOneof() {
		m.HasUnknown = m.HasUnknown || !hasOnly(rule, "fields", "required")
	}
	for _, oneof := range message.Oneofs {
		m.HasUnknown = m.HasUnknown || !hasOnly(oneofRules(oneof), "required")
	}
	r.messages[message] = m
	return m
}

// MessageCEL returns the CEL rules on a message itself, without compiling them.
func MessageCEL(message *protogen.Message) []*validate.Rule {
	rules := messageRules(message)
	return celRules(rules.GetCel(), rules.GetCelExpression())
}

// celRules joins the two ways to write a CEL rule: in full, or as a bare expression.
func celRules(full []*validate.Rule, bare []string) []*validate.Rule {
	rules := slices.Clone(full)
	for _, expression := range bare {
		rules = append(rules, validate.Rule_builder{Expression: &expression}.Build())
	}
	return rules
}

// Group is a set of fields of which at most one may be set: a oneof, or a message's oneof rule.
type Group struct {
	Fields []*protogen.Field
	// Required is true if one of them has to be set.
	Required bool
	// Oneof is nil for a oneof rule.
	Oneof *protogen.Oneof
}

// Groups returns a message's oneofs, and then its oneof rules.
func Groups(message *protogen.Message) []Group {
	var groups []Group
	for _, oneof := range message.Oneofs {
		if !oneof.Desc.IsSynthetic() {
			groups = append(groups, Group{Fields: oneof.Fields, Required: oneofRules(oneof).GetRequired(), Oneof: oneof})
		}
	}
	for _, rule := range messageRules(message).GetOneof() {
		fields := slices.DeleteFunc(slices.Clone(message.Fields), func(field *protogen.Field) bool { return !namesField(rule, field) })
		groups = append(groups, Group{Fields: fields, Required: rule.GetRequired()})
	}
	return groups
}

func namesField(rule *validate.MessageOneofRule, field *protogen.Field) bool {
	return slices.Contains(rule.GetFields(), string(field.Desc.Name()))
}

// HasRules reports whether the message, or one of its oneofs or fields, has protovalidate rules.
func HasRules(message *protogen.Message) bool {
	return messageRules(message) != nil ||
		slices.ContainsFunc(message.Oneofs, func(oneof *protogen.Oneof) bool { return oneofRules(oneof) != nil }) ||
		slices.ContainsFunc(message.Fields, func(field *protogen.Field) bool { return fieldRules(field) != nil })
}

func messageRules(message *protogen.Message) *validate.MessageRules {
	rules, _ := proto.GetExtension(message.Desc.Options(), validate.E_Message).(*validate.MessageRules)
	return rules
}

func oneofRules(oneof *protogen.Oneof) *validate.OneofRules {
	rules, _ := proto.GetExtension(oneof.Desc.Options(), validate.E_Oneof).(*validate.OneofRules)
	return rules
}

func fieldRules(field *protogen.Field) *validate.FieldRules {
	rules, _ := proto.GetExtension(field.Desc.Options(), validate.E_Field).(*validate.FieldRules)
	return rules
}

// hasOnly reports whether no rule is set but those named.
func hasOnly(rules proto.Message, known ...protoreflect.Name) bool {
	for rule := range rules.ProtoReflect().Range {
		if rule.IsExtension() || !slices.Contains(known, rule.Name()) {
			return false
		}
	}
	return len(rules.ProtoReflect().GetUnknown()) == 0
}
