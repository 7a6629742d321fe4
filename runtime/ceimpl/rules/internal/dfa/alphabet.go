package dfa

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// alphabet sorts characters into classes that an expression cannot tell apart.
type alphabet struct {
	ascii [utf8.RuneSelf]uint16
	// The characters from starts[i] up to the next start are of classes[i].
	starts  []rune
	classes []uint16
	// samples has one character of each class.
	samples []rune
}

func newAlphabet(program *syntax.Prog) alphabet {
	a := alphabet{starts: []rune{0}}
	var tests []*syntax.Inst
	for i := range program.Inst {
		inst := &program.Inst[i]
		// A counted repetition makes many copies of one test.
		same := func(other *syntax.Inst) bool { return other.Arg == inst.Arg && slices.Equal(other.Rune, inst.Rune) }
		if len(inst.Rune) > 0 && !slices.ContainsFunc(tests, same) {
			tests, a.starts = append(tests, inst), appendEdges(a.starts, inst.Rune)
		}
	}
	slices.Sort(a.starts)
	a.starts = slices.Compact(a.starts)

	classByOutcomes := map[string]uint16{}
	for _, start := range a.starts {
		outcomes := make([]byte, len(tests))
		for i, test := range tests {
			if test.MatchRune(start) {
				outcomes[i] = 1
			}
		}
		class, known := classByOutcomes[string(outcomes)]
		if !known {
			class = uint16(len(a.samples))
			classByOutcomes[string(outcomes)], a.samples = class, append(a.samples, start)
		}
		a.classes = append(a.classes, class)
	}
	for c := range a.ascii {
		a.ascii[c] = a.classOf(rune(c))
	}
	return a
}

// appendEdges adds the characters at which a test's outcome may change. A test
// is pairs of first and last, or one character that may match in any case.
func appendEdges(edges, test []rune) []rune {
	if len(test) > 1 {
		for pair := range slices.Chunk(test, 2) {
			edges = append(edges, pair[0], pair[1]+1)
		}
		return edges
	}
	for r := unicode.SimpleFold(test[0]); ; r = unicode.SimpleFold(r) {
		if edges = append(edges, r, r+1); r == test[0] {
			return edges
		}
	}
}

func (a *alphabet) classOf(r rune) uint16 {
	after, _ := slices.BinarySearch(a.starts, r+1)
	return a.classes[after-1]
}
