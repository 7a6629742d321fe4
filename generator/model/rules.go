package model

import (
	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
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
