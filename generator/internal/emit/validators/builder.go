package validators

import (
	"fmt"

	"github.com/dave/jennifer/jen"
)

// coverage says how fully generated code checks a field's rules. The constants go from best to worst.
type coverage int

const (
	// complete means that the conditions accept every valid value, except extreme ones such as a time in the year 10000.
	complete coverage = iota
	// partial means that they also reject some valid values that occur in practice, such as an IP address with a zone.
	partial
	// unsupported means that only protovalidate can check the field if it is set.
	unsupported
	// unknown means that the generator does not know a rule, so it may even apply to a field that is not set.
	unknown
)

// builder builds the conditions for the rules of one field or message, and records their coverage.
type builder struct {
	*writer
	coverage    coverage
	usedHelpers []*helper
}

// limitCoverage records that a rule is not fully checked. It returns a placeholder for the
// missing condition. If the limit is unsupported or unknown, the caller discards all the conditions and calls protovalidate.
func (b *builder) limitCoverage(limit coverage) condition {
	b.coverage = max(b.coverage, limit)
	return always
}

// helper returns the name of a package-level declaration, such as a compiled pattern.
// It calls declare only for the first use of that kind and content in the file.
func (b *builder) helper(kind, content string, declare func(name string) jen.Code) *jen.Statement {
	key := kind + " " + content
	if b.helpers[key] == nil {
		name := fmt.Sprintf("%s%s%d", b.out.Prefix(), kind, len(b.helpers)+1)
		b.helpers[key] = &helper{name: name, code: declare(name)}
	}
	b.usedHelpers = append(b.usedHelpers, b.helpers[key])
	return jen.Id(b.helpers[key].name)
}
