package validators

import (
	"slices"

	"github.com/dave/jennifer/jen"
)

// condition is a Go expression of type bool.
type condition struct {
	code jen.Code
	// operator is "&&" or "||" if that is the outermost one.
	operator string
	isNever  bool
	// comment, if not nil, goes above a condition that has a line of its own.
	comment jen.Code
}

var (
	// always is the zero condition, and has no code.
	always = condition{}
	never  = condition{code: jen.False(), isNever: true}
)

func (c condition) isAlways() bool { return c.code == nil }

// orTrue returns the code of c, or "true" if c always holds and so has none.
func (c condition) orTrue() jen.Code {
	if c.isAlways() {
		return jen.True()
	}
	return c.code
}

// conditionOf turns a Go expression of type bool, such as a call, into a condition.
func conditionOf(operand jen.Code) condition { return condition{code: operand} }

// negatedUnless returns c if wanted is true, and otherwise its negation.
// The code of c must be a call or a name, since no parentheses are added.
func (c condition) negatedUnless(wanted bool) condition {
	if wanted {
		return c
	}
	return conditionOf(jen.Op("!").Add(c.code))
}

func compare(left jen.Code, operator string, right jen.Code) condition {
	return condition{code: &jen.Statement{left, jen.Op(operator), right}}
}

// callRules returns a call to a function of package rules.
func callRules(function string, arguments ...jen.Code) condition {
	return conditionOf(jen.Qual(rulesPackage, function).Call(arguments...))
}

// predicate returns a function literal that returns c.
func predicate(c condition, parameters ...jen.Code) jen.Code {
	return jen.Func().Params(parameters...).Bool().Values(jen.Return(c.orTrue())) // Unlike a Block, this stays on one line.
}

func and(terms ...condition) condition {
	if slices.ContainsFunc(terms, func(term condition) bool { return term.isNever }) {
		return never
	}
	return join("&&", slices.DeleteFunc(slices.Clone(terms), condition.isAlways), always)
}

func or(terms ...condition) condition {
	if slices.ContainsFunc(terms, condition.isAlways) {
		return always
	}
	return join("||", slices.DeleteFunc(slices.Clone(terms), func(term condition) bool { return term.isNever }), never)
}

func join(operator string, terms []condition, ifNone condition) condition {
	switch len(terms) {
	case 0:
		return ifNone
	case 1:
		return terms[0]
	}
	code := jen.Add(terms[0].operandOf(operator))
	for _, term := range terms[1:] {
		code.Op(operator).Add(term.operandOf(operator))
	}
	return condition{code: code, operator: operator}
}

// andOnLines is [and] with a line for each term.
func andOnLines(terms []condition) condition {
	code := &jen.Statement{}
	for _, term := range slices.DeleteFunc(slices.Clone(terms), condition.isAlways) {
		if len(*code) > 0 {
			code.Op("&&\n")
		}
		if term.comment != nil {
			code.Add(term.comment).Line()
		}
		code.Add(term.operandOf("&&"))
	}
	return condition{code: code, operator: "&&"}
}

// operandOf returns the code, in parentheses if the operator binds more tightly than the code's own.
func (c condition) operandOf(operator string) jen.Code {
	if c.operator == "||" && operator == "&&" {
		return jen.Parens(c.code)
	}
	return c.code
}
