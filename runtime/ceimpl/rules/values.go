package rules

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// Len reports whether s has exactly n characters.
func Len(s string, n int) bool { return utf8.RuneCountInString(s) == n }

// MinLen reports whether s has at least n characters.
func MinLen(s string, n int) bool {
	// The length in bytes often proves that there are enough characters, without counting them.
	lowerBound := (len(s) + utf8.UTFMax - 1) / utf8.UTFMax
	return lowerBound >= n || utf8.RuneCountInString(s) >= n
}

// MaxLen reports whether s has at most n characters.
func MaxLen(s string, n int) bool { return len(s) <= n || hasAtMost(s, n) }

// hasAtMost counts characters only until the rest of s would fit even if every byte were a character.
func hasAtMost(s string, characters int) bool {
	for at := range s {
		if len(s)-at <= characters {
			return true
		}
		if characters--; characters < 0 {
			return false
		}
	}
	return true
}

// HasSize reports whether value has one of the sizes.
func HasSize(value []byte, sizes ...int) bool { return slices.Contains(sizes, len(value)) }

// Finite reports whether value is neither infinite nor NaN.
func Finite[T float32 | float64](value T) bool { return math.Abs(float64(value)) <= math.MaxFloat64 }

// Within reports whether t is at most d away from now.
func Within(t time.Time, d time.Duration) bool {
	// The comparison is strict, because on overflow time.Until returns the greatest duration, which could equal d.
	return time.Until(t).Abs() < d
}

// PathsEqual reports whether a field mask has exactly the wanted paths.
func PathsEqual(paths []string, wanted ...string) bool { return slices.Equal(paths, wanted) }

// PathsUnder counts the paths of a field mask that are one of the roots, or inside one.
func PathsUnder(paths []string, roots ...string) int {
	n := 0
	for _, path := range paths {
		if slices.ContainsFunc(roots, func(root string) bool {
			rest, found := strings.CutPrefix(path, root)
			return found && (rest == "" || rest[0] == '.')
		}) {
			n++
		}
	}
	return n
}

// Pattern returns a function that compiles a regular expression on its first call, and returns it on
// every call. The generator has already checked that the expression is valid.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
