package jsonschema

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

// integers returns a schema for each span of allowed integers, written as JSON numbers.
func integers(allowed constraint.Set) []*Schema {
	// Many validators would round a bound beyond 2^53, so such a bound is checked only on the string form.
	bound := func(n *big.Int) jsontext.Value {
		if n.BitLen() > 53 {
			return nil
		}
		return jsontext.Value(n.String())
	}
	var choices []*Schema
	for _, span := range allowed {
		choices = append(choices, &Schema{Type: "integer", Minimum: bound(span.Low), Maximum: bound(span.High)})
	}
	return choices
}

// floats returns a schema for each span of allowed numbers, and one for the strings that stand for NaN and the infinities.
func floats(v *constraint.Value, allowed constraint.Set) []*Schema {
	infinities := v.Type.Domain()[0]
	// bound writes one end of a span in its shorter form: "more than 0" rather than "at least 5e-324".
	bound := func(last *big.Int, outward int64) (inclusive, exclusive jsontext.Value) {
		next := v.At(new(big.Int).Add(last, big.NewInt(outward)))
		if math.IsInf(v.At(last).Float(), 0) || math.IsInf(next.Float(), 0) {
			return nil, nil
		}
		inclusive, exclusive = fmt.Append(nil, v.At(last).Interface()), fmt.Append(nil, next.Interface())
		if len(exclusive) < len(inclusive) {
			return nil, exclusive
		}
		return inclusive, nil
	}
	var choices []*Schema
	var names []string
	for _, span := range allowed {
		if span.Low.Cmp(infinities.Low) == 0 {
			names = append(names, "-Infinity")
		}
		if span.High.Cmp(infinities.High) == 0 {
			names = append(names, "Infinity")
		}
		if span.High.Cmp(infinities.Low) != 0 && span.Low.Cmp(infinities.High) != 0 {
			s := &Schema{Type: "number"}
			s.Minimum, s.ExclusiveMinimum = bound(span.Low, -1)
			s.Maximum, s.ExclusiveMaximum = bound(span.High, 1)
			choices = append(choices, s)
		}
	}
	if v.NaN {
		names = append(names, "NaN")
	}
	if names != nil {
		choices = append(choices, stringEnum(names...))
	}
	return choices
}

// integerStrings returns a schema for the allowed integers, written as decimal strings. No sender can exceed the
// limits of the type itself, so the pattern leaves those out, and only the string's length is limited.
func integerStrings(allowed constraint.Set, t constraint.Type) *Schema {
	domain := t.Domain()[0]
	magnitudes := func(low, high, limit *big.Int) string {
		if high.CmpAbs(limit) == 0 {
			return digitsBetween(new(big.Int).Abs(low).String(), "")
		}
		return digitsBetween(new(big.Int).Abs(low).String(), new(big.Int).Abs(high).String())
	}
	var choices []string
	for _, span := range allowed.Intersect(constraint.Between(math.MinInt64, -1)) {
		choices = append(choices, "-("+magnitudes(span.High, span.Low, domain.Low)+")")
	}
	if allowed.Has(0) {
		choices = append(choices, "0")
	}
	for _, span := range allowed.Without(constraint.Between(math.MinInt64, 0)) {
		choices = append(choices, magnitudes(span.Low, span.High, domain.High))
	}
	if choices == nil {
		return rejectAll()
	}
	longest := int64(max(len(domain.Low.String()), len(domain.High.String())))
	return &Schema{Type: "string", MaxLength: &longest, Pattern: "^(" + strings.Join(choices, "|") + ")$"}
}

// digitsBetween returns a regular expression for the positive numbers from low to high. An empty high means no limit.
func digitsBetween(low, high string) string {
	if len(low) == len(high) {
		return strings.Join(digitsOfSameLength(low, high), "|")
	}
	var choices []string
	fullLength := len(low) // Every number with this many digits, or more, is at least low.
	if strings.TrimRight(low, "0") != "1" {
		choices = digitsOfSameLength(low, strings.Repeat("9", len(low)))
		fullLength++
	}
	if high == "" {
		return strings.Join(append(choices, "[1-9]"+repeated("[0-9]", fullLength-1, -1)), "|")
	}
	if fullLength < len(high) {
		choices = append(choices, "[1-9]"+repeated("[0-9]", fullLength-1, len(high)-2))
	}
	return strings.Join(append(choices, digitsOfSameLength("1"+strings.Repeat("0", len(high)-1), high)...), "|")
}

// digitsOfSameLength returns patterns that together match the numbers from low to high, which have equally many digits.
func digitsOfSameLength(low, high string) []string {
	if low == high {
		return []string{low}
	}
	withFirstDigit := func(digit byte, patterns []string) []string {
		for i := range patterns {
			patterns[i] = string(digit) + patterns[i]
		}
		return patterns
	}
	first, last, rest := low[0], high[0], len(low)-1
	if first == last {
		return withFirstDigit(first, digitsOfSameLength(low[1:], high[1:]))
	}
	var choices []string
	// The highest and the lowest first digit get patterns of their own, unless any digits may follow them.
	zeros, nines := strings.Repeat("0", rest), strings.Repeat("9", rest)
	if high[1:] != nines {
		choices = withFirstDigit(last, digitsOfSameLength(zeros, high[1:]))
		last--
	}
	if low[1:] != zeros {
		choices = append(choices, withFirstDigit(first, digitsOfSameLength(low[1:], nines))...)
		first++
	}
	if first <= last {
		choices = append(choices, fmt.Sprintf("[%c-%c]", first, last)+repeated("[0-9]", rest, rest))
	}
	return choices
}
