package jsonschema

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

const (
	lastOfBasicPlane = 0xFFFF
	firstSurrogate   = 0xD800
	lastSurrogate    = 0xDFFF
)

// portablePattern rewrites an RE2 pattern so that it means the same in ECMA-262, the
// dialect of JSON Schema, and in RE2. Where that is impossible, the result matches more, never less.
func portablePattern(pattern string) string { return patternText(constraint.Parse(pattern)) }

func patternText(re *syntax.Regexp) string {
	var parts []string
	for _, sub := range re.Sub {
		text := patternText(sub)
		if needsParentheses(sub, re.Op) {
			text = "(" + text + ")"
		}
		parts = append(parts, text)
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			parts = append(parts, character(r, re.Flags&syntax.FoldCase != 0))
		}
	case syntax.OpCharClass:
		return class(re.Rune)
	case syntax.OpAlternate:
		return strings.Join(parts, "|")
	case syntax.OpStar:
		return repeated(parts[0], 0, -1)
	case syntax.OpPlus:
		return repeated(parts[0], 1, -1)
	case syntax.OpQuest:
		return repeated(parts[0], 0, 1)
	case syntax.OpRepeat:
		return repeated(parts[0], re.Min, re.Max)
	}
	return fixedPatterns[re.Op] + strings.Join(parts, "")
}

// needsParentheses reports whether sub has to be grouped when it is an operand of parent.
func needsParentheses(sub *syntax.Regexp, parent syntax.Op) bool {
	switch parent {
	case syntax.OpAlternate:
		return false
	case syntax.OpConcat:
		return sub.Op == syntax.OpAlternate
	}
	// The parent is a quantifier, which applies to a single character or class.
	switch sub.Op {
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpLiteral:
		return len(sub.Rune) != 1 || sub.Rune[0] > lastOfBasicPlane
	}
	return true
}

// fixedPatterns has the text of each operator that takes no operand. The anchors for
// the start and end of a line would need a flag, so they are dropped.
var fixedPatterns = map[syntax.Op]string{
	syntax.OpNoMatch: `[^\s\S]`, syntax.OpAnyChar: `[\s\S]`, syntax.OpAnyCharNotNL: `[^\n]`,
	syntax.OpBeginText: `^`, syntax.OpEndText: `$`, syntax.OpWordBoundary: `\b`, syntax.OpNoWordBoundary: `\B`,
}

// repeated applies a quantifier. A negative maximum means no limit.
func repeated(atom string, minimum, maximum int) string {
	switch {
	case minimum == 0 && maximum < 0:
		return atom + "*"
	case minimum == 1 && maximum < 0:
		return atom + "+"
	case minimum == 0 && maximum == 1:
		return atom + "?"
	case minimum == 1 && maximum == 1:
		return atom
	case maximum == 0:
		return ""
	case maximum < 0:
		return fmt.Sprintf("%s{%d,}", atom, minimum)
	case maximum == minimum:
		return fmt.Sprintf("%s{%d}", atom, maximum)
	}
	return fmt.Sprintf("%s{%d,%d}", atom, minimum, maximum)
}

func character(r rune, anyCase bool) string {
	if !anyCase || unicode.SimpleFold(r) == r {
		return escape(r)
	}
	cases := escape(r)
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		cases += escape(other)
	}
	return "[" + cases + "]"
}

func escape(r rune) string {
	if r <= unicode.MaxLatin1 && !unicode.IsPrint(r) {
		return fmt.Sprintf(`\x%02X`, r)
	}
	return regexp.QuoteMeta(string(r))
}

// class writes a character class, given pairs of first and last characters. ECMA-262 needs a
// flag for a range beyond U+FFFF, so a class with any such character matches all of them.
func class(ranges []rune) string {
	if len(ranges) == 0 {
		return fixedPatterns[syntax.OpNoMatch]
	}
	opening := "["
	if ranges[len(ranges)-1] > lastOfBasicPlane {
		opening, ranges = "[^", complement(ranges)
	}
	var members strings.Builder
	member := func(r rune) { members.WriteString(strings.ReplaceAll(escape(r), "-", `\-`)) }
	for i := 0; i < len(ranges); i += 2 {
		first, last := ranges[i], min(ranges[i+1], lastOfBasicPlane)
		if firstSurrogate <= first && first <= lastSurrogate {
			first = lastSurrogate + 1
		}
		if firstSurrogate <= last && last <= lastSurrogate {
			last = firstSurrogate - 1
		}
		if first <= last {
			member(first)
		}
		if first < last {
			members.WriteByte('-')
			member(last)
		}
	}
	if members.Len() == 0 {
		return fixedPatterns[syntax.OpAnyChar]
	}
	return opening + members.String() + "]"
}

// complement returns the ranges of characters that lie before and between the given ones.
func complement(ranges []rune) []rune {
	var between []rune
	next := rune(0)
	for i := 0; i < len(ranges); i += 2 {
		between = append(between, next, ranges[i]-1)
		next = ranges[i+1] + 1
	}
	return between
}
