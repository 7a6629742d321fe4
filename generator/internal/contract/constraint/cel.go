package constraint

import (
	"slices"
	"sync"

	rulecel "buf.build/go/protovalidate/cel"
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Lib(rulecel.NewLibrary()), cel.EnableMacroCallTracking())
})

// Conditions returns the conditions that all have to hold for a CEL rule to
// pass, each in a standard spelling and without the rule's error text.
func Conditions(expression string) []string {
	env, err := celEnvironment()
	if err != nil {
		return []string{expression}
	}
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return []string{expression}
	}
	var conditions []string
	for _, e := range conjuncts(parsed.NativeRep().Expr()) {
		text, err := cel.ExprToString(e, parsed.NativeRep().SourceInfo())
		if err != nil {
			return []string{expression}
		}
		conditions = append(conditions, text)
	}
	return conditions
}

func conjuncts(e ast.Expr) []ast.Expr {
	if e.Kind() == ast.LiteralKind && (e.AsLiteral() == types.True || e.AsLiteral() == types.String("")) {
		return nil
	}
	switch call, args := e.AsCall().FunctionName(), e.AsCall().Args(); {
	case call == operators.LogicalAnd:
		return slices.Concat(conjuncts(args[0]), conjuncts(args[1]))
	case call == operators.Conditional && isErrorText(args[2]):
		return slices.Concat(conjuncts(args[0]), conjuncts(args[1]))
	case call == operators.Conditional && isErrorText(args[1]):
		return slices.Concat(conjuncts(negate(args[0])), conjuncts(args[2]))
	}
	return []ast.Expr{e}
}

// isErrorText reports whether e is a string that cannot be empty.
func isErrorText(e ast.Expr) bool {
	switch call := e.AsCall(); call.FunctionName() {
	case "format":
		return isErrorText(call.Target())
	case operators.Add:
		return slices.ContainsFunc(call.Args(), isErrorText)
	}
	text, ok := e.AsLiteral().(types.String)
	return ok && text != ""
}

func negate(e ast.Expr) ast.Expr {
	if e.AsCall().FunctionName() == operators.LogicalNot {
		return e.AsCall().Args()[0]
	}
	return ast.NewExprFactory().NewCall(0, operators.LogicalNot, e)
}
