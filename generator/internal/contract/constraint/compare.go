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

// Within reports whether other is sure to accept every value that v accepts. It does not compare
// whether they may be absent. The two must have the same Type, except that other may be a wider integer.
func (v *Value) Within(other *Value) bool {
	if v.Items != nil {
		return v.collectionWithin(other)
	}
	if !other.rules.Declared {
		return true
	}
	// A field without presence cannot send its zero value: the receiver sees an absent field.
	sendsZero := v.rules.Part != validation.WholeField || v.Field.Desc.HasPresence()
	if sendsZero && v.Accepts(v.Zero()) && !other.Accepts(other.Zero()) {
		return false
	}
	textPasses := func(text string) bool {
		return text == "" || !v.Accepts(v.Text(text)) || other.Accepts(other.Text(text))
	}
	numberPasses := func(n *big.Int) bool { return !v.Accepts(v.At(n)) || other.Accepts(other.At(n)) }

	// If v allows only a few values, each is tried against the real rules.
	numbers, areAll := v.Numbers.NonZero().Members(maxNumbersTried)
	switch {
	case v.In != nil && v.Type == FieldMask: // A mask can combine several of the listed paths.
		return all(v.In, textPasses) && v.hasConditionsOf(other) && all(other.NotIn, textPasses)
	case v.In != nil:
		return all(v.In, textPasses)
	case areAll && v.Type.Domain() != nil && v.Type != Timestamp:
		return all(numbers, numberPasses)
	}
	return other.In == nil && all(other.NotIn, textPasses) &&
		v.hasConditionsOf(other) && v.textWithin(other) && v.numbersWithin(other)
}

func (v *Value) collectionWithin(other *Value) bool {
	_, maxLength := v.Length.Bounds()
	if maxLength == 0 {
		return true
	}
	uniqueIfNeeded := v.Unique || !other.Unique || maxLength == 1
	return v.Length.NonZero().Within(other.Length) && uniqueIfNeeded && v.hasConditionsOf(other) &&
		v.Items.Within(other.Items) && (v.Keys == nil || v.Keys.Within(other.Keys))
}

func (v *Value) numbersWithin(other *Value) bool {
	return v.Numbers.NonZero().Within(other.Numbers) && (other.NaN || !v.NaN) && v.fromNow.Within(other.fromNow)
}

// HasSameRules reports whether two values have identical rules. It is cheaper than [Value.Within], which evaluates rules.
func (v *Value) HasSameRules(other *Value) bool {
	if v == nil || other == nil {
		return v == other
	}
	a, b := v.Field.Desc, other.Field.Desc
	sameText := slices.Equal(v.Written, other.Written) && slices.Equal(v.conditions, other.conditions)
	sameNumbers := v.Numbers.Within(other.Numbers) && other.Numbers.Within(v.Numbers)
	sameWhenAbsent := a.HasPresence() == b.HasPresence() && a.Cardinality() == b.Cardinality() &&
		a.Default().Equal(b.Default()) && v.rules.InOneofRule == other.rules.InOneofRule
	return sameText && sameNumbers && sameWhenAbsent && v.Items.HasSameRules(other.Items) && v.Keys.HasSameRules(other.Keys)
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

func (v *Value) hasConditionsOf(other *Value) bool {
	return all(other.conditions, func(condition string) bool { return slices.Contains(v.conditions, condition) })
}

// textWithin reports whether the rules of v on strings and bytes imply those of other.
func (v *Value) textWithin(other *Value) bool {
	lengths := v.possibleLengths().Within(other.Length) && v.utf8Length.NonZero().Within(other.byteLimits())
	affixes := strings.HasPrefix(v.Prefix, other.Prefix) && strings.HasSuffix(v.Suffix, other.Suffix)
	contains := slices.ContainsFunc([]string{v.Contains, v.Prefix, v.Suffix}, func(part string) bool {
		return strings.Contains(part, other.Contains)
	})
	notContains := other.NotContains == "" || (v.NotContains != "" && strings.Contains(other.NotContains, v.NotContains))
	return lengths && affixes && contains && notContains && v.alwaysMatches(other.Pattern) && v.Format.isWithin(other.Format)
}

// alwaysMatches reports whether the patterns of v imply the given one.
func (v *Value) alwaysMatches(pattern string) bool {
	own := v.Patterns()
	// A string without a pattern is like one with the empty pattern. Bytes are not: any pattern limits them to UTF-8.
	if own == nil && v.Type == String {
		own = []string{""}
	}
	return pattern == "" || slices.ContainsFunc(own, func(inner string) bool { return patternWithin(inner, pattern) })
}

// byteLimits returns the allowed lengths in bytes. It returns AnyLength if the limits on characters already imply them.
func (v *Value) byteLimits() Set {
	implied := Value{Type: v.Type, Length: v.Length, utf8Length: AnyLength}
	implied.deriveLengths()
	if implied.utf8Length.Within(v.utf8Length) {
		return AnyLength
	}
	return v.utf8Length
}

// possibleLengths returns the lengths that a non-empty value can have, taking its affixes and patterns into account.
func (v *Value) possibleLengths() Set {
	shortest := max(1, utf8.RuneCountInString(v.Prefix), utf8.RuneCountInString(v.Suffix), utf8.RuneCountInString(v.Contains))
	lengths := v.Length.Intersect(Between(int64(shortest), math.MaxInt64))
	if v.Type != String {
		return lengths
	}
	for _, pattern := range v.Patterns() {
		re := simplify(pattern)
		minimum, maximum := matchLengths(re)
		anchored := re.Op == syntax.OpConcat && re.Sub[0].Op == syntax.OpBeginText && re.Sub[len(re.Sub)-1].Op == syntax.OpEndText
		if !anchored || maximum >= unbounded {
			maximum = math.MaxInt64
		}
		lengths = lengths.Intersect(Between(minimum, maximum))
	}
	return lengths
}

func (f *Format) isWithin(other *Format) bool {
	return other == nil || f == other ||
		f != nil && slices.ContainsFunc(f.within, func(name protoreflect.Name) bool { return formats[name] == other })
}
