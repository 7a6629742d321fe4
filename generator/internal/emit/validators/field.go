package validators

import (
	"fmt"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// coverage is how much of a field's rules generated code checks. Of two, the greater applies.
type coverage int

const (
	// complete conditions fail only for a violation.
	complete coverage = iota
	// partial conditions also fail for some unusual valid values.
	partial
	// needsCEL says that only protovalidate can check a value that is present.
	needsCEL
	// unknown rules may refuse even an absent value.
	unknown
)

// proof builds the conditions for the rules of one field, and records how far they go.
type proof struct {
	*writer
	coverage coverage
}

// fallsShort records a limit of the proof. It returns the trivial condition, to stand in for the missing one.
func (p *proof) fallsShort(limit coverage) condition {
	p.coverage = max(p.coverage, limit)
	return condition{}
}

// share names a declaration that the file makes once, however many rules need it.
func (p *proof) share(kind, content string, declare func(name string) jen.Code) *jen.Statement {
	key := kind + " " + content
	if p.shared[key] == "" && p.coverage < needsCEL { // Otherwise no condition of this proof is emitted.
		p.shared[key] = fmt.Sprintf("%svalid%s%d", p.out.Prefix(), kind, len(p.shared)+1)
		p.out.Line().Add(declare(p.shared[key]))
	}
	return jen.Id(p.shared[key])
}

// field returns the condition for a field and the messages in it. If ask is true,
// the field's own rules are missing from the condition, and protovalidate has to be asked.
// If the message is asking anyway, that is cheaper than a question of the field's own.
func (w *writer) field(field *protogen.Field, inOneofRule, asking bool) (valid condition, ask bool) {
	rules := model.FieldRules(field)
	if rules.GetIgnore() == validate.Ignore_IGNORE_ALWAYS || rules == nil && !w.ruled[model.ElementOf(field).Message] {
		return condition{}, false
	}
	optional := field.Desc.HasPresence() || rules.GetIgnore() == validate.Ignore_IGNORE_IF_ZERO_VALUE ||
		rules != nil && inOneofRule && !rules.HasIgnore()

	p := &proof{writer: w}
	own := p.own(field, rules)
	ask = p.coverage == unknown || p.coverage == needsCEL && (asking || !optional || rules.GetRequired())
	switch {
	case ask:
		valid = w.contents(field, rules, parts{})
	case p.coverage == needsCEL:
		valid = and(w.contents(field, rules, parts{}), askAbout(number(field)))
	case p.coverage == partial:
		valid = and(or(w.allParts(field, own), askAbout(number(field))), w.contents(field, rules, parts{}))
	case p.coverage == complete:
		valid = w.contents(field, rules, own)
	}
	switch {
	case rules.GetRequired():
		return and(w.has(field, true), valid), ask
	case optional && !valid.isTrivial():
		return or(w.has(field, false), valid), ask
	}
	return valid, ask
}

// parts are the conditions on a field's whole value, and on each key and each element of a map or list.
type parts struct{ whole, key, element condition }

// The parameters of the function that checks a pair or an item.
const (
	keyName     = "k"
	elementName = "v"
)

// own returns the conditions for the rules that stand on the field itself.
func (p *proof) own(field *protogen.Field, rules *validate.FieldRules) parts {
	own := parts{whole: p.value(p.get(field), field, rules, false)}
	if field.Desc.IsMap() {
		own.key = p.element(keyName, field.Message.Fields[0], rules.GetMap().GetKeys())
	}
	if field.Desc.Cardinality() == protoreflect.Repeated {
		own.element = p.element(elementName, model.ElementOf(field), elementRules(rules))
	}
	return own
}

func elementRules(rules *validate.FieldRules) *validate.FieldRules {
	if rules.HasMap() {
		return rules.GetMap().GetValues()
	}
	return rules.GetRepeated().GetItems()
}

func (p *proof) element(name string, field *protogen.Field, rules *validate.FieldRules) condition {
	if rules.GetIgnore() == validate.Ignore_IGNORE_ALWAYS {
		return condition{}
	}
	return unlessIgnored(name, field, rules, p.value(jen.Id(name), field, rules, true))
}

// unlessIgnored lets a key or an element pass when it is zero, if its rules say so.
func unlessIgnored(name string, field *protogen.Field, rules *validate.FieldRules, valid condition) condition {
	switch value := jen.Id(name); {
	case rules.GetIgnore() != validate.Ignore_IGNORE_IF_ZERO_VALUE:
		return valid
	case field.Message != nil:
		return or(valid, call("IsEmpty", value))
	case field.Enum != nil && !startsAtZero(field.Enum):
		return or(valid, compare(jen.Int64().Call(value), "==", jen.Lit(int(field.Enum.Values[0].Desc.Number()))))
	case field.Desc.Kind() == protoreflect.BytesKind:
		return or(valid, call("IsZero", jen.Len(value)))
	default:
		return or(valid, call("IsZero", value)) // go vet would object to a comparison that valid also makes.
	}
}

// contents joins the conditions in own with those for the messages in the field, so that one loop serves both.
func (w *writer) contents(field *protogen.Field, rules *validate.FieldRules, own parts) condition {
	inner, each := model.ElementOf(field), elementRules(rules)
	switch {
	case !w.ruled[inner.Message] || each.GetIgnore() == validate.Ignore_IGNORE_ALWAYS:
	case field.Desc.Cardinality() != protoreflect.Repeated:
		own.whole = and(own.whole, condition{code: w.function(inner.Message).Call(w.get(field))})
	case field.Desc.IsList() && each == nil:
		return and(own.whole, call("Items", w.get(field), w.function(inner.Message)))
	default:
		nested := condition{code: w.function(inner.Message).Call(jen.Id(elementName))}
		own.element = and(own.element, unlessIgnored(elementName, inner, each, nested))
	}
	return w.allParts(field, own)
}

// allParts is the condition that all parts hold.
func (w *writer) allParts(field *protogen.Field, own parts) condition {
	each := and(own.key, own.element)
	if each.isTrivial() {
		return own.whole
	}
	loop, parameters := "Items", []jen.Code{jen.Id(elementName).Add(w.out.TypeOf(model.ElementOf(field)))}
	if field.Desc.IsMap() {
		loop, parameters = "Pairs", []jen.Code{jen.Id(keyName).Add(w.out.TypeOf(field.Message.Fields[0])), parameters[0]}
	}
	check := jen.Func().Params(parameters...).Bool().Values(jen.Return(each.code)) // Unlike a Block, this stays on one line.
	return and(own.whole, call(loop, w.get(field), check))
}
