package validators

import (
	"strconv"
	"time"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// timestampRule takes a subject of type time.Time.
func (b *builder) timestampRule(s subject, r validation.Rule) condition {
	switch r.Name {
	case "const", "gt", "gte", "lt", "lte":
		return s.bound(r, func(r validation.Rule) condition {
			return compareTimes(s.code, boundOperators[r.Name], timeLiteral(validation.TimeOf(r.Argument())))
		})
	case "lt_now":
		return compareTimes(s.code, "<=", now())
	case "gt_now":
		return compareTimes(s.code, ">=", now())
	case "within":
		return callRules("Within", s.code, jen.Id(b.duration(r.Argument())))
	}
	return b.limitCoverage(unknown)
}

func compareTimes(left jen.Code, operator string, right jen.Code) condition {
	return compare(method(left, "Compare", right), operator, jen.Lit(0))
}

func now() jen.Code { return jen.Qual("time", "Now").Call() }

func timeLiteral(t time.Time) jen.Code {
	return jen.Qual("time", "Unix").Call(jen.Id(strconv.FormatInt(t.Unix(), 10)), jen.Lit(t.Nanosecond()))
}

// durationRule takes a subject of type time.Duration.
func (b *builder) durationRule(s subject, r validation.Rule) condition {
	switch r.Name {
	case "const", "gt", "gte", "lt", "lte":
		return s.bound(r, func(r validation.Rule) condition {
			return compare(s.code, boundOperators[r.Name], jen.Id(b.duration(r.Argument())))
		})
	case "in", "not_in":
		return b.inSet(jen.Int64().Call(s.code), "int64", convertArguments(r, b.duration)).negatedUnless(r.Name == "in")
	}
	return b.limitCoverage(unknown)
}

// duration returns the argument of a rule as a Go constant.
func (b *builder) duration(argument protoreflect.Value) string {
	d := validation.DurationOf(argument)
	if compiled, err := validation.DurationInCEL(d); err != nil || compiled != d {
		b.limitCoverage(unsupported)
	}
	return nanoseconds(d)
}

func nanoseconds(d time.Duration) string {
	if d != 0 && d%time.Second == 0 {
		return strconv.FormatInt(int64(d/time.Second), 10) + "e9"
	}
	return strconv.FormatInt(int64(d), 10)
}

// fieldMaskRule takes a subject that is the paths of a field mask.
func (b *builder) fieldMaskRule(s subject, r validation.Rule) condition {
	countUnderArguments := func() jen.Code {
		roots := convertArguments(r, func(root protoreflect.Value) jen.Code { return jen.Lit(root.String()) })
		return callRules("PathsUnder", s.code, jen.List(roots...)).code
	}
	switch r.Name {
	case "const":
		arguments := []jen.Code{s.code}
		for _, path := range r.Argument().Message().Interface().(*fieldmaskpb.FieldMask).GetPaths() {
			arguments = append(arguments, jen.Lit(path))
		}
		return callRules("PathsEqual", arguments...)
	case "in":
		return compare(countUnderArguments(), "==", jen.Len(s.code))
	case "not_in":
		return compare(countUnderArguments(), "==", jen.Lit(0))
	}
	return b.limitCoverage(unknown)
}
