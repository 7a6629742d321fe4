package model

import (
	"slices"
	"strconv"
	"time"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// MessageRules returns the message's own protovalidate rules, or nil.
func MessageRules(message *protogen.Message) *validate.MessageRules {
	rules, _ := proto.GetExtension(message.Desc.Options(), validate.E_Message).(*validate.MessageRules)
	return rules
}

// OneofRules returns the oneof's protovalidate rules, or nil.
func OneofRules(oneof *protogen.Oneof) *validate.OneofRules {
	rules, _ := proto.GetExtension(oneof.Desc.Options(), validate.E_Oneof).(*validate.OneofRules)
	return rules
}

// FieldRules returns the field's protovalidate rules, or nil. Predefined rules
// are extensions of the typed rules, and may be among their unknown fields.
func FieldRules(field *protogen.Field) *validate.FieldRules {
	rules, _ := proto.GetExtension(field.Desc.Options(), validate.E_Field).(*validate.FieldRules)
	return rules
}

// HasRules reports whether the message, or one of its oneofs or fields, has rules.
func HasRules(message *protogen.Message) bool {
	return MessageRules(message) != nil ||
		slices.ContainsFunc(message.Oneofs, func(oneof *protogen.Oneof) bool { return OneofRules(oneof) != nil }) ||
		slices.ContainsFunc(message.Fields, func(field *protogen.Field) bool { return FieldRules(field) != nil })
}

// TypedRules returns those of a field's rules that belong to one type, and the name
// that the schema sets them under, such as "string". Without any, typed is nil.
func TypedRules(rules *validate.FieldRules) (name protoreflect.Name, typed protoreflect.Message) {
	m := rules.ProtoReflect()
	field := m.WhichOneof(m.Descriptor().Oneofs().ByName("type"))
	if field == nil {
		return "", nil
	}
	return field.Name(), m.Get(field).Message()
}

// DurationInCEL returns the duration in a rule as protovalidate compiles it: by way
// of a float of seconds, which changes one that is both long and precise.
func DurationInCEL(d time.Duration) (time.Duration, error) {
	return time.ParseDuration(strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s")
}
