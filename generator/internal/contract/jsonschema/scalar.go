package jsonschema

import (
	"encoding/base64"
	"math"
	"regexp"
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

const (
	base64Pattern = `^[0-9A-Za-z+/]*={0,2}$`
	// timePattern says the same as "format": "date-time", which most validators ignore by default.
	timePattern = `^[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?([Zz]|[-+][0-9]{2}:[0-9]{2})$`
)

// scalar returns the schema of a single value. If asKey is true, the value is the key of a map, and so always a string.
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
		return anyOf(append([]*Schema{stringEnum(names...)}, integers(allowed)...)...)
	case asKey:
		return integerStrings(allowed, v.Type)
	case v.Type == constraint.Int64, v.Type == constraint.Uint64:
		return anyOf(append([]*Schema{integerStrings(allowed, v.Type)}, integers(allowed)...)...)
	}
	return anyOf(integers(allowed)...)
}

func boolean(v *constraint.Value, asKey bool) *Schema {
	var allowed []string
	for _, value := range []bool{false, true} {
		if v.Accepts(protoreflect.ValueOfBool(value)) {
			allowed = append(allowed, strconv.FormatBool(value))
		}
	}
	switch {
	case asKey, len(allowed) == 0:
		return stringEnum(allowed...)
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
		return anyOf(s, stringEnum(""))
	}
	return s
}

func restrictString(s *Schema, v *constraint.Value) {
	s.MinLength, s.MaxLength = limits(v.Length)
	restrictToLists(s, v.In, v.NotIn)
	for _, pattern := range v.Patterns() {
		s.addPattern(portablePattern(pattern))
	}
	if v.Prefix != "" {
		s.addPattern(portablePattern("^" + regexp.QuoteMeta(v.Prefix)))
	}
	if v.Suffix != "" {
		s.addPattern(portablePattern(regexp.QuoteMeta(v.Suffix) + "$"))
	}
	if v.Contains != "" {
		s.addPattern(portablePattern(regexp.QuoteMeta(v.Contains)))
	}
	if v.NotContains != "" {
		s.exclude(&Schema{Pattern: portablePattern(regexp.QuoteMeta(v.NotContains))})
	}
}

func restrictBytes(s *Schema, v *constraint.Value) {
	s.ContentEncoding, s.Pattern = "base64", base64Pattern
	restrictToLists(s, encodeAll(v.In), encodeAll(v.NotIn))
	if constraint.AnyLength.Within(v.Length) {
		return
	}
	// Base64 text of 4n characters, of which the last p are padding, stands for 3n-p bytes.
	for _, span := range v.Length {
		low, high := min(span.Low.Int64(), math.MaxInt32), min(span.High.Int64(), math.MaxInt32)
		for padding, ending := range []string{"(^|[^=])$", "[^=]=$", "==$"} {
			choice := &Schema{Pattern: ending}
			shortest, longest := (low+int64(padding)+2)/3*4, (high+int64(padding))/3*4
			choice.MinLength, choice.MaxLength = limits(constraint.Between(shortest, longest))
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
