package validators

import (
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// The parameters of the function that checks a pair of a map or an item of a list.
const (
	keyName  = "key"
	itemName = "item"
)

// parts holds the conditions on a field's whole value, and on each key and each item of a map or list.
type parts struct{ whole, key, item condition }

// field returns the check for a field and the messages in it. If the message delegates to
// protovalidate anyway, the field joins that call, since a second call would only add work.
func (w *writer) field(field *protogen.Field, messageDelegates bool) check {
	rules, inner := w.rules.Field(field), model.ElementOf(field).Message
	if rules.Ignored || (!rules.Declared && !w.containsRules[inner]) {
		return check{}
	}
	var c check
	if w.containsRules[inner] && (rules.Items == nil || !rules.Items.Ignored) {
		c.calls = []*protogen.Message{inner}
	}
	b := &builder{writer: w}
	own, name := b.ownRules(rules), jen.Lit(string(field.Desc.Name()))
	mayBeSkipped := rules.SkipsUnset && !rules.Required
	var valid condition
	switch {
	case b.coverage == complete:
		valid = w.withNested(rules, own, c.calls)
	case b.coverage == partial: // protovalidate gets a second look at a value that the Go code rejects.
		valid = and(or(w.allParts(field, own), delegate(name)), w.withNested(rules, parts{}, c.calls))
	case b.coverage == unsupported && mayBeSkipped && !messageDelegates: // A call of its own is skipped if the field is unset.
		valid = and(w.withNested(rules, parts{}, c.calls), delegate(name))
	default: // The field joins the message's one call to protovalidate.
		valid = w.withNested(rules, parts{}, c.calls)
		c.delegated = []jen.Code{name}
	}
	if b.coverage <= partial {
		c.helpers = b.usedHelpers
		c.checksInGo = !and(own.whole, own.key, own.item).isAlways()
	}
	if rules.Required {
		valid = and(w.has(jen.Id(receiver), field, true), valid)
		c.checksInGo = true
	} else if rules.SkipsUnset {
		valid = or(w.has(jen.Id(receiver), field, false), valid)
	}
	c.lines = []condition{valid}
	return c
}

// ownRules returns the conditions for the rules on the field itself, without those inside its messages.
func (b *builder) ownRules(rules *validation.Value) parts {
	own := parts{whole: b.value(b.get(jen.Id(receiver), rules.Field), rules)}
	if rules.Keys != nil {
		own.key = orIgnoredZero(keyName, rules.Keys, b.value(jen.Id(keyName), rules.Keys))
	}
	if rules.Items != nil {
		own.item = orIgnoredZero(itemName, rules.Items, b.value(jen.Id(itemName), rules.Items))
	}
	return own
}

// value returns the condition for one value: that of a whole field, or one key or item of it.
func (b *builder) value(code jen.Code, rules *validation.Value) condition {
	// Predefined rules are not translated, because their definition can change without changing the fingerprint.
	if rules.HasUnknown || len(rules.Predefined) > 0 {
		return b.limitCoverage(unknown)
	}
	valid := b.standardRules(subject{code, rules.Field, rules})
	for _, expression := range rules.Expressions {
		valid = and(valid, b.expression(expression, b.thisOperand(code, rules)))
	}
	return valid
}

// mayBeNil reports whether the rules can be applied to a nil message, which CEL sees as null.
// Outside a oneof, a nil field is simply not set.
func mayBeNil(rules *validation.Value) bool {
	return rules.Field.Message != nil && (rules.Part != validation.WholeField || rules.Field.Oneof != nil)
}

// orIgnoredZero lets a key or an item pass when it is zero, if its rules say so.
func orIgnoredZero(name string, rules *validation.Value, valid condition) condition {
	switch value, field := jen.Id(name), rules.Field; {
	case !rules.IgnoresZero:
		return valid
	case field.Message != nil:
		return or(valid, callRules("IsEmpty", value))
	case field.Enum != nil && !startsAtZero(field.Enum):
		return or(valid, compare(jen.Int64().Call(value), "==", jen.Lit(int(field.Enum.Values[0].Desc.Number()))))
	case field.Desc.Kind() == protoreflect.BytesKind:
		return or(valid, callRules("IsZero", jen.Len(value)))
	default:
		return or(valid, callRules("IsZero", value)) // go vet would object to a comparison that valid also makes.
	}
}

// withNested combines the field's own conditions with a call that checks each message in it, so that a list
// or map needs only one loop. nested holds the type of those messages, or is empty if they need no check.
func (w *writer) withNested(rules *validation.Value, own parts, nested []*protogen.Message) condition {
	field := rules.Field
	if len(nested) == 0 {
		return w.allParts(field, own)
	}
	function, value := jen.Id(w.functionName(nested[0])), w.get(jen.Id(receiver), field)
	switch {
	case rules.Items == nil:
		return and(own.whole, conditionOf(function.Call(value)))
	case field.Desc.IsList() && !rules.Items.Declared:
		return and(own.whole, callRules("Items", value, function))
	}
	own.item = and(own.item, orIgnoredZero(itemName, rules.Items, conditionOf(function.Call(jen.Id(itemName)))))
	return w.allParts(field, own)
}

// allParts returns the condition that all parts of the field are valid.
func (w *writer) allParts(field *protogen.Field, own parts) condition {
	each := and(own.key, own.item)
	if each.isAlways() {
		return own.whole
	}
	value, item := w.get(jen.Id(receiver), field), jen.Id(itemName).Add(w.out.TypeOf(model.ElementOf(field)))
	if field.Desc.IsMap() {
		key := jen.Id(keyName).Add(w.out.TypeOf(field.Message.Fields[0]))
		return and(own.whole, callRules("Pairs", value, predicate(each, key, item)))
	}
	return and(own.whole, callRules("Items", value, predicate(each, item)))
}
