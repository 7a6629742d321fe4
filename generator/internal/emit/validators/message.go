package validators

import (
	"slices"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// message returns the condition that proves a message valid.
func (w *writer) message(message *protogen.Message) condition {
	if !w.canProve(message) {
		return call("AskAll", jen.Id(receiver))
	}
	rules := model.MessageRules(message)
	// To protovalidate a nil item of a list is an empty message. That is rare enough to leave to it.
	terms := []condition{compare(jen.Id(receiver), "!=", jen.Nil())}
	var asked []jen.Code
	if len(rules.GetCel())+len(rules.GetCelExpression()) > 0 {
		asked = append(asked, jen.Qual(rulesPackage, "MessageRules"))
	}
	for _, oneof := range rules.GetOneof() {
		terms = append(terms, w.exclusive(message, oneof))
	}
	for _, oneof := range message.Oneofs {
		if model.OneofRules(oneof).GetRequired() {
			terms = append(terms, or(w.eachIsSet(oneof.Fields)...))
		}
	}
	for _, field := range message.Fields {
		valid, ask := w.field(field, isInOneofRule(field, rules), len(asked) > 0)
		terms = append(terms, valid)
		if ask {
			asked = append(asked, number(field))
		}
	}
	// Asking comes last, so that a broken standard rule spares it.
	if len(asked) > 0 {
		terms = append(terms, askAbout(asked...))
	}
	return lines(terms...)
}

// canProve is false for a message that is better left to protovalidate whole: one with
// a field that cannot be read, or with rules of a later version whose reach is not known.
func (w *writer) canProve(message *protogen.Message) bool {
	rules := model.MessageRules(message)
	if !hasOnly(rules.ProtoReflect(), "cel", "cel_expression", "oneof") ||
		slices.ContainsFunc(rules.GetOneof(), func(rule *validate.MessageOneofRule) bool {
			return !hasOnly(rule.ProtoReflect(), "fields", "required")
		}) {
		return false
	}
	return !slices.ContainsFunc(message.Fields, func(field *protogen.Field) bool {
		var oneof *validate.OneofRules
		if field.Oneof != nil {
			oneof = model.OneofRules(field.Oneof)
		}
		isRead := oneof != nil || model.FieldRules(field) != nil || w.ruled[model.ElementOf(field).Message] || isInOneofRule(field, rules)
		return isRead && (!w.canRead(field) || !hasOnly(oneof.ProtoReflect(), "required"))
	})
}

// hasOnly reports whether no rule is set but those named.
func hasOnly(rules protoreflect.Message, names ...protoreflect.Name) bool {
	only := len(rules.GetUnknown()) == 0
	rules.Range(func(rule protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		only = only && !rule.IsExtension() && slices.Contains(names, rule.Name())
		return only
	})
	return only
}

func askAbout(parts ...jen.Code) condition {
	return call("Ask", append([]jen.Code{jen.Id(receiver)}, parts...)...)
}

// exclusive is the condition for a rule that allows one of several fields.
func (w *writer) exclusive(message *protogen.Message, rule *validate.MessageOneofRule) condition {
	var members []jen.Code
	for _, name := range rule.GetFields() {
		field := message.Fields[message.Desc.Fields().ByName(protoreflect.Name(name)).Index()]
		members = append(members, w.has(field, true).code)
	}
	operator := "<="
	if rule.GetRequired() {
		operator = "=="
	}
	return compare(call("Count", members...).code, operator, jen.Lit(1))
}

func (w *writer) eachIsSet(fields []*protogen.Field) []condition {
	conditions := make([]condition, len(fields))
	for i, field := range fields {
		conditions[i] = w.has(field, true)
	}
	return conditions
}

func isInOneofRule(field *protogen.Field, rules *validate.MessageRules) bool {
	return slices.ContainsFunc(rules.GetOneof(), func(rule *validate.MessageOneofRule) bool {
		return slices.Contains(rule.GetFields(), string(field.Desc.Name()))
	})
}
