package validators

import (
	"fmt"
	"maps"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// translator turns the common kinds of CEL expression into Go.
//
// A CEL expression gives true, false or an error, so the opposite of "is true" is not "is
// false". The translator therefore never negates a condition. It is told which result is
// wanted, and returns a condition that holds only if CEL gives that result. Where CEL would
// give an error, as on an overflow, neither condition holds, and protovalidate reports it.
type translator struct {
	*builder
	checked   *ast.AST
	variables map[string]operand
	// depth is the number of macros, such as all, around the current expression.
	depth int
}

// expression returns the condition that a CEL rule passes. If the rule has
// anything that is not translated, the builder's coverage says so.
func (b *builder) expression(e *validation.Expression, this operand) condition {
	t := translator{builder: b, checked: e.Checked}
	guard := this.guard
	this.guard = always // It is checked once for the whole rule.
	t.variables = map[string]operand{"this": this, "now": {kind: timestampKind, code: now()}}
	passes := t.passes(e.Checked.Expr())
	if passes.isNever {
		return b.limitCoverage(unsupported)
	}
	return and(guard, passes)
}

// passes returns the condition that e gives true or the empty string.
func (t translator) passes(e ast.Expr) condition {
	switch {
	case e.AsCall().FunctionName() == operators.Conditional:
		return t.conditional(e.AsCall().Args(), t.passes)
	case t.checked.GetType(e.ID()).Kind() != types.StringKind:
		return t.evaluatesTo(e, true)
	case e.AsLiteral() == types.String(""):
		return always
	}
	return never // Any other string is assumed to be an error message. If it turns out to be empty, protovalidate accepts the payload.
}

// conditional translates "test ? a : b". It translates only the results of test that can lead to success.
func (t translator) conditional(args []ast.Expr, branch func(ast.Expr) condition) condition {
	result := never
	for i, testResult := range []bool{true, false} {
		if succeeds := branch(args[1+i]); !succeeds.isNever {
			result = or(result, and(t.evaluatesTo(args[0], testResult), succeeds))
		}
	}
	return result
}

// evaluatesTo returns the condition that e evaluates to wanted.
func (t translator) evaluatesTo(e ast.Expr, wanted bool) condition {
	switch {
	case e.AsLiteral() == types.Bool(wanted):
		return always
	case e.AsLiteral() == types.Bool(!wanted):
		return never
	case e.Kind() == ast.ComprehensionKind:
		return t.quantifier(e.AsComprehension(), wanted)
	case e.AsSelect().IsTestOnly():
		return t.hasField(e.AsSelect(), wanted)
	case e.Kind() == ast.CallKind && e.AsCall().FunctionName() != operators.Index:
		return t.callEvaluatesTo(e.AsCall(), wanted)
	}
	value := t.operand(e)
	if value.kind != boolKind {
		return t.limitCoverage(unsupported)
	}
	return and(value.guard, conditionOf(value.code).negatedUnless(wanted))
}

func (t translator) callEvaluatesTo(c ast.CallExpr, wanted bool) condition {
	switch function, args := c.FunctionName(), argumentsOf(c); function {
	case operators.LogicalNot:
		return t.evaluatesTo(args[0], !wanted)
	case operators.LogicalAnd, operators.LogicalOr:
		// In CEL, "false && x" is false and "true || x" is true on either side, even if x is an error.
		if (function == operators.LogicalAnd) == wanted {
			return and(t.evaluatesTo(args[0], wanted), t.evaluatesTo(args[1], wanted))
		}
		return or(t.evaluatesTo(args[0], wanted), t.evaluatesTo(args[1], wanted))
	case operators.Conditional:
		return t.conditional(args, func(branch ast.Expr) condition { return t.evaluatesTo(branch, wanted) })
	case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return t.comparison(function, args[0], args[1], wanted)
	case operators.In:
		return t.membership(args[0], args[1], wanted)
	default:
		return t.boolFunction(function, t.operands(args), wanted)
	}
}

// argumentsOf returns a call's arguments, with the receiver of a method first.
func argumentsOf(c ast.CallExpr) []ast.Expr {
	if c.IsMemberFunction() {
		return append([]ast.Expr{c.Target()}, c.Args()...)
	}
	return c.Args()
}

func (t translator) hasField(selection ast.SelectExpr, wanted bool) condition {
	message := t.operand(selection.Operand())
	field := t.fieldOf(message, selection.FieldName())
	if field == nil {
		return t.limitCoverage(unsupported)
	}
	has := t.has(message.code, field, wanted)
	if message.mayBeUnset && !isSetIfNonZero(field) { // A nil message has no field set.
		if wanted {
			has = and(compare(message.code, "!=", jen.Nil()), has)
		} else {
			has = or(compare(message.code, "==", jen.Nil()), has)
		}
	}
	return and(message.guard, has)
}

// quantifier translates the macros all and exists.
func (t translator) quantifier(loop ast.ComprehensionExpr, wanted bool) condition {
	step := loop.LoopStep().AsCall()
	collection := t.operand(loop.IterRange())
	isAll, isExists := step.FunctionName() == operators.LogicalAnd, step.FunctionName() == operators.LogicalOr
	isCollection := collection.kind == listKind || collection.kind == mapKind
	if (!isAll && !isExists) || !isCollection {
		return t.limitCoverage(unsupported)
	}
	inner, parameter, elementGuard := t.enterMacro(loop, collection)
	test := predicate(and(elementGuard, inner.evaluatesTo(step.Args()[1], wanted)), parameter)
	var function *jen.Statement
	// To make all true or exists false, every element has to give the wanted result. Otherwise one is enough.
	switch needsEvery := isAll == wanted; {
	case collection.kind == mapKind && needsEvery:
		function = jen.Qual(rulesPackage, "AllKeys")
	case collection.kind == mapKind:
		function = jen.Qual(rulesPackage, "AnyKey")
	case needsEvery:
		function = jen.Qual(rulesPackage, "Items")
	default:
		function = jen.Qual("slices", "ContainsFunc")
	}
	return and(collection.guard, conditionOf(function.Call(collection.code, test)))
}

// enterMacro returns the translator for the body of a macro, the Go parameter for
// the macro's variable, and the guard that the caller has to check for each element.
func (t translator) enterMacro(loop ast.ComprehensionExpr, collection operand) (inner translator, parameter jen.Code, guard condition) {
	t.depth++
	name := jen.Id("element")
	if t.depth > 1 {
		name = jen.Id(fmt.Sprint("element", t.depth))
	}
	variable := collection.item
	if collection.kind == mapKind {
		variable = collection.key
	}
	value := variable.at(name)
	guard, value.guard = value.guard, always
	t.variables = maps.Clone(t.variables)
	t.variables[loop.IterVar()] = value
	return t, jen.Add(name).Add(variable.goType), guard
}

// stringTests maps the CEL methods that look for one string in another to the functions of package strings.
var stringTests = map[string]string{overloads.StartsWith: "HasPrefix", overloads.EndsWith: "HasSuffix", overloads.Contains: "Contains"}

// formatTests maps each of protovalidate's CEL methods to the standard rule that checks the same format.
var formatTests = map[string]protoreflect.Name{
	"isEmail": "email", "isHostname": "hostname", "isIp": "ip", "isUri": "uri", "isUriRef": "uri_ref",
}

// boolFunction translates a call to a function that returns a bool.
func (t translator) boolFunction(function string, args []operand, wanted bool) condition {
	result := t.boolFunctionCall(function, args, wanted)
	if result == nil {
		return t.limitCoverage(unsupported)
	}
	return and(guardsOf(args...), conditionOf(result).negatedUnless(wanted))
}

// boolFunctionCall returns the Go call for a function, or nil.
func (t translator) boolFunctionCall(function string, args []operand, wanted bool) jen.Code {
	switch {
	case stringTests[function] != "" && hasKinds(args, stringKind, stringKind):
		return jen.Qual("strings", stringTests[function]).Call(args[0].code, args[1].code)
	case function == overloads.Matches && hasKinds(args, stringKind, stringKind) && isPattern(args[1]):
		return method(t.pattern(string(args[1].constant.(types.String))), "MatchString", args[0].code)
	case formatTests[function] != "" && hasKinds(args, stringKind):
		// A partial check also rejects some valid strings, so it cannot show that one is invalid.
		if format := formats[formatTests[function]]; wanted || format.coverage == complete {
			return format.check(args[0].code).code
		}
	case function == "unique" && hasKinds(args, listKind) && args[0].item.isScalar():
		return callRules("Unique", args[0].code).code
	}
	return nil
}
