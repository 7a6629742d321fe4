package constraint

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// allNumbers is wider than the domain of any type.
var allNumbers = aroundZero(new(big.Int).Lsh(big.NewInt(1), 128))

// newValue starts from every value of the type, and narrows that by each rule.
func (x *Index) newValue(t Type, rules *validation.Value) *Value {
	v := &Value{
		Type: t, Field: rules.Field, rules: rules, index: x,
		Numbers: t.Domain(), NaN: t == Float || t == Double,
		Length: AnyLength, utf8Length: AnyLength, fromNow: allNumbers,
		Ignored: rules.Ignored, Written: rules.Written(),
	}
	v.ZeroIgnored = rules.IgnoresZero && (rules.Part != validation.WholeField || !v.Field.Desc.HasPresence())
	v.readBounds()
	for _, rule := range rules.Standard {
		v.readRule(rule)
	}
	v.deriveLengths()
	v.readExamples(rules.Examples)
	for _, rule := range rules.Predefined {
		v.readPredefined(rule)
	}
	for _, expression := range rules.Expressions {
		v.conditions = append(v.conditions, Conditions(expression.Text)...)
	}
	return v
}

func (v *Value) readBounds() {
	lower, hasLower := v.rules.Find("gt", "gte")
	upper, hasUpper := v.rules.Find("lt", "lte")
	if !hasLower && !hasUpper {
		return
	}
	above, below := allNumbers, allNumbers
	if hasLower {
		above = span(nearestAllowed(lower), allNumbers[0].High)
	}
	if hasUpper {
		below = span(allNumbers[0].Low, nearestAllowed(upper))
	}
	allowed := above.Intersect(below)
	if v.rules.ExcludesRange() {
		allowed = slices.Concat(below, above)
	}
	v.Numbers, v.NaN = v.Numbers.Intersect(allowed), false
}

// nearestAllowed returns the ordinal of the allowed value that is closest to a bound.
func nearestAllowed(bound validation.Rule) *big.Int {
	n := Ordinal(bound.Argument())
	switch bound.Name {
	case "gt":
		return plus(n, 1)
	case "lt":
		return plus(n, -1)
	}
	return n
}

// readPredefined records a predefined rule as its expression and argument, so that renaming or renumbering it is no change.
func (v *Value) readPredefined(rule validation.Predefined) {
	argument := strings.Join(slices.Sorted(slices.Values(v.rules.Literals(rule.Arguments))), ", ")
	for _, expression := range rule.Expressions {
		for _, condition := range Conditions(expression.Text) {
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

// readList applies the rule in, or if allowed is false the rule not_in.
func (v *Value) readList(allowed bool, values []protoreflect.Value) {
	var texts []string
	var ordinals []*big.Int
	for _, value := range values {
		if v.Type.Domain() != nil {
			ordinals = append(ordinals, Ordinal(value))
		} else if text := validation.TextOf(value); !allowed || v.In == nil || slices.Contains(v.In, text) {
			texts = append(texts, text)
		}
	}
	switch {
	case ordinals != nil && allowed:
		v.Numbers, v.NaN = v.Numbers.Intersect(setOf(ordinals...)), false
	case ordinals != nil:
		v.Numbers = v.Numbers.Without(setOf(ordinals...))
	case allowed:
		v.In = append([]string{}, texts...)
	default:
		v.NotIn = texts
	}
}

func (v *Value) readRule(rule validation.Rule) {
	name, value := rule.Name, rule.Argument()
	switch name {
	case "gt", "gte", "lt", "lte": // readBounds reads these together.
	case "in", "not_in":
		v.readList(name == "in", rule.Arguments)
	case "const":
		if v.Type == FieldMask { // Its "in" lists paths, not whole masks.
			v.readAsText(rule)
		} else {
			v.readList(true, rule.Arguments)
		}
	case "len", "min_len", "max_len", "min_items", "max_items", "min_pairs", "max_pairs":
		v.Length = v.Length.Intersect(sizes(name, value))
	case "len_bytes", "min_bytes", "max_bytes":
		v.utf8Length = v.utf8Length.Intersect(sizes(name, value))
	case "pattern":
		v.Pattern = value.String()
	case "prefix":
		v.Prefix = validation.TextOf(value)
	case "suffix":
		v.Suffix = validation.TextOf(value)
	case "contains":
		v.Contains = validation.TextOf(value)
	case "not_contains":
		v.NotContains = validation.TextOf(value)
	case "unique":
		v.Unique = true
	case "finite":
		infinity := v.Type.Domain()[0].High
		v.Numbers, v.NaN = v.Numbers.Intersect(aroundZero(plus(infinity, -1))), false
	case "defined_only":
		var defined []*big.Int
		for _, value := range v.Field.Enum.Values {
			defined = append(defined, big.NewInt(int64(value.Desc.Number())))
		}
		v.Numbers = v.Numbers.Intersect(setOf(defined...))
	case "lt_now":
		v.fromNow = v.fromNow.Intersect(span(allNumbers[0].Low, new(big.Int)))
	case "gt_now":
		v.fromNow = v.fromNow.Intersect(span(new(big.Int), allNumbers[0].High))
	case "within":
		v.fromNow = v.fromNow.Intersect(aroundZero(Ordinal(value)))
	default:
		if lengths, ok := byteFormats[name]; ok && v.Type == Bytes {
			v.Length = v.Length.Intersect(lengths)
		} else if v.Format = formats[name]; v.Format == nil {
			v.readAsText(rule)
		}
	}
}

// readAsText records a rule whose meaning this package does not model, so that a change to it is still seen.
func (v *Value) readAsText(rule validation.Rule) {
	v.conditions = append(v.conditions, string(rule.Name)+": "+strings.Join(v.rules.Literals(rule.Arguments), ", "))
}

// sizes returns the lengths that a rule such as min_len, max_items or len allows.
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

// deriveLengths narrows a string's length in characters and its length in bytes, each by the other.
func (v *Value) deriveLengths() {
	if v.Type != String {
		return
	}
	minimum, maximum := v.utf8Length.Bounds()
	minCharacters := minimum/utf8.UTFMax + min(minimum%utf8.UTFMax, 1) // It rounds up, without overflow.
	v.Length = v.Length.Intersect(Between(minCharacters, maximum))
	minimum, maximum = v.Length.Bounds()
	if maximum > math.MaxInt64/utf8.UTFMax {
		maximum = math.MaxInt64
	} else {
		maximum *= utf8.UTFMax
	}
	v.utf8Length = v.utf8Length.Intersect(Between(minimum, maximum))
}
