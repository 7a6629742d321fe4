package model

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Use is a way in which a CEL rule depends on a field of a message, which may be far below the rule.
type Use int

const (
	// NeedsSet is has(field), anywhere that the rule could fail for its being false.
	NeedsSet Use = iota
	// Orders is <, <=, > or >=.
	Orders
	// Equates is == or != with another field.
	Equates
)

type fieldUse struct {
	field protoreflect.FullName
	use   Use
}

// fieldUses has an expression for each use.
type fieldUses map[fieldUse]string

// RuleThat returns the expression of a payload's rule that uses the field in that way, or nothing.
func (s *Schema) RuleThat(use Use, field *protogen.Field) string {
	return s.uses[fieldUse{field.Desc.FullName(), use}]
}

func (uses fieldUses) record(expression string, checked *ast.AST) {
	for _, e := range ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.SelectKind)) {
		if use, ok := useOf(e); ok {
			message := protoreflect.FullName(e.Children()[0].Type().TypeName())
			uses[fieldUse{message.Append(protoreflect.Name(e.AsSelect().FieldName())), use}] = oneLine(expression)
		}
	}
}

func useOf(selection ast.NavigableExpr) (use Use, ok bool) {
	if selection.AsSelect().IsTestOnly() {
		return NeedsSet, !isNegated(selection)
	}
	parent, ok := selection.Parent()
	if !ok {
		return 0, false
	}
	switch parent.AsCall().FunctionName() {
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return Orders, true
	case operators.Equals, operators.NotEquals:
		return Equates, !slices.ContainsFunc(parent.AsCall().Args(), func(e ast.Expr) bool { return e.Kind() != ast.SelectKind })
	}
	return 0, false
}

// isNegated reports whether e's being false can only help its rule to pass.
func isNegated(e ast.NavigableExpr) bool {
	negated := false
	for parent, ok := e.Parent(); ok; parent, ok = parent.Parent() {
		switch parent.AsCall().FunctionName() {
		case operators.LogicalNot:
			negated = !negated
		case operators.LogicalAnd, operators.LogicalOr:
		default:
			return false
		}
	}
	return negated
}
