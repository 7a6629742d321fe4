package validators

import (
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"github.com/dave/jennifer/jen"
)

// operand translates an expression whose value is needed. If it cannot, the result's kind is noKind.
func (t translator) operand(e ast.Expr) operand {
	switch e.Kind() {
	case ast.LiteralKind:
		return constantOperand(e.AsLiteral())
	case ast.IdentKind:
		if reference := t.checked.ReferenceMap()[e.ID()]; reference != nil && reference.Value != nil {
			return constantOperand(reference.Value) // The name of an enum value.
		}
		return t.variables[e.AsIdent()]
	case ast.SelectKind:
		return t.selection(e.AsSelect())
	case ast.ComprehensionKind:
		return t.mapMacro(e.AsComprehension())
	case ast.CallKind:
		args := t.operands(argumentsOf(e.AsCall()))
		result := function(e.AsCall().FunctionName(), args)
		result.guard = and(guardsOf(args...), result.guard)
		return result
	}
	return operand{}
}

func (t translator) operands(expressions []ast.Expr) []operand {
	operands := make([]operand, len(expressions))
	for i, e := range expressions {
		operands[i] = t.operand(e)
	}
	return operands
}

func (t translator) selection(s ast.SelectExpr) operand {
	message := t.operand(s.Operand())
	field := t.fieldOf(message, s.FieldName())
	if field == nil || s.IsTestOnly() {
		return operand{}
	}
	result := t.fieldOperand(t.get(message.code, field), field)
	result.guard = and(message.guard, result.guard)
	return result
}

// mapMacro translates the macro map from a list to strings or integers, as in "this.map(item, item.id)".
func (t translator) mapMacro(loop ast.ComprehensionExpr) operand {
	step, list := loop.LoopStep().AsCall(), t.operand(loop.IterRange())
	if step.FunctionName() != operators.Add || list.kind != listKind || step.Args()[1].AsList().Size() != 1 {
		return operand{}
	}
	inner, parameter, elementGuard := t.enterMacro(loop, list)
	value := inner.operand(step.Args()[1].AsList().Elements()[0]).widened()
	goType, ok := map[kind]string{stringKind: "string", intKind: "int64", uintKind: "uint64"}[value.kind]
	if !ok {
		return operand{}
	}
	guard := list.guard
	if each := and(elementGuard, value.guard); !each.isAlways() {
		guard = and(guard, callRules("Items", list.code, predicate(each, parameter)))
	}
	convert := jen.Func().Params(parameter).Id(goType).Values(jen.Return(value.code))
	at := func(code jen.Code) operand { return operand{kind: value.kind, code: code, bits: value.bits} }
	return operand{kind: listKind, code: callRules("Map", list.code, convert).code, guard: guard, item: &element{jen.Id(goType), at}}
}

// function translates a call. The guard of the result does not include those of the arguments.
func function(name string, args []operand) operand {
	switch {
	case name == overloads.Size && len(args) == 1:
		return size(args[0])
	case name == operators.Index:
		return index(args[0], args[1])
	case arithmeticOperators[name] != "":
		return arithmetic(args[0], arithmeticOperators[name], args[1])
	case len(args) == 1:
		return conversion(name, args[0])
	}
	return operand{}
}

func size(o operand) operand {
	result := operand{kind: intKind, narrowType: "int", bits: 48}
	switch o.kind {
	case stringKind:
		result.code = jen.Qual("unicode/utf8", "RuneCountInString").Call(o.code)
	case bytesKind, listKind, mapKind:
		result.code = jen.Len(o.code)
	default:
		return operand{}
	}
	return result
}

func index(collection, at operand) operand {
	var exists condition
	switch position, isConstant := at.constant.(types.Int); {
	case collection.kind == listKind && isConstant && position >= 0 && at.bits < 31:
		exists = compare(jen.Len(collection.code), ">", at.code)
	case collection.kind == mapKind && at.fitsTypeOf(collection.key.at(jen.Null())):
		exists = callRules("HasKey", collection.code, at.code)
	default:
		return operand{}
	}
	result := collection.item.at(jen.Add(collection.code).Index(at.code))
	result.guard = and(exists, result.guard)
	return result
}

func conversion(name string, o operand) operand {
	isInteger := (o.kind == intKind || o.kind == uintKind) && o.constant == nil
	switch {
	case name == overloads.TypeConvertDuration && o.constant != nil:
		return constantOperand(o.constant.ConvertToType(types.DurationType))
	case name == overloads.TypeConvertTimestamp && o.constant != nil:
		return constantOperand(o.constant.ConvertToType(types.TimestampType))
	case name == overloads.TypeConvertDouble && isInteger:
		return operand{kind: doubleKind, code: jen.Float64().Call(o.code)}
	case name == overloads.TypeConvertInt && isInteger && (o.kind == intKind || o.bits < 63):
		return operand{kind: intKind, code: jen.Int64().Call(o.code), bits: o.bits}
	case name == overloads.TypeConvertUint && isInteger:
		return operand{kind: uintKind, code: jen.Uint64().Call(o.code), bits: o.bits, guard: callRules("AtLeast", o.code, jen.Lit(0))}
	}
	return operand{}
}

var arithmeticOperators = map[string]string{
	operators.Add: "+", operators.Subtract: "-", operators.Multiply: "*", operators.Divide: "/", operators.Modulo: "%",
}

// arithmetic translates +, -, *, / and %. The guard of the result rules out overflow and division by zero, which are errors in CEL.
func arithmetic(left operand, operator string, right operand) operand {
	apply := func(a, b jen.Code) jen.Code { return &jen.Statement{a, jen.Op(operator), b} }
	switch {
	case left.constant != nil && right.constant != nil:
		return operand{} // Go calculates with constants at a higher precision than CEL.
	case left.kind == timestampKind:
		return timeArithmetic(left, operator, right)
	case left.kind != right.kind:
		return operand{}
	case left.kind == stringKind:
		return operand{kind: stringKind, code: jen.Parens(apply(left.code, right.code))}
	case left.kind == doubleKind && right.constant != types.Double(0):
		// The conversion keeps the compiler from fusing two operations, which would round differently.
		return operand{kind: doubleKind, code: jen.Float64().Call(apply(left.code, right.code))}
	case left.kind != intKind && left.kind != uintKind && left.kind != durationKind:
		return operand{}
	}
	left, right = left.widened(), right.widened()
	result := operand{kind: left.kind, code: jen.Parens(apply(left.code, right.code))}
	switch operator {
	case "/", "%":
		// A positive divisor rules out both errors: division by zero, and the overflow of MinInt64 / -1.
		result.bits = left.bits
		if right.constant == nil {
			result.guard = callRules("AtLeast", right.code, jen.Lit(1))
		} else if !isPositive(right) {
			return operand{}
		}
		return result
	case "*":
		result.bits = left.bits + right.bits
	default:
		result.bits = max(left.bits, right.bits) + 1
	}
	// A result that may not fit in 64 bits needs a guard at run time.
	const safeBits = 62
	if result.bits > safeBits {
		result.bits = safeBits + 1
		result.guard = callRules("NoOverflow", apply(jen.Float64().Call(left.code), jen.Float64().Call(right.code)))
	}
	if left.kind == uintKind && operator == "-" { // This overflows only by going below zero.
		result.guard = callRules("AtLeast", left.code, right.code)
		result.bits = left.bits
	}
	return result
}

func isPositive(constant operand) bool {
	switch n := constant.constant.(type) {
	case types.Int:
		return n > 0
	case types.Uint:
		return n > 0
	}
	return false
}

// timeArithmetic translates a timestamp plus or minus a duration, or minus another timestamp.
func timeArithmetic(left operand, operator string, right operand) operand {
	shift, isConstant := right.constant.(types.Duration)
	switch {
	case right.kind == timestampKind:
		difference := method(left.code, "Sub", right.code) // On overflow it gives the greatest duration, which NoOverflow refuses.
		guard := and(callRules("InRange", left.code, right.code), callRules("NoOverflow", jen.Float64().Call(difference)))
		return operand{kind: durationKind, code: difference, guard: guard, bits: 63}
	case right.kind != durationKind:
		return operand{}
	case operator == "-" && isConstant && shift.Duration >= 0:
		right = constantOperand(types.Duration{Duration: -shift.Duration})
	case operator == "-":
		return operand{}
	}
	shifted := method(left.code, "Add", right.code)
	return operand{kind: timestampKind, code: shifted, guard: callRules("InRange", left.code, shifted)}
}
