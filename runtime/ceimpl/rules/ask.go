package rules

import (
	"slices"
	"sync"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// MessageRules is the part of a message that is no field: the rules on the message itself.
const MessageRules protoreflect.FieldNumber = 0

// Ask has protovalidate check some parts of message: fields by number, or
// [MessageRules]. It leaves out the rules inside nested messages, so that asking
// at every level of a payload takes linear time.
func Ask(message proto.Message, parts ...protoreflect.FieldNumber) bool {
	q := questions.Get().(*question)
	q.message, q.parts = message, append(q.parts[:0], parts...)
	err := protovalidate.GlobalValidator.Validate(message, q.options...)
	q.message = nil
	questions.Put(q)
	return err == nil
}

// AskAll has protovalidate check message and everything in it.
func AskAll(message proto.Message) bool {
	return protovalidate.GlobalValidator.Validate(message, protovalidate.WithFailFast()) == nil
}

// question is a protovalidate.Filter that selects parts of one message.
type question struct {
	message proto.Message
	parts   []protoreflect.FieldNumber
	options []protovalidate.ValidationOption
}

var questions = sync.Pool{New: func() any {
	q := &question{}
	q.options = []protovalidate.ValidationOption{protovalidate.WithFilter(q), protovalidate.WithFailFast()}
	return q
}}

func (q *question) ShouldValidate(message protoreflect.Message, declaration protoreflect.Descriptor) bool {
	part := MessageRules
	switch declaration := declaration.(type) {
	case protoreflect.FieldDescriptor:
		part = declaration.Number()
	case protoreflect.OneofDescriptor:
		return false
	}
	return slices.Contains(q.parts, part) && message.Interface() == q.message
}
