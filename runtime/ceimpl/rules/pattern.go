package rules

import (
	"regexp"
	"sync"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/rules/internal/dfa"
)

// Pattern returns the check for a pattern rule, which the generator has found to compile.
// The work of compiling waits for the first use.
func Pattern(expression string) func(string) bool {
	var (
		once    sync.Once
		table   *dfa.Table
		general *regexp.Regexp
	)
	return func(s string) bool {
		once.Do(func() {
			if table = dfa.Compile(expression); table == nil {
				general = regexp.MustCompile(expression)
			}
		})
		if table == nil {
			return general.MatchString(s)
		}
		return table.Match(s)
	}
}
