package eventschema

import (
	"encoding/base64"
	"math"
	"regexp"
	"strconv"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

const (
	base64Pattern = `^[0-9A-Za-z+/]*={0,2}$`
	// timePattern repeats the format, which most validators do not check unless asked to.
	timePattern = `^[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?([Zz]|[-+][0-9]{2}:[0-9]{2})$`
)

// scalar describes a single value, or with asKey the text that it has as the key of a map.
func scalar(v *constraint.Value, asKey bool) *Schema {
	switch v.Type {
	case constraint.String, constraint.Bytes:
		return text(v)
	case constraint.Bool:
		return boolean(v, asKey)
	}
	allowed := v.Numbers.NonZero()
	// A float field that has to be set may still hold -0.
	if v.Accepts(v.Zero()) || (v.Type == constraint.Float || v.Type == constraint.Double) && v.Numbers.Has(0) {
		allowed = v.Numbers.WithZero()
	}
	switch {
	case v.Type == constraint.Float, v.Type == constraint.Double:
		return anyOf(floats(v, allowed)...)
	case v.Type == constraint.Enum:
		var names []string
		for _, value := range v.Field.Enum.Values {
			if allowed.Has(int64(value.Desc.Number())) {
				names = append(names, string(value.Desc.Name()))
			}
		}
		return anyOf(append([]*Schema{oneOfTexts(names...)}, integers(allowed)...)...)
	case asKey:
		return decimals(allowed, v.Type)
	case v.Type == constraint.Int64, v.Type == constraint.Uint64:
		return anyOf(append([]*Schema{decimals(allowed, v.Type)}, integers(allowed)...)...)
	}
	return anyOf(integers(allowed)...)
}

func boolean(v *constraint.Value, asKey bool) *Schema {
	var allowed []string
	both, _ := v.Type.Domain().Members(2)
	for _, n := range both {
		if v.Accepts(v.At(n)) {
			allowed = append(allowed, strconv.FormatBool(v.At(n).Bool()))
		}
	}
	switch {
	case asKey, len(allowed) == 0:
		return oneOfTexts(allowed...)
	case len(allowed) == 1:
		return literal(allowed[0])
	}
	return &Schema{Type: "boolean"}
}

func text(v *constraint.Value) *Schema {
	s := &Schema{Type: "string"}
	if v.Type == constraint.Bytes {
		restrictBytes(s, v)
	} else {
		restrictString(s, v)
	}
	switch {
	case !v.Accepts(v.Zero()):
		if s.MinLength == nil {
			s.MinLength = new(int64(1))
		}
	case v.ZeroIgnored:
		return anyOf(s, oneOfTexts(""))
	}
	return s
}

func restrictString(s *Schema, v *constraint.Value) {
	s.MinLength, s.MaxLength = limits(v.Length)
	restrictToLists(s, v.In, v.NotIn)
	for _, pattern := range v.Patterns() {
		s.match(portable(pattern))
	}
	for _, part := range [][3]string{{"^", v.Prefix, ""}, {"", v.Suffix, "$"}, {"", v.Contains, ""}} {
		if part[1] != "" {
			s.match(portable(part[0] + regexp.QuoteMeta(part[1]) + part[2]))
		}
	}
	if v.NotContains != "" {
		s.refuse(&Schema{Pattern: portable(regexp.QuoteMeta(v.NotContains))})
	}
}

func restrictBytes(s *Schema, v *constraint.Value) {
	s.ContentEncoding, s.Pattern = "base64", base64Pattern
	restrictToLists(s, encodeAll(v.In), encodeAll(v.NotIn))
	if constraint.AnySize.Within(v.Length) {
		return
	}
	// Text of 4n characters, the last p of them padding, stands for 3n-p bytes.
	for _, span := range v.Length {
		low, high := min(span.Low.Int64(), math.MaxInt32), min(span.High.Int64(), math.MaxInt32)
		for padding, ending := range []string{"(^|[^=])$", "[^=]=$", "==$"} {
			choice := &Schema{Pattern: ending}
			choice.MinLength, choice.MaxLength = limits(constraint.Between((low+int64(padding)+2)/3*4, (high+int64(padding))/3*4))
			s.AnyOf = append(s.AnyOf, choice)
		}
	}
}

func encodeAll(values []string) []string {
	encoded := values[:0:0] // A nil list stays nil, and an empty one stays empty.
	for _, value := range values {
		encoded = append(encoded, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	return encoded
}
