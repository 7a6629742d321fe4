// Package dfa matches a regular expression with one table lookup for each
// character, which is many times cheaper than package regexp. Parsing, and so
// the meaning of an expression, stays with package regexp/syntax.
package dfa

import "unicode/utf8"

// state is the offset of a row in a table.
type state = uint16

// Table is a deterministic automaton. It is safe for concurrent use.
type Table struct {
	alphabet
	// next has a row for each state, and in it a column for each class of
	// character, then one for the end of the text.
	next []state
	// The first row is the state that has failed, and the second the one that has matched.
	matched, start state
}

// Match reports whether s contains a match, as regexp's MatchString does.
func (t *Table) Match(s string) bool {
	next, matched := t.next, uint(t.matched)
	at := uint(t.start)
	for i := 0; i < len(s); {
		from := at
		if c := s[i]; c < utf8.RuneSelf {
			at = uint(next[at+uint(t.ascii[c])])
			i++
		} else {
			r, size := utf8.DecodeRuneInString(s[i:])
			at = uint(next[at+uint(t.classOf(r))])
			i += size
		}
		if at <= matched {
			return at == matched
		}
		if at == from {
			// While the state stays the same, no lookup has to wait for the one before it.
			for row := next[at:]; i < len(s) && s[i] < utf8.RuneSelf && uint(row[t.ascii[s[i]]]) == from; {
				i++
			}
		}
	}
	return uint(next[at+uint(len(t.samples))]) == matched
}
