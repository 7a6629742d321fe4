package validators

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
)

var operators = map[protoreflect.Name]string{"const": "==", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}

// numberRule serves numbers, enums and bools.
func (p *proof) numberRule(s subject, r rule) condition {
	switch r.name {
	case "const", "gt", "gte", "lt", "lte":
		return s.bound(r, isBelow, func(r rule) condition { return compare(s.code, operators[r.name], p.number(r.value)) })
	case "in", "not_in":
		code, goType := s.code, gofile.ScalarType(s.field.Desc.Kind())
		if s.field.Enum != nil {
			code, goType = jen.Int32().Call(code), "int32"
		}
		return p.among(code, goType, members(r, p.numberText)).is(r.name == "in")
	case "finite":
		return call("Finite", s.code)
	case "defined_only":
		return p.defined(s.code, s.field.Enum)
	}
	return p.fallsShort(unknown)
}

// bound returns the condition for a constant or a bound. Two bounds are one rule, which
// comes with the lower: they exclude the values between them if the upper is below it.
func (s subject) bound(r rule, below func(a, b protoreflect.Value) bool, holds func(rule) condition) condition {
	lower, hasLower := s.rule("gt", "gte")
	upper, hasUpper := s.rule("lt", "lte")
	switch {
	case r.name == "const" || !hasLower || !hasUpper:
		return holds(r)
	case r.name == upper.name:
		return condition{}
	case below(upper.value, lower.value):
		return or(holds(lower), holds(upper))
	}
	return and(holds(lower), holds(upper))
}

func isBelow(a, b protoreflect.Value) bool {
	switch a.Interface().(type) {
	case int32, int64:
		return a.Int() < b.Int()
	case uint32, uint64:
		return a.Uint() < b.Uint()
	}
	return a.Float() < b.Float()
}

func (p *proof) number(value protoreflect.Value) jen.Code {
	switch number := value.Interface().(type) {
	case float32:
		if math.IsInf(value.Float(), 0) {
			return jen.Float32().Call(p.number(protoreflect.ValueOfFloat64(value.Float())))
		}
	case float64:
		if math.IsInf(number, 0) {
			return jen.Qual("math", "Inf").Call(jen.Lit(cmp.Compare(number, 0)))
		}
	}
	return jen.Id(p.numberText(value))
}

// numberText returns a Go constant. There is none for NaN or an infinity, so those are left to protovalidate.
func (p *proof) numberText(value protoreflect.Value) string {
	switch value.Interface().(type) {
	case float32, float64:
		if number := value.Float(); number == 0 {
			return "0" // Also for minus zero, which would be a duplicate case.
		} else if math.IsNaN(number) || math.IsInf(number, 0) {
			p.fallsShort(needsCEL)
			return "0"
		}
	}
	return fmt.Sprint(value.Interface())
}

// defined is the condition that an enum has a value with the number in code.
func (p *proof) defined(code jen.Code, enum *protogen.Enum) condition {
	var numbers []int
	for _, value := range enum.Values {
		numbers = append(numbers, int(value.Desc.Number()))
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	if first, last := numbers[0], numbers[len(numbers)-1]; last-first+1 == len(numbers) {
		return and(compare(code, ">=", jen.Lit(first)), compare(code, "<=", jen.Lit(last)))
	}
	constants := make([]string, len(numbers))
	for i, number := range numbers {
		constants[i] = strconv.Itoa(number)
	}
	return p.among(jen.Int32().Call(code), "int32", constants)
}

// members converts the values of a rule that is a list.
func members[T any](r rule, convert func(protoreflect.Value) T) []T {
	converted := make([]T, r.value.List().Len())
	for i := range converted {
		converted[i] = convert(r.value.List().Get(i))
	}
	return converted
}

// among is the condition that code equals one of the constants. It declares a
// switch, which the compiler makes a binary search or a jump table.
func (p *proof) among(code jen.Code, goType string, constants []string) condition {
	seen := map[string]bool{}
	cases := strings.Join(slices.DeleteFunc(constants, func(constant string) bool {
		repeated := seen[constant]
		seen[constant] = true
		return repeated
	}), ", ")
	set := p.share("set", goType+" "+cases, func(name string) jen.Code {
		return jen.Func().Id(name).Params(jen.Id(elementName).Id(goType)).Bool().Block(
			jen.Switch(jen.Id(elementName)).Block(jen.Case(jen.Id(cases)).Block(jen.Return(jen.True()))),
			jen.Return(jen.False()),
		)
	})
	return condition{code: set.Call(code)}
}
