package constraint

import (
	"math"
	"regexp/syntax"
)

// unbounded stands for the length of a match that can repeat without end.
const unbounded = math.MaxInt32

// Parse returns the syntax tree of a pattern without its capture groups, which do not change what it matches.
func Parse(pattern string) *syntax.Regexp {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil { // protovalidate then refuses every value.
		return &syntax.Regexp{Op: syntax.OpNoMatch}
	}
	return withoutCaptures(re)
}

func withoutCaptures(re *syntax.Regexp) *syntax.Regexp {
	if re.Op == syntax.OpCapture {
		return withoutCaptures(re.Sub[0])
	}
	re.Flags &^= syntax.NonGreedy | syntax.WasDollar
	for i, sub := range re.Sub {
		re.Sub[i] = withoutCaptures(sub)
	}
	return re
}

// simplify gives patterns that differ only in spelling, such as \d{2} and [0-9][0-9], the same text.
func simplify(pattern string) *syntax.Regexp { return Parse(pattern).Simplify() }

// matchLengths returns how few and how many characters a simplified pattern can match.
func matchLengths(re *syntax.Regexp) (minimum, maximum int64) {
	switch re.Op {
	case syntax.OpLiteral:
		return int64(len(re.Rune)), int64(len(re.Rune))
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1, 1
	case syntax.OpAlternate:
		minimum = unbounded
	}
	for _, sub := range re.Sub {
		if low, high := matchLengths(sub); re.Op == syntax.OpAlternate {
			minimum, maximum = min(minimum, low), max(maximum, high)
		} else {
			minimum, maximum = minimum+low, maximum+high
		}
	}
	if re.Op == syntax.OpStar || re.Op == syntax.OpQuest {
		minimum = 0
	}
	if re.Op == syntax.OpStar || re.Op == syntax.OpPlus {
		maximum = unbounded
	}
	return minimum, maximum
}
