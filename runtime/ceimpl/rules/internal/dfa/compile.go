package dfa

import (
	"encoding/binary"
	"math"
	"regexp/syntax"
	"slices"
)

// mostSteps stops the construction, which can be exponential, after some tens of milliseconds.
const mostSteps = 1 << 21

// Compile returns the table for an expression. It returns nil if the expression is
// malformed, looks for the edge of a word or line, or needs a table beyond 128 KiB.
func Compile(expression string) *Table {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil || slices.ContainsFunc(program.Inst, looksAround) {
		return nil
	}
	b := &builder{Table: Table{alphabet: newAlphabet(program)}, program: program, known: map[string]int{}, visited: make([]int, len(program.Inst))}
	return b.build()
}

func looksAround(inst syntax.Inst) bool {
	return inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
}

// builder is the subset construction: a row of the table stands for the set of instructions that the program may be at.
type builder struct {
	Table
	program *syntax.Prog
	rows    [][]uint32
	known   map[string]int // The row of each set.
	visited []int          // For each instruction, the last search that reached it.
	search  int
	steps   int
}

// The rows that every table has.
const (
	failedRow = iota
	matchedRow
	startRow
)

func (b *builder) build() *Table {
	entry, width := uint32(b.program.Start), len(b.samples)+1
	b.rows = [][]uint32{failedRow: nil, matchedRow: nil, startRow: b.follow([]uint32{entry}, syntax.EmptyBeginText)}
	b.next = make([]state, startRow*width)
	for row := startRow; row < len(b.rows); row++ {
		waiting := b.rows[row]
		for _, sample := range b.samples {
			after := []uint32{entry} // A match may begin anywhere.
			for _, pc := range waiting {
				switch inst := &b.program.Inst[pc]; {
				case inst.Op == syntax.InstMatch:
					after = append(after, pc)
				case inst.MatchRune(sample):
					after = append(after, inst.Out)
				}
			}
			b.next = append(b.next, state(b.rowOf(b.follow(after, 0))*width))
			if b.steps += len(waiting); b.steps > mostSteps || len(b.rows)*width > math.MaxUint16 {
				return nil
			}
		}
		edges, end := syntax.EmptyEndText, failedRow
		if row == startRow {
			edges |= syntax.EmptyBeginText
		}
		if b.matches(b.follow(slices.Clone(waiting), edges)) {
			end = matchedRow
		}
		b.next = append(b.next, state(end*width))
	}
	table := b.Table
	table.matched, table.start = state(matchedRow*width), state(startRow*width)
	return &table
}

// follow takes every step from the pending instructions that needs no character, at
// a place with the given edges. It returns the instructions where it had to stop.
func (b *builder) follow(pending []uint32, edges syntax.EmptyOp) []uint32 {
	var waiting []uint32
	for b.search++; len(pending) > 0; b.steps++ {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if b.visited[pc] == b.search {
			continue
		}
		b.visited[pc] = b.search
		switch inst := &b.program.Inst[pc]; inst.Op {
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if missing := syntax.EmptyOp(inst.Arg) &^ edges; missing == 0 {
				pending = append(pending, inst.Out)
			} else if missing == syntax.EmptyEndText {
				waiting = append(waiting, pc)
			}
		default:
			waiting = append(waiting, pc)
		}
	}
	return waiting
}

func (b *builder) matches(waiting []uint32) bool {
	return slices.ContainsFunc(waiting, func(pc uint32) bool { return b.program.Inst[pc].Op == syntax.InstMatch })
}

// rowOf finds or adds the row for a set of instructions.
func (b *builder) rowOf(waiting []uint32) int {
	if len(waiting) == 0 {
		return failedRow
	}
	if b.matches(waiting) {
		return matchedRow
	}
	slices.Sort(waiting)
	key, _ := binary.Append(nil, binary.LittleEndian, waiting) // Any slice of integers can be encoded.
	row, ok := b.known[string(key)]
	if !ok {
		row = len(b.rows)
		b.known[string(key)], b.rows = row, append(b.rows, waiting)
	}
	return row
}
