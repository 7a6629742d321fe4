package validators

import (
	"fmt"

	"github.com/dave/jennifer/jen"
)

// coverage is how much of a field's rules generated code checks. If two apply, the greater one counts.
type coverage int

const (
	// complete means that the conditions accept all valid values, but for extreme ones.
	complete coverage = iota
	// partial means that they also reject some valid values that do occur, such as an IP address with a zone.
	partial
	// unsupported means that only protovalidate can check the field if it is set.
	unsupported
	// unknown means that the generator does not know a rule, so it may even apply to a field that is not set.
	unknown
)

// builder builds the conditions for the rules of one field or message, and records how far they go.
type builder struct {
	*writer
	coverage    coverage
	usedHelpers []*helper
}

// limitCoverage records that a rule is not fully checked. It returns a condition to stand in for the missing one.
func (b *builder) limitCoverage(limit coverage) condition {
	b.coverage = max(b.coverage, limit)
	return always
}

// helper returns the name of the declaration for some content, such as a pattern.
func (b *builder) helper(kind, content string, declare func(name string) jen.Code) *jen.Statement {
	key := kind + " " + content
	if b.helpers[key] == nil {
		name := fmt.Sprintf("%s%s%d", b.out.Prefix(), kind, len(b.helpers)+1)
		b.helpers[key] = &helper{name: name, code: declare(name)}
	}
	b.usedHelpers = append(b.usedHelpers, b.helpers[key])
	return jen.Id(b.helpers[key].name)
}
