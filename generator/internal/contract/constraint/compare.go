package constraint

import (
	"math"
	"math/big"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// maxNumbersTried is the size up to which a set of numbers is compared by trying each.
const maxNumbersTried = 64

// Within reports whether other is sure to accept every value that v accepts. It does not
// compare whether they may be absent. The two must have the same Type, or other a wider integer type.
func (v *Value) Within(other *Value) bool {
	if v.Items != nil {
		_, most := v.Length.Bounds()
		if most == 0 {
			return true
		}
		uniqueIfNeeded := v.Unique || !other.Unique || most == 1
		return v.Length.NonZero().Within(other.Length) && uniqueIfNeeded && v.hasConditionsOf(other) &&
			v.Items.Within(other.Items) && (v.Keys == nil || v.Keys.Within(other.Keys))
	}
	if !other.rules.Declared {
		return true
	}
	// Without presence, a zero is sent as an absence.
	sendsZero := v.rules.Part != validation.WholeField || v.Field.Desc.HasPresence()
	if sendsZero && v.Accepts(v.Zero()) && !other.Accepts(other.Zero()) {
		return false
	}
	textPasses := func(text string) bool {
		return text == "" || !v.Accepts(v.Text(text)) || other.Accepts(other.Text(text))
	}
	numberPasses := func(n *big.Int) bool { return !v.Accepts(v.At(n)) || other.Accepts(other.At(n)) }
	numbers, few := v.Numbers.NonZero().Members(maxNumbersTried)
	switch {
	case v.In != nil:
		return all(v.In, textPasses) && (v.Type != FieldMask || v.hasConditionsOf(other) && all(other.NotIn, textPasses))
	case few && v.Type.Domain() != nil && v.Type != Timestamp:
		return all(numbers, numberPasses)
	}
	return other.In == nil && all(other.NotIn, textPasses) && v.hasConditionsOf(other) && v.textWithin(other) &&
		v.Numbers.NonZero().Within(other.Numbers) && (other.NaN || !v.NaN) && v.fromNow.Within(other.fromNow)
}

// Alike reports whether two values have the very same rules. It is cheaper than [Value.Within], which evaluates rules.
func (v *Value) Alike(other *Value) bool {
	if v == nil || other == nil {
		return v == other
	}
	a, b := v.Field.Desc, other.Field.Desc
	return slices.Equal(v.Written, other.Written) && slices.Equal(v.conditions, other.conditions) &&
		v.Numbers.Within(other.Numbers) && other.Numbers.Within(v.Numbers) &&
		a.HasPresence() == b.HasPresence() && a.Cardinality() == b.Cardinality() && a.Default().Equal(b.Default()) &&
		v.rules.InOneofRule == other.rules.InOneofRule && v.Items.Alike(other.Items) && v.Keys.Alike(other.Keys)
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

func (v *Value) hasConditionsOf(other *Value) bool {
	return all(other.conditions, func(condition string) bool { return slices.Contains(v.conditions, condition) })
}

func (v *Value) textWithin(other *Value) bool {
	has := func(part string) bool { return strings.Contains(part, other.Contains) }
	return v.possibleLengths().Within(other.Length) && v.utf8Length.NonZero().Within(other.byteLimits()) &&
		strings.HasPrefix(v.Prefix, other.Prefix) && strings.HasSuffix(v.Suffix, other.Suffix) &&
		(has(v.Contains) || has(v.Prefix) || has(v.Suffix)) &&
		(other.NotContains == "" || v.NotContains != "" && strings.Contains(other.NotContains, v.NotContains)) &&
		v.alwaysMatches(other.Pattern) && v.Format.isWithin(other.Format)
}

func (v *Value) alwaysMatches(pattern string) bool {
	own := v.Patterns()
	if own == nil && v.Type == String { // Bytes differ: any pattern at all limits them to UTF-8.
		own = []string{""}
	}
	return pattern == "" || slices.ContainsFunc(own, func(inner string) bool { return patternWithin(inner, pattern) })
}

// byteLimits returns the UTF-8 lengths, or any if the limits on characters already imply them.
func (v *Value) byteLimits() Set {
	implied := Value{Type: v.Type, Length: v.Length, utf8Length: AnySize}
	if implied.deriveLengths(); implied.utf8Length.Within(v.utf8Length) {
		return AnySize
	}
	return v.utf8Length
}

// possibleLengths returns the lengths that a value other than the empty one can have under all the rules.
func (v *Value) possibleLengths() Set {
	shortest := max(1, utf8.RuneCountInString(v.Prefix), utf8.RuneCountInString(v.Suffix), utf8.RuneCountInString(v.Contains))
	lengths := v.Length.And(Between(int64(shortest), math.MaxInt64))
	if v.Type != String {
		return lengths
	}
	for _, pattern := range v.Patterns() {
		re := simplify(pattern)
		fewest, most := matchLengths(re)
		anchored := re.Op == syntax.OpConcat && re.Sub[0].Op == syntax.OpBeginText && re.Sub[len(re.Sub)-1].Op == syntax.OpEndText
		if !anchored || most >= unbounded {
			most = math.MaxInt64
		}
		lengths = lengths.And(Between(fewest, most))
	}
	return lengths
}

func (f *Format) isWithin(other *Format) bool {
	return other == nil || f == other ||
		f != nil && slices.ContainsFunc(f.within, func(name protoreflect.Name) bool { return formats[name] == other })
}
