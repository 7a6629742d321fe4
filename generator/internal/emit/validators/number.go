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
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

var boundOperators = map[protoreflect.Name]string{"const": "==", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}

// numberRule returns the condition for a rule on numbers, enums and bools.
func (b *builder) numberRule(s subject, r validation.Rule) condition {
	switch r.Name {
	case "const", "gt", "gte", "lt", "lte":
		return s.bound(r, func(r validation.Rule) condition {
			return compare(s.code, boundOperators[r.Name], b.number(r.Argument()))
		})
	case "in", "not_in":
		code, goType := s.code, gofile.ScalarType(s.field.Desc.Kind())
		if s.field.Enum != nil {
			code, goType = jen.Int32().Call(code), "int32"
		}
		return b.inSet(code, goType, convertArguments(r, b.numberText)).negatedUnless(r.Name == "in")
	case "finite":
		return callRules("Finite", s.code)
	case "defined_only":
		return b.defined(s.code, s.field.Enum)
	}
	return b.limitCoverage(unknown)
}

// bound returns the condition for a constant or a bound. Two bounds that exclude a range
// make one condition together, which is returned for the lower bound.
func (s subject) bound(r validation.Rule, conditionFor func(validation.Rule) condition) condition {
	if r.Name == "const" || !s.rules.ExcludesRange() {
		return conditionFor(r)
	}
	upper, _ := s.rules.Find("lt", "lte")
	if r.Name == upper.Name {
		return always
	}
	return or(conditionFor(r), conditionFor(upper))
}

func (b *builder) number(value protoreflect.Value) jen.Code {
	switch number := value.Interface().(type) {
	case float32:
		if math.IsInf(value.Float(), 0) {
			return jen.Float32().Call(b.number(protoreflect.ValueOfFloat64(value.Float())))
		}
	case float64:
		if math.IsInf(number, 0) {
			return jen.Qual("math", "Inf").Call(jen.Lit(cmp.Compare(number, 0)))
		}
	}
	return jen.Id(b.numberText(value))
}

// numberText returns a Go constant. There is none for NaN or an infinity, so those are left to protovalidate.
func (b *builder) numberText(value protoreflect.Value) string {
	switch value.Interface().(type) {
	case float32, float64:
		if number := value.Float(); number == 0 {
			return "0" // Also for minus zero, which would be a duplicate case.
		} else if math.IsNaN(number) || math.IsInf(number, 0) {
			b.limitCoverage(unsupported)
			return "0"
		}
	}
	return fmt.Sprint(value.Interface())
}

// defined returns the condition that an enum has a value with the number in code.
func (b *builder) defined(code jen.Code, enum *protogen.Enum) condition {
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
	return b.inSet(jen.Int32().Call(code), "int32", constants)
}

func convertArguments[T any](r validation.Rule, convert func(protoreflect.Value) T) []T {
	converted := make([]T, len(r.Arguments))
	for i, argument := range r.Arguments {
		converted[i] = convert(argument)
	}
	return converted
}

// inSet returns the condition that code, of type goType, equals one of the constants.
// It declares a switch, which the compiler turns into a binary search or a jump table.
func (b *builder) inSet(code jen.Code, goType string, constants []string) condition {
	seen := map[string]bool{}
	cases := strings.Join(slices.DeleteFunc(constants, func(constant string) bool {
		repeated := seen[constant]
		seen[constant] = true
		return repeated
	}), ", ")
	tag := jen.Id("value")
	if goType == "[]byte" {
		tag = jen.String().Call(tag)
	}
	isMember := b.helper("inSet", goType+" "+cases, func(name string) jen.Code {
		return jen.Func().Id(name).Params(jen.Id("value").Id(goType)).Bool().Block(
			jen.Switch(tag).Block(jen.Case(jen.Id(cases)).Block(jen.Return(jen.True()))),
			jen.Return(jen.False()),
		)
	})
	return conditionOf(isMember.Call(code))
}
