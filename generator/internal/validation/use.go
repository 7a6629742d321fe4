package validation

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Use is a way in which a CEL rule depends on a field. The field may be in any message below the one with the rule.
type Use int

const (
	// TestsPresence is has(field), in a place where the rule could fail because it is false.
	TestsPresence Use = iota
	// ComparesOrder is a comparison by <, <=, > or >=.
	ComparesOrder
	// ComparesWithField is a comparison with another field by == or !=.
	ComparesWithField
)

type fieldUse struct {
	field protoreflect.FullName
	use   Use
}

// fieldUses maps each use of a field to the text of one expression that has it.
type fieldUses map[fieldUse]string

// ExpressionUsing returns a CEL rule that uses the field in that way, or "". It knows the
// rules that have been read, which after loading a schema are those of all its payloads.
func (r *Reader) ExpressionUsing(use Use, field *protogen.Field) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cel.uses[fieldUse{field.Desc.FullName(), use}]
}

func (uses fieldUses) record(expression *Expression) {
	for _, selection := range ast.MatchDescendants(ast.NavigateAST(expression.Checked), ast.KindMatcher(ast.SelectKind)) {
		if use, ok := useOf(selection); ok {
			message := protoreflect.FullName(selection.Children()[0].Type().TypeName())
			field := message.Append(protoreflect.Name(selection.AsSelect().FieldName()))
			uses[fieldUse{field, use}] = OneLine(expression.Text)
		}
	}
}

func useOf(selection ast.NavigableExpr) (use Use, ok bool) {
	if selection.AsSelect().IsTestOnly() {
		return TestsPresence, !isOnlyNegated(selection)
	}
	parent, ok := selection.Parent()
	if !ok {
		return 0, false
	}
	switch parent.AsCall().FunctionName() {
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return ComparesOrder, true
	case operators.Equals, operators.NotEquals:
		return ComparesWithField, !slices.ContainsFunc(parent.AsCall().Args(), func(e ast.Expr) bool { return e.Kind() != ast.SelectKind })
	}
	return 0, false
}

// isOnlyNegated reports whether e is under an odd number of ! and otherwise only under && and ||.
// Its rule then cannot fail because e is false.
func isOnlyNegated(e ast.NavigableExpr) bool {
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
