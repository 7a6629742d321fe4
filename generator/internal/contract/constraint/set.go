package constraint

import (
	"math"
	"math/big"
	"slices"
)

// Span is the whole numbers from Low to High, both included.
type Span struct{ Low, High *big.Int }

// Set is a set of whole numbers, as spans that are in rising order and do not overlap.
type Set []Span

// AnyLength is the set of lengths that no rule restricts.
var AnyLength = Between(0, math.MaxInt64)

// Between returns the numbers from low to high, both included.
func Between(low, high int64) Set { return span(big.NewInt(low), big.NewInt(high)) }

func span(low, high *big.Int) Set {
	if low.Cmp(high) > 0 {
		return nil
	}
	return Set{{low, high}}
}

func plus(n *big.Int, step int64) *big.Int { return new(big.Int).Add(n, big.NewInt(step)) }

func setOf(members ...*big.Int) Set {
	var set Set
	for _, n := range slices.SortedFunc(slices.Values(members), (*big.Int).Cmp) {
		if last := len(set) - 1; last >= 0 && n.Cmp(plus(set[last].High, 1)) <= 0 {
			set[last].High = n
		} else {
			set = append(set, Span{n, n})
		}
	}
	return set
}

// Without returns the members of s that are not in other.
func (s Set) Without(other Set) Set {
	var rest Set
	for _, kept := range s {
		for len(other) > 0 && other[0].High.Cmp(kept.Low) < 0 {
			other = other[1:]
		}
		low := kept.Low
		for _, hole := range other {
			if hole.Low.Cmp(kept.High) > 0 {
				break
			}
			rest = append(rest, span(low, plus(hole.Low, -1))...)
			low = plus(hole.High, 1)
		}
		rest = append(rest, span(low, kept.High)...)
	}
	return rest
}

// Intersect returns the members that both sets have.
func (s Set) Intersect(other Set) Set { return s.Without(s.Without(other)) }

// Within reports whether other has every member of s.
func (s Set) Within(other Set) bool { return len(s.Without(other)) == 0 }

// Has reports whether n is a member.
func (s Set) Has(n int64) bool { return Between(n, n).Within(s) }

// NonZero returns s without 0.
func (s Set) NonZero() Set { return s.Without(Between(0, 0)) }

// WithZero returns s with 0.
func (s Set) WithZero() Set { return allNumbers.Without(allNumbers.Without(s).NonZero()) }

// Members returns the lowest members, at most limit of them, and whether the set has no others.
func (s Set) Members(limit int) (members []*big.Int, all bool) {
	for _, span := range s {
		for n := span.Low; n.Cmp(span.High) <= 0; n = plus(n, 1) {
			if len(members) == limit {
				return members, false
			}
			members = append(members, n)
		}
	}
	return members, true
}

// Bounds returns the least and the greatest of a set of lengths. For the empty set, low is above high.
func (s Set) Bounds() (low, high int64) {
	if len(s) == 0 {
		return 1, 0
	}
	return s[0].Low.Int64(), s[len(s)-1].High.Int64()
}
