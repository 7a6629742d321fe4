package validators

import (
	"math"
	"strings"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// subject is a value in generated code, with the field that declares its type and the rules on it.
type subject struct {
	code  jen.Code
	field *protogen.Field
	rules *validation.Value
}

// viaMethod returns s with a call to one of its methods, such as AsTime, as its code.
func (s subject) viaMethod(name string) subject {
	s.code = method(s.code, name)
	return s
}

// eachRule joins the conditions for the subject's standard rules.
func (s subject) eachRule(conditionFor func(subject, validation.Rule) condition) condition {
	var terms []condition
	for _, rule := range s.rules.Standard {
		terms = append(terms, conditionFor(s, rule))
	}
	return and(terms...)
}

// standardRules returns the condition for all the standard rules on a value.
func (b *builder) standardRules(s subject) condition {
	switch s.rules.Type {
	case "":
		return always
	case "repeated", "map":
		return s.eachRule(b.collectionRule)
	}
	if s.field.Message != nil && !hasStandardGoType(s.field.Message) {
		return b.limitCoverage(unknown)
	}
	notNil := always
	if mayBeNil(s.rules) {
		notNil = compare(s.code, "!=", jen.Nil())
	}
	switch s.rules.Type {
	case "timestamp":
		return and(conditionOf(method(s.code, "IsValid")), s.viaMethod("AsTime").eachRule(b.timestampRule))
	case "duration":
		return and(conditionOf(method(s.code, "IsValid")), s.viaMethod("AsDuration").eachRule(b.durationRule))
	case "field_mask":
		return and(notNil, s.viaMethod("GetPaths").eachRule(b.fieldMaskRule))
	case "any":
		return s.viaMethod("GetTypeUrl").eachRule(b.stringRule)
	}
	if wrapper := s.field.Message; wrapper != nil {
		s = s.viaMethod("GetValue")
		s.field = wrapper.Fields[0]
	}
	switch s.rules.Type {
	case "string":
		return and(notNil, s.eachRule(b.stringRule))
	case "bytes":
		return and(notNil, s.eachRule(b.bytesRule))
	}
	return and(notNil, s.eachRule(b.numberRule))
}

// hasStandardGoType reports whether a well-known message has its usual Go type, and so methods such as AsTime.
func hasStandardGoType(message *protogen.Message) bool {
	return strings.HasPrefix(string(message.GoIdent.GoImportPath), "google.golang.org/protobuf/types/known/")
}

func (b *builder) collectionRule(s subject, r validation.Rule) condition {
	switch r.Name {
	case "min_items", "max_items", "min_pairs", "max_pairs":
		return b.length(s, r)
	case "unique":
		switch {
		case s.field.Message != nil:
			return b.limitCoverage(unsupported)
		case s.field.Desc.Kind() == protoreflect.BytesKind:
			return callRules("UniqueBytes", s.code)
		}
		return callRules("Unique", s.code)
	}
	return b.limitCoverage(unknown)
}

// length returns the condition for a rule on what Go's len gives.
func (b *builder) length(s subject, r validation.Rule) condition {
	operator := map[protoreflect.Name]string{"len": "==", "min": ">=", "max": "<="}[r.Name[:3]]
	return compare(jen.Len(s.code), operator, b.size(r))
}

// size returns a limit on length as a constant that is an int on every platform.
func (b *builder) size(r validation.Rule) jen.Code {
	// Nothing in a message is longer than MaxInt32, so a greater maximum can be lowered to that. A greater minimum cannot.
	if r.Argument().Uint() > math.MaxInt32 && !strings.HasPrefix(string(r.Name), "max_") {
		b.limitCoverage(unknown)
	}
	return jen.Lit(int(min(r.Argument().Uint(), math.MaxInt32)))
}
