package rules

import (
	"slices"
	"sync"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// MessageRules selects, in a call to [Delegate], the CEL rules on the message itself.
const MessageRules protoreflect.Name = ""

var failFast = []protovalidate.ValidationOption{protovalidate.WithFailFast()}

// Delegate has protovalidate check some parts of message: fields by name, or [MessageRules].
// It leaves out the rules inside nested messages, so that delegating at every level of a
// payload takes linear time.
func Delegate(message proto.Message, parts ...protoreflect.Name) bool {
	filter := filters.Get().(*partFilter)
	filter.message, filter.parts = message, append(filter.parts[:0], parts...)
	err := protovalidate.GlobalValidator.Validate(message, filter.options...)
	filter.message = nil
	filters.Put(filter)
	return err == nil
}

// DelegateAll has protovalidate check message and everything in it.
func DelegateAll(message proto.Message) bool {
	return protovalidate.GlobalValidator.Validate(message, failFast...) == nil
}

// partFilter is a [protovalidate.Filter] that selects parts of one message.
type partFilter struct {
	message proto.Message
	parts   []protoreflect.Name
	options []protovalidate.ValidationOption
}

var filters = sync.Pool{New: func() any {
	filter := &partFilter{}
	filter.options = []protovalidate.ValidationOption{protovalidate.WithFilter(filter), protovalidate.WithFailFast()}
	return filter
}}

func (f *partFilter) ShouldValidate(message protoreflect.Message, declaration protoreflect.Descriptor) bool {
	part := MessageRules
	switch declaration := declaration.(type) {
	case protoreflect.FieldDescriptor:
		part = declaration.Name()
	case protoreflect.OneofDescriptor:
		return false
	}
	return slices.Contains(f.parts, part) && message.Interface() == f.message
}
