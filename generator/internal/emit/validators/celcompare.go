package validators

import (
	"math"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/dave/jennifer/jen"
)

// comparisons has, for each CEL operator, the Go operator that holds when CEL gives true, and the one that holds
// when it gives false. Ordering a NaN is an error in CEL, and in Go neither of the two operators then holds.
var comparisons = map[string]map[bool]string{
	operators.Equals:        {true: "==", false: "!="},
	operators.NotEquals:     {true: "!=", false: "=="},
	operators.Less:          {true: "<", false: ">="},
	operators.LessEquals:    {true: "<=", false: ">"},
	operators.Greater:       {true: ">", false: "<="},
	operators.GreaterEquals: {true: ">=", false: "<"},
}

func (t translator) comparison(function string, left, right ast.Expr, wanted bool) condition {
	operator := comparisons[function][wanted]
	if t.checked.GetType(left.ID()).Kind() == types.BoolKind && (operator == "==" || operator == "!=") {
		equal := operator == "=="
		return or(
			and(t.evaluatesTo(left, true), t.evaluatesTo(right, equal)),
			and(t.evaluatesTo(left, false), t.evaluatesTo(right, !equal)),
		)
	}
	return t.compareOperands(t.operand(left), operator, t.operand(right))
}

func (t translator) compareOperands(left operand, operator string, right operand) condition {
	left, right = left.asKind(right.kind), right.asKind(left.kind)
	if left.kind != right.kind {
		return t.limitCoverage(unsupported)
	}
	guard := guardsOf(left, right)
	switch left.kind {
	case intKind, uintKind:
		if !left.fitsTypeOf(right) && !right.fitsTypeOf(left) {
			left, right = left.widened(), right.widened()
		}
		return and(guard, compare(left.code, operator, right.code))
	case doubleKind, stringKind, durationKind:
		return and(guard, compare(left.code, operator, right.code))
	case timestampKind:
		return and(guard, compareTimes(left.code, operator, right.code))
	}
	return t.limitCoverage(unsupported)
}

// membership translates "value in collection".
func (t translator) membership(value, collection ast.Expr, wanted bool) condition {
	member := t.operand(value)
	if collection.Kind() == ast.ListKind && collection.AsList().Size() > 0 {
		var terms []condition
		seen := map[ref.Val]bool{}
		for _, element := range t.operands(collection.AsList().Elements()) {
			if element.constant == nil { // An error in any element would be an error of the whole list.
				return t.limitCoverage(unsupported)
			}
			if !seen[element.constant] { // go vet, and so go test, refuses a comparison that is repeated.
				seen[element.constant] = true
				terms = append(terms, t.compareOperands(member, comparisons[operators.Equals][wanted], element))
			}
		}
		if wanted {
			return or(terms...)
		}
		return and(terms...)
	}
	var found condition
	within := t.operand(collection)
	switch {
	case within.kind == listKind && within.item.isScalar() && member.fitsTypeOf(within.item.at(jen.Null())):
		found = conditionOf(jen.Qual("slices", "Contains").Call(within.code, member.code))
	case within.kind == mapKind && member.fitsTypeOf(within.key.at(jen.Null())):
		found = callRules("HasKey", within.code, member.code)
	default:
		return t.limitCoverage(unsupported)
	}
	return and(guardsOf(member, within), found.negatedUnless(wanted))
}

// asKind converts an integer constant to another kind of number, if that is exact.
// CEL allows "this > 0" on an unsigned or floating-point value.
func (o operand) asKind(wanted kind) operand {
	const exactInDouble = 1 << 53
	n, ok := o.constant.(types.Int)
	var converted ref.Val
	switch {
	case ok && wanted == uintKind && n >= 0:
		converted = types.Uint(n)
	case ok && wanted == doubleKind && -exactInDouble <= n && n <= exactInDouble:
		converted = types.Double(n)
	default:
		return o
	}
	return constantOperand(converted)
}

// fitsTypeOf reports whether Go accepts o where it expects the type of other.
func (o operand) fitsTypeOf(other operand) bool {
	if o.kind != other.kind || o.kind == noKind {
		return false
	}
	if o.constant == nil || other.narrowType == "" {
		return o.narrowType == other.narrowType
	}
	switch n := o.constant.(type) {
	case types.Int:
		return math.MinInt32 <= n && n <= math.MaxInt32
	case types.Uint:
		return n <= math.MaxUint32
	}
	return false
}
