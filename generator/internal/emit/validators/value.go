package validators

import (
	"math"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// subject is a value in generated code, with the rules for its type.
type subject struct {
	code  jen.Code
	field *protogen.Field
	rules protoreflect.Message
}

// rule is one of a subject's rules that is set.
type rule struct {
	name  protoreflect.Name
	value protoreflect.Value
}

// value returns the condition for one value: that of a whole field, or one key or element of it.
func (p *proof) value(code jen.Code, field *protogen.Field, rules *validate.FieldRules, isElement bool) condition {
	if len(rules.GetCel())+len(rules.GetCelExpression()) > 0 {
		p.fallsShort(needsCEL)
	}
	kind, typed := model.TypedRules(rules)
	if _, known := validate.Ignore_name[int32(rules.GetIgnore())]; !known ||
		!hasOnly(rules.ProtoReflect(), "cel", "cel_expression", "required", "ignore", kind) {
		return p.fallsShort(unknown)
	}
	if typed == nil {
		return condition{}
	}
	s := subject{code, field, typed}
	if kind == "repeated" || kind == "map" {
		return p.eachRule(s, p.collectionRule)
	}
	var present condition
	if field.Message != nil {
		if !strings.HasPrefix(string(field.Message.GoIdent.GoImportPath), "google.golang.org/protobuf/types/known/") {
			return p.fallsShort(unknown) // Another Go type for a well-known message need not have the same methods.
		}
		// To CEL a nil message is null, which breaks most rules. Outside a oneof, only an element can be nil here.
		if isElement || field.Oneof != nil {
			present = compare(code, "!=", jen.Nil())
		}
	}
	switch kind {
	case "timestamp":
		return and(s.method("IsValid"), p.eachRule(s, p.timestampRule))
	case "duration":
		return and(s.method("IsValid"), p.eachRule(s, p.durationRule))
	case "field_mask":
		return and(present, p.eachRule(s, p.fieldMaskRule))
	case "any":
		return p.eachRule(s.through("GetTypeUrl"), p.stringRule)
	}
	if field.Message != nil {
		s = s.through("GetValue")
		s.field = field.Message.Fields[0]
	}
	switch kind {
	case "string":
		return and(present, p.eachRule(s, p.stringRule))
	case "bytes":
		return and(present, p.eachRule(s, p.bytesRule))
	}
	return and(present, p.eachRule(s, p.numberRule))
}

// through returns the subject that a method of s gives.
func (s subject) through(method string) subject {
	s.code = jen.Add(s.code).Dot(method).Call()
	return s
}

func (s subject) method(name string) condition { return condition{code: s.through(name).code} }

// rule returns the first of the named rules that is set.
func (s subject) rule(names ...protoreflect.Name) (rule, bool) {
	for _, name := range names {
		if field := s.rules.Descriptor().Fields().ByName(name); field != nil && s.rules.Has(field) {
			return rule{name, s.rules.Get(field)}, true
		}
	}
	return rule{}, false
}

// eachRule joins the conditions for the subject's rules, in their order of declaration.
func (p *proof) eachRule(s subject, check func(subject, rule) condition) condition {
	var names []protoreflect.Name
	var terms []condition
	fields := s.rules.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !s.rules.Has(field) {
			continue
		}
		r := rule{field.Name(), s.rules.Get(field)}
		names = append(names, r.name)
		isOff := field.Kind() == protoreflect.BoolKind && !field.IsList() && r.name != "const" && !r.value.Bool()
		if !isOff && r.name != "example" {
			terms = append(terms, check(s, r))
		}
	}
	if !hasOnly(s.rules, names...) { // A predefined rule, or one of a later version.
		return p.fallsShort(unknown)
	}
	return and(terms...)
}

func (p *proof) collectionRule(s subject, r rule) condition {
	switch r.name {
	case "items", "keys", "values":
		return condition{}
	case "min_items", "max_items", "min_pairs", "max_pairs":
		return p.length(s, r)
	case "unique":
		switch {
		case s.field.Message != nil:
			return p.fallsShort(needsCEL)
		case s.field.Desc.Kind() == protoreflect.BytesKind:
			return call("UniqueBytes", s.code)
		}
		return call("Unique", s.code)
	}
	return p.fallsShort(unknown)
}

// length is the condition for a rule on what Go's len gives.
func (p *proof) length(s subject, r rule) condition {
	operator := map[protoreflect.Name]string{"len": "==", "min": ">=", "max": "<="}[r.name[:3]]
	return compare(jen.Len(s.code), operator, p.size(r))
}

// size returns a limit of length as a constant that is an int on every platform.
func (p *proof) size(r rule) jen.Code {
	// Nothing in a message is longer, so a greater maximum is as good as this one.
	if r.value.Uint() > math.MaxInt32 && !strings.HasPrefix(string(r.name), "max_") {
		p.fallsShort(unknown)
	}
	return jen.Lit(int(min(r.value.Uint(), math.MaxInt32)))
}
