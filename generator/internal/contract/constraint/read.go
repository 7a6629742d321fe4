package constraint

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// everything is wider than any domain.
var everything = around(new(big.Int).Lsh(big.NewInt(1), 128))

func (x *Index) read(t Type, field *protogen.Field, rules *validate.FieldRules, at probe) *Value {
	v := &Value{
		Type: t, Field: field, probe: at,
		Numbers: t.Domain(), NaN: t == Float || t == Double,
		Length: AnySize, utf8Length: AnySize, fromNow: everything,
	}
	if rules == nil {
		return v
	}
	switch rules.GetIgnore() {
	case validate.Ignore_IGNORE_ALWAYS:
		v.Ignored, v.Written = true, []string{"ignore: IGNORE_ALWAYS"}
		return v
	case validate.Ignore_IGNORE_IF_ZERO_VALUE:
		// With presence, a zero that is set is checked like any value.
		v.ZeroIgnored, v.Written = at.part != "" || !field.Desc.HasPresence(), []string{"ignore: IGNORE_IF_ZERO_VALUE"}
	}
	if rules.GetRequired() {
		v.Written = append(v.Written, "required")
	}
	if _, typed := model.TypedRules(rules); typed != nil {
		v.readTyped(x.withPredefined(typed))
	}
	custom := expressions(rules.GetCel(), rules.GetCelExpression())
	v.Written = append(v.Written, spellExpressions(custom)...)
	for _, rule := range custom {
		v.conditions = append(v.conditions, Conditions(rule.GetExpression())...)
	}
	return v
}

// withPredefined turns the predefined rules among the unknown fields into extensions.
func (x *Index) withPredefined(rules protoreflect.Message) protoreflect.Message {
	if len(rules.GetUnknown()) == 0 {
		return rules
	}
	resolved := proto.Clone(rules.Interface())
	resolved.ProtoReflect().SetUnknown(nil)
	if (proto.UnmarshalOptions{Merge: true, Resolver: x.extensions()}).Unmarshal(rules.GetUnknown(), resolved) != nil {
		return rules
	}
	return resolved.ProtoReflect()
}

func (v *Value) readTyped(rules protoreflect.Message) {
	var lower, upper Set
	for _, rule := range inReadingOrder(rules) {
		values := valuesOf(rule, rules.Get(rule))
		first := values[0]
		switch name := rule.Name(); {
		case rule.IsExtension():
			v.readPredefined(rule, values)
		case name == itemsPart, name == keysPart, name == valuesPart:
			continue
		case name == "example":
			v.readExamples(values)
			continue
		case name == "gt", name == "gte":
			lower = span(Ordinal(first), everything[0].High)
			v.restrictToBound(name == "gt", first)
		case name == "lt", name == "lte":
			upper = span(everything[0].Low, Ordinal(first))
			v.restrictToBound(name == "lt", first)
		case name == "const" && v.Type != FieldMask, name == "in", name == "not_in":
			v.readList(name != "not_in", values)
		case name == "strict":
		case name == "well_known_regex":
			strict := rules.Interface().(*validate.StringRules)
			v.Format = headerFormat(strict.GetWellKnownRegex(), !strict.HasStrict() || strict.GetStrict())
		case rule.Kind() == protoreflect.BoolKind && !first.Bool():
			continue
		default:
			v.readRule(name, first)
		}
		v.Written = append(v.Written, v.spell(rule, values))
	}
	if inside := lower.And(upper); lower != nil && upper != nil && inside == nil {
		v.Numbers = v.Numbers.And(slices.Concat(upper, lower)) // Crossed bounds exclude what lies between.
	} else {
		for _, bound := range []Set{lower, upper} {
			if bound != nil {
				v.Numbers = v.Numbers.And(bound)
			}
		}
	}
	v.deriveLengths()
}

// inReadingOrder returns the rules that are set, by number, but with a lower bound first.
func inReadingOrder(rules protoreflect.Message) []protoreflect.FieldDescriptor {
	var set []protoreflect.FieldDescriptor
	for rule := range rules.Range {
		set = append(set, rule)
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

func valuesOf(rule protoreflect.FieldDescriptor, value protoreflect.Value) []protoreflect.Value {
	if !rule.IsList() {
		return []protoreflect.Value{value}
	}
	values := make([]protoreflect.Value, value.List().Len())
	for i := range values {
		values[i] = value.List().Get(i)
	}
	return values
}

func (v *Value) restrictToBound(exclusive bool, bound protoreflect.Value) {
	v.NaN = false
	if exclusive {
		v.Numbers = v.Numbers.Without(points(Ordinal(bound)))
	}
}

// readPredefined goes by the rule's expression and argument, so its name and number do not matter.
func (v *Value) readPredefined(rule protoreflect.FieldDescriptor, values []protoreflect.Value) {
	argument := strings.Join(slices.Sorted(slices.Values(v.literals(values))), ", ")
	for _, definition := range model.PredefinedRules(rule) {
		for _, condition := range Conditions(definition.GetExpression()) {
			v.conditions = append(v.conditions, condition+" where rule is "+argument)
		}
	}
}

func (v *Value) readExamples(values []protoreflect.Value) {
	for _, value := range values {
		if v.Type.Domain() != nil {
			v.Examples = append(v.Examples, v.At(Ordinal(value)))
		} else if v.Type != FieldMask {
			v.Examples = append(v.Examples, value)
		}
	}
}

func (v *Value) readList(allowed bool, values []protoreflect.Value) {
	var texts []string
	var ordinals []*big.Int
	for _, value := range values {
		if v.Type.Domain() != nil {
			ordinals = append(ordinals, Ordinal(value))
		} else if text := textOf(value); !allowed || v.In == nil || slices.Contains(v.In, text) {
			texts = append(texts, text)
		}
	}
	switch {
	case ordinals != nil && allowed:
		v.Numbers, v.NaN = v.Numbers.And(points(ordinals...)), false
	case ordinals != nil:
		v.Numbers = v.Numbers.Without(points(ordinals...))
	case allowed:
		v.In = append([]string{}, texts...)
	default:
		v.NotIn = texts
	}
}

func (v *Value) readRule(name protoreflect.Name, value protoreflect.Value) {
	switch name {
	case "len", "min_len", "max_len", "min_items", "max_items", "min_pairs", "max_pairs":
		v.Length = v.Length.And(sizes(name, value))
	case "len_bytes", "min_bytes", "max_bytes":
		v.utf8Length = v.utf8Length.And(sizes(name, value))
	case "pattern":
		v.Pattern = value.String()
	case "prefix":
		v.Prefix = textOf(value)
	case "suffix":
		v.Suffix = textOf(value)
	case "contains":
		v.Contains = textOf(value)
	case "not_contains":
		v.NotContains = textOf(value)
	case "unique":
		v.Unique = true
	case "finite":
		v.Numbers, v.NaN = v.Numbers.And(around(plus(v.Type.Domain()[0].High, -1))), false
	case "defined_only":
		var defined []*big.Int
		for _, value := range v.Field.Enum.Values {
			defined = append(defined, big.NewInt(int64(value.Desc.Number())))
		}
		v.Numbers = v.Numbers.And(points(defined...))
	case "lt_now":
		v.fromNow = v.fromNow.And(span(everything[0].Low, new(big.Int)))
	case "gt_now":
		v.fromNow = v.fromNow.And(span(new(big.Int), everything[0].High))
	case "within":
		v.fromNow = v.fromNow.And(around(Ordinal(value)))
	default:
		if lengths, ok := byteFormats[name]; ok && v.Type == Bytes {
			v.Length = v.Length.And(lengths)
		} else if v.Format = formats[name]; v.Format == nil {
			v.conditions = append(v.conditions, string(name)+": "+v.literal(value))
		}
	}
}

func sizes(rule protoreflect.Name, value protoreflect.Value) Set {
	switch n := int64(min(value.Uint(), math.MaxInt64)); rule[:3] {
	case "min":
		return Between(n, math.MaxInt64)
	case "max":
		return Between(0, n)
	default:
		return Between(n, n)
	}
}

// deriveLengths narrows the lengths of a string to what its other rules leave possible.
func (v *Value) deriveLengths() {
	if v.Type != String {
		return
	}
	fewest, most := v.utf8Length.Bounds()
	v.Length = v.Length.And(Between(fewest/utf8.UTFMax+min(fewest%utf8.UTFMax, 1), most))
	fewest, most = v.Length.Bounds()
	if most > math.MaxInt64/utf8.UTFMax {
		most = math.MaxInt64
	} else {
		most *= utf8.UTFMax
	}
	v.utf8Length = v.utf8Length.And(Between(fewest, most))
}

func textOf(value protoreflect.Value) string {
	if data, ok := value.Interface().([]byte); ok {
		return string(data)
	}
	return value.String()
}
