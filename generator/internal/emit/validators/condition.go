package validators

import (
	"slices"

	"github.com/dave/jennifer/jen"
)

// condition is a Go expression of type bool. The zero condition always holds, and has no code.
type condition struct {
	code jen.Code
	// operator is "&&" or "||" if that is the outermost one.
	operator string
}

func (c condition) isTrivial() bool { return c.code == nil }

func compare(left jen.Code, operator string, right jen.Code) condition {
	return condition{code: &jen.Statement{left, jen.Op(operator), right}}
}

// call is a call to a function of package rules.
func call(function string, arguments ...jen.Code) condition {
	return condition{code: jen.Qual(rulesPackage, function).Call(arguments...)}
}

// is returns c, or its negation. The code of c has to be an operand.
func (c condition) is(wanted bool) condition {
	if wanted {
		return c
	}
	return condition{code: jen.Op("!").Add(c.code)}
}

func and(terms ...condition) condition { return join("&&", "", terms) }

// lines is [and] with a line for each term.
func lines(terms ...condition) condition { return join("&&", "\n", terms) }

func or(terms ...condition) condition {
	if slices.ContainsFunc(terms, condition.isTrivial) {
		return condition{}
	}
	return join("||", "", terms)
}

func join(operator, after string, terms []condition) condition {
	terms = slices.DeleteFunc(slices.Clone(terms), condition.isTrivial)
	switch len(terms) {
	case 0:
		return condition{}
	case 1:
		return terms[0]
	}
	code := &jen.Statement{}
	for i, term := range terms {
		if i > 0 {
			code.Op(operator + after)
		}
		if term.operator == "||" && operator == "&&" {
			code.Parens(term.code)
		} else {
			code.Add(term.code)
		}
	}
	return condition{code, operator}
}
