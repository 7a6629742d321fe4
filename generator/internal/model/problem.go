package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Position is a place in a .proto file. Line and Column count from 1.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Compare orders positions by file, line and column.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// PositionOf returns where d is declared, or the start of its file if the compiler kept no positions.
func PositionOf(d protoreflect.Descriptor) Position { return declarationOf(d).position() }

// site identifies an element of a file, such as one field of an option, by its path in the file's descriptor.
type site struct {
	file protoreflect.FileDescriptor
	path protoreflect.SourcePath
}

func declarationOf(d protoreflect.Descriptor) site {
	file := d.ParentFile()
	return site{file, file.SourceLocations().ByDescriptor(d).Path}
}

func (s site) child(steps ...int32) site { return site{s.file, slices.Concat(s.path, steps)} }

// exactPosition reports false if the compiler recorded no position for the site itself.
func (s site) exactPosition() (Position, bool) {
	found := s.file.SourceLocations().ByPath(s.path)
	return Position{s.file.Path(), found.StartLine + 1, found.StartColumn + 1}, found.Path != nil
}

// position returns where the site is. If the compiler did not record that, it returns the position
// of the nearest enclosing element: protoc records no positions inside an option's value.
func (s site) position() Position {
	for ; len(s.path) > 0; s.path = s.path[:len(s.path)-1] {
		if at, ok := s.exactPosition(); ok {
			return at
		}
	}
	return Position{s.file.Path(), 1, 1}
}

// Problem is one mistake in a schema. Its message says how to fix it.
type Problem struct {
	Position Position
	Message  string
}

// Problems is every mistake found in a schema.
type Problems []Problem

// Error returns one line for each problem, in order of position.
func (ps Problems) Error() string {
	sorted := slices.SortedStableFunc(slices.Values(ps), func(a, b Problem) int { return a.Position.Compare(b.Position) })
	var lines []string
	seen := map[Problem]bool{} // A mistake in a file's defaults is found once for each event.
	for _, p := range sorted {
		if !seen[p] {
			seen[p] = true
			lines = append(lines, p.Position.String()+": "+p.Message)
		}
	}
	return strings.Join(lines, "\n")
}

func (ps *Problems) add(at Position, format string, args ...any) {
	*ps = append(*ps, Problem{at, fmt.Sprintf(format, args...)})
}
