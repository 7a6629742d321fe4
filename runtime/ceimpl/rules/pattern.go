package rules

import (
	"regexp"
	"sync"
)

// Pattern returns a function that gives a regular expression, and compiles it on first
// use. The generator has checked that it compiles.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
