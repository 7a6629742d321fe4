package rules_test

import (
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/rules"
)

func TestLengthsCountCharacters(t *testing.T) {
	pieces := []string{"a", "é", "請", "😀", "\x80", "\xe8", "\xff"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text string
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		count := utf8.RuneCountInString(text)
		for n := range len(text) + 2 {
			if rules.MaxLen(text, n) != (count <= n) || rules.MinLen(text, n) != (count >= n) {
				t.Fatalf("%q has %d characters, but MaxLen or MinLen is wrong for %d", text, count, n)
			}
		}
	}
}
