package rules_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/rules"
)

func comparePattern(t *testing.T, expression string, texts ...string) {
	reference, err := regexp.Compile(expression)
	if err != nil {
		return
	}
	matches := rules.Pattern(expression)
	for _, text := range texts {
		if got := matches(text); got != reference.MatchString(text) {
			t.Fatalf("%q on %q: got %t", expression, text, got)
		}
	}
}

func TestPatternsAgreeWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(most int, pieces ...string) string {
		var text strings.Builder
		for range random.IntN(most + 1) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	var expression func(depth int) string
	expression = func(depth int) string {
		if depth == 0 {
			return some(2, "a", "b", "k", "é", ".", "(?s:.)", "[ab]", "[^a]", `\d`, `\p{Greek}`, `\x{FFFD}`, `[^\x00-\x{10FFFF}]`, "^", "$", "(?i)", `\n`)
		}
		return "(" + expression(depth-1) + some(1, "|") + expression(random.IntN(depth)) + ")" + some(1, "*", "+", "?", "*?", "{2}", "{1,3}")
	}
	for range 1500 {
		texts := make([]string, 30)
		for i := range texts {
			texts[i] = some(i/4, "a", "a", "aaaa", "b", "A", "K", "\u212A", "é", "É", "λ", "1", "\n", "\xff", "\uFFFD", "\U0010FFFF")
		}
		comparePattern(t, some(1, "^", "^", "^", `\b`, "(?m)^")+expression(random.IntN(4))+some(1, "$"), texts...)
	}
}

func TestPatternTooLargeForATable(t *testing.T) {
	tail := strings.Repeat("b", 30)
	comparePattern(t, "a[ab]{30}$", "ba"+tail, "bb"+tail, "a"+tail+"b")
}

func FuzzPattern(f *testing.F) {
	f.Add(`^[A-Z]{3}-\d{4,8}$`, "ABC-1234")
	f.Add(`(?i)^(é|\pL+)*\.?$|x`, "Éa.")
	f.Fuzz(func(t *testing.T, expression, text string) { comparePattern(t, expression, text, text+text, "") })
}
