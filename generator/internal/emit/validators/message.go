package validators

import (
	"slices"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// check is the generated code for a message or a field, with what that code needs.
type check struct {
	// lines are conditions that all have to hold. Each is written on a line of its own.
	lines []condition
	// checksInGo is false if the code only calls protovalidate and the functions of other messages.
	checksInGo bool
	// calls are the messages whose functions the code calls, and helpers the declarations that it uses.
	calls   []*protogen.Message
	helpers []*helper
	// delegated has the arguments to rules.Delegate for the rules that the lines leave out.
	delegated []jen.Code
}

func (c *check) add(other check) {
	c.lines = append(c.lines, other.lines...)
	c.checksInGo = c.checksInGo || other.checksInGo
	c.calls = append(c.calls, other.calls...)
	c.helpers = append(c.helpers, other.helpers...)
	c.delegated = append(c.delegated, other.delegated...)
}

func delegateAll() check {
	return check{lines: []condition{callRules("DelegateAll", jen.Id(receiver))}}
}

func delegate(parts ...jen.Code) condition {
	return callRules("Delegate", append([]jen.Code{jen.Id(receiver)}, parts...)...)
}

// message returns the body of a message's function.
func (w *writer) message(message *protogen.Message) check {
	if w.rules.Message(message).HasUnknown || !w.canReadRuledFields(message) {
		return delegateAll()
	}
	// To protovalidate a nil item of a list is an empty message. That is rare enough to leave to it.
	body := check{lines: []condition{compare(jen.Id(receiver), "!=", jen.Nil())}}
	for _, group := range validation.Groups(message) {
		valid := w.group(group)
		body.add(check{lines: []condition{valid}, checksInGo: !valid.isAlways()})
	}
	expressions := w.messageCEL(message)
	for _, field := range message.Fields {
		body.add(w.field(field, len(body.delegated)+len(expressions.delegated) > 0))
	}
	body.add(expressions)
	// Delegating is slow, so it comes last.
	if len(body.delegated) > 0 {
		body.lines = append(body.lines, delegate(body.delegated...))
	}
	return body
}

// messageCEL returns the check for the CEL rules on a message itself. protovalidate can only
// evaluate all of them together, so they are translated only if all can be.
func (w *writer) messageCEL(message *protogen.Message) check {
	b := &builder{writer: w}
	var all check
	for _, expression := range w.rules.Message(message).Expressions {
		valid := b.expression(expression, messageOperand(jen.Id(receiver), message))
		if !valid.isAlways() {
			valid.comment = gofile.Comment("CEL: " + validation.OneLine(expression.Text))
		}
		all.add(check{lines: []condition{valid}, checksInGo: true})
	}
	if b.coverage > partial {
		return check{delegated: []jen.Code{jen.Qual(rulesPackage, "MessageRules")}}
	}
	all.helpers = b.usedHelpers
	return all
}

// canReadRuledFields reports whether generated code can read every field that a rule depends on.
func (w *writer) canReadRuledFields(message *protogen.Message) bool {
	for _, group := range validation.Groups(message) {
		if group.Required && slices.ContainsFunc(group.Fields, w.cannotRead) {
			return false
		}
	}
	return !slices.ContainsFunc(message.Fields, func(field *protogen.Field) bool {
		rules := w.rules.Field(field)
		return (rules.Declared || rules.InOneofRule || w.containsRules[model.ElementOf(field).Message]) && w.cannotRead(field)
	})
}

// group returns the condition for a set of fields of which at most one may be set.
func (w *writer) group(group validation.Group) condition {
	if group.Oneof != nil && !group.Required {
		return always // A oneof cannot hold two fields.
	}
	var isSet []condition
	var arguments []jen.Code
	for _, field := range group.Fields {
		has := w.has(jen.Id(receiver), field, true)
		isSet = append(isSet, has)
		arguments = append(arguments, has.code)
	}
	switch count := callRules("Count", arguments...).code; {
	case group.Oneof != nil:
		return or(isSet...)
	case group.Required:
		return compare(count, "==", jen.Lit(1))
	default:
		return compare(count, "<=", jen.Lit(1))
	}
}
