package eventschema

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

func integers(allowed constraint.Set) []*Schema {
	// Beyond 2^53 many validators would round a bound, so it is left to the string form.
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

func floats(v *constraint.Value, allowed constraint.Set) []*Schema {
	infinities := v.Type.Domain()[0]
	// bound chooses between "at least 5e-324" and "more than 0".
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
		choices = append(choices, oneOfTexts(names...))
	}
	return choices
}

// decimals matches the allowed integers written as strings. No sender can exceed the
// limits of the type itself, so for those only the length is checked.
func decimals(allowed constraint.Set, t constraint.Type) *Schema {
	domain := t.Domain()[0]
	magnitudes := func(low, high, limit *big.Int) string {
		if high.CmpAbs(limit) == 0 {
			return digitsBetween(new(big.Int).Abs(low).String(), "")
		}
		return digitsBetween(new(big.Int).Abs(low).String(), new(big.Int).Abs(high).String())
	}
	var choices []string
	for _, span := range allowed.And(constraint.Between(math.MinInt64, -1)) {
		choices = append(choices, "-("+magnitudes(span.High, span.Low, domain.Low)+")")
	}
	if allowed.Has(0) {
		choices = append(choices, "0")
	}
	for _, span := range allowed.Without(constraint.Between(math.MinInt64, 0)) {
		choices = append(choices, magnitudes(span.Low, span.High, domain.High))
	}
	if choices == nil {
		return nothing()
	}
	longest := int64(max(len(domain.Low.String()), len(domain.High.String())))
	return &Schema{Type: "string", MaxLength: &longest, Pattern: "^(" + strings.Join(choices, "|") + ")$"}
}

// digitsBetween returns alternatives that match the positive numbers from low to high. An empty high is no limit.
func digitsBetween(low, high string) string {
	if len(low) == len(high) {
		return strings.Join(sameWidth(low, high), "|")
	}
	var choices []string
	whole := len(low) // From this many digits on, every number is at least low.
	if strings.TrimRight(low, "0") != "1" {
		choices, whole = sameWidth(low, strings.Repeat("9", len(low))), whole+1
	}
	if high == "" {
		return strings.Join(append(choices, "[1-9]"+repeated("[0-9]", whole-1, -1)), "|")
	}
	if whole < len(high) {
		choices = append(choices, "[1-9]"+repeated("[0-9]", whole-1, len(high)-2))
	}
	return strings.Join(append(choices, sameWidth("1"+strings.Repeat("0", len(high)-1), high)...), "|")
}

func sameWidth(low, high string) []string {
	if low == high {
		return []string{low}
	}
	behind := func(digit byte, patterns []string) []string {
		for i := range patterns {
			patterns[i] = string(digit) + patterns[i]
		}
		return patterns
	}
	first, last, rest := low[0], high[0], len(low)-1
	if first == last {
		return behind(first, sameWidth(low[1:], high[1:]))
	}
	var choices []string
	if zeros := strings.Repeat("0", rest); high[1:] != strings.Repeat("9", rest) {
		choices, last = behind(last, sameWidth(zeros, high[1:])), last-1
	}
	if nines := strings.Repeat("9", rest); low[1:] != strings.Repeat("0", rest) {
		choices, first = append(choices, behind(first, sameWidth(low[1:], nines))...), first+1
	}
	if first <= last {
		choices = append(choices, fmt.Sprintf("[%c-%c]", first, last)+repeated("[0-9]", rest, rest))
	}
	return choices
}
