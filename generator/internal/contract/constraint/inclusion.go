package constraint

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"
)

// maxSteps limits the comparison of two patterns, which can take exponential time.
const maxSteps = 30_000

// patternWithin reports whether outer is sure to match every non-empty text that inner matches. It runs both patterns
// side by side on every class of character, until they reach no new pair of states. It returns false if that takes too long.
func patternWithin(inner, outer string) bool {
	if simplify(inner).String() == simplify(outer).String() {
		return true
	}
	a, b := newAutomaton(inner), newAutomaton(outer)
	letters := alphabet(a, b)
	type state struct {
		a, b []uint32
		last rune
	}
	queue := []state{{a: []uint32{uint32(a.Start)}, b: []uint32{uint32(b.Start)}, last: noCharacter}}
	seen := map[string]bool{}
	for ; len(queue) > 0 && len(seen)*len(letters) <= maxSteps; queue = queue[1:] {
		at := queue[0]
		if at.last != noCharacter && a.acceptsAtEnd(at.a, at.last) && !b.acceptsAtEnd(at.b, at.last) {
			return false
		}
		for _, r := range letters {
			next := state{a.step(at.a, at.last, r), b.step(at.b, at.last, r), r}
			if key := fmt.Sprint(next.a, next.b, r == '\n', syntax.IsWordChar(r)); !seen[key] {
				seen[key] = true
				queue = append(queue, next)
			}
		}
	}
	return len(queue) == 0
}

// noCharacter stands for the character before the start of a text, or after its end.
const noCharacter = -1

// automaton accepts the texts that contain a match of a pattern. A state is the index of the next instruction to run.
type automaton struct{ *syntax.Prog }

func newAutomaton(pattern string) automaton {
	re, anything := simplify(pattern), simplify(`(?s).*`)
	anywhere := &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{anything, re, anything}}
	program, _ := syntax.Compile(anywhere) // It never fails.
	return automaton{program}
}

// reach follows the instructions that consume no character, at a place between the characters
// last and next. It returns the instructions at which that stops.
func (a automaton) reach(states []uint32, last, next rune) []*syntax.Inst {
	var reached []*syntax.Inst
	seen := make([]bool, len(a.Inst))
	for pending := slices.Clone(states); len(pending) > 0; pending = pending[1:] {
		if seen[pending[0]] {
			continue
		}
		seen[pending[0]] = true
		switch inst := &a.Inst[pending[0]]; {
		case inst.Op == syntax.InstAlt:
			pending = append(pending, inst.Out, inst.Arg)
		case inst.Op == syntax.InstNop, inst.Op == syntax.InstEmptyWidth && inst.MatchEmptyWidth(last, next):
			pending = append(pending, inst.Out)
		default:
			reached = append(reached, inst)
		}
	}
	return reached
}

// step returns the states after reading r, which follows the character last.
func (a automaton) step(states []uint32, last, r rune) []uint32 {
	var next []uint32
	for _, inst := range a.reach(states, last, r) {
		if inst.MatchRune(r) {
			next = append(next, inst.Out)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

// acceptsAtEnd reports whether the automaton accepts a text that ends here.
func (a automaton) acceptsAtEnd(states []uint32, last rune) bool {
	return slices.ContainsFunc(a.reach(states, last, noCharacter), func(inst *syntax.Inst) bool { return inst.Op == syntax.InstMatch })
}

// alphabet returns one character of each class that the automata can tell apart.
func alphabet(automata ...automaton) []rune {
	bounds := []rune{0, '\n', '0', '9', 'A', 'Z', '_', 'a', 'z'} // Anchors of lines and words look at these.
	var tests []syntax.Inst
	for _, a := range automata {
		for _, inst := range a.Inst {
			same := func(test syntax.Inst) bool { return test.Arg == inst.Arg && slices.Equal(test.Rune, inst.Rune) }
			if len(inst.Rune) == 0 || slices.ContainsFunc(tests, same) {
				continue
			}
			tests = append(tests, inst)
			bounds = append(bounds, inst.Rune...)
			for r := unicode.SimpleFold(inst.Rune[0]); r != inst.Rune[0]; r = unicode.SimpleFold(r) {
				bounds = append(bounds, r)
			}
		}
	}
	var letters []rune
	seen := map[string]bool{}
	for _, bound := range bounds {
		for _, r := range []rune{bound, min(bound+1, unicode.MaxRune)} {
			class := fmt.Append(nil, r == '\n', syntax.IsWordChar(r))
			for _, test := range tests {
				class = fmt.Append(class, test.MatchRune(r))
			}
			if !seen[string(class)] {
				seen[string(class)] = true
				letters = append(letters, r)
			}
		}
	}
	return letters
}
