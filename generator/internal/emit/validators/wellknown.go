package validators

import (
	"strconv"
	"time"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

func (p *proof) timestampRule(s subject, r rule) condition {
	s = s.through("AsTime")
	relative := func(operator string, to jen.Code) condition {
		return compare(jen.Add(s.code).Dot("Compare").Call(to), operator, jen.Lit(0))
	}
	switch r.name {
	case "const", "gt", "gte", "lt", "lte":
		below := func(a, b protoreflect.Value) bool { return timeOf(a).Before(timeOf(b)) }
		return s.bound(r, below, func(r rule) condition {
			t := timeOf(r.value)
			return relative(operators[r.name], jen.Qual("time", "Unix").Call(jen.Id(strconv.FormatInt(t.Unix(), 10)), jen.Lit(t.Nanosecond())))
		})
	case "lt_now":
		return relative("<=", jen.Qual("time", "Now").Call())
	case "gt_now":
		return relative(">=", jen.Qual("time", "Now").Call())
	case "within":
		return call("Within", s.code, jen.Id(p.nanoseconds(r.value)))
	}
	return p.fallsShort(unknown)
}

func (p *proof) durationRule(s subject, r rule) condition {
	s = s.through("AsDuration")
	switch r.name {
	case "const", "gt", "gte", "lt", "lte":
		below := func(a, b protoreflect.Value) bool { return durationOf(a) < durationOf(b) }
		return s.bound(r, below, func(r rule) condition { return compare(s.code, operators[r.name], jen.Id(p.nanoseconds(r.value))) })
	case "in", "not_in":
		return p.among(jen.Int64().Call(s.code), "int64", members(r, p.nanoseconds)).is(r.name == "in")
	}
	return p.fallsShort(unknown)
}

// nanoseconds returns a duration as a Go constant.
func (p *proof) nanoseconds(value protoreflect.Value) string {
	d := durationOf(value)
	if compiled, err := model.DurationInCEL(d); err != nil || compiled != d {
		p.fallsShort(needsCEL)
	}
	if d != 0 && d%time.Second == 0 {
		return strconv.FormatInt(int64(d/time.Second), 10) + "e9"
	}
	return strconv.FormatInt(int64(d), 10)
}

func (p *proof) fieldMaskRule(s subject, r rule) condition {
	paths := s.through("GetPaths").code
	under := func() jen.Code {
		roots := members(r, func(root protoreflect.Value) jen.Code { return jen.Lit(root.String()) })
		return call("PathsUnder", paths, jen.List(roots...)).code
	}
	switch r.name {
	case "const":
		arguments := []jen.Code{paths}
		for _, path := range r.value.Message().Interface().(*fieldmaskpb.FieldMask).GetPaths() {
			arguments = append(arguments, jen.Lit(path))
		}
		return call("PathsEqual", arguments...)
	case "in":
		return compare(under(), "==", jen.Len(paths))
	case "not_in":
		return compare(under(), "==", jen.Lit(0))
	}
	return p.fallsShort(unknown)
}

func timeOf(value protoreflect.Value) time.Time {
	return value.Message().Interface().(*timestamppb.Timestamp).AsTime()
}

func durationOf(value protoreflect.Value) time.Duration {
	return value.Message().Interface().(*durationpb.Duration).AsDuration()
}
