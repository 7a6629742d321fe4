package rules

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Holds reports whether a oneof field of the open API is set to the case whose wrapper type is W.
func Holds[W any](oneof any) bool {
	wrapper, _ := oneof.(*W)
	return wrapper != nil
}

// Count returns how many of the conditions are true.
func Count(conditions ...bool) int {
	n := 0
	for _, condition := range conditions {
		if condition {
			n++
		}
	}
	return n
}

// IsZero reports whether value is the zero of its type.
func IsZero[T comparable](value T) bool {
	var zero T
	return value == zero
}

// IsEmpty reports whether nothing is set in message.
func IsEmpty(message proto.Message) bool {
	m := message.ProtoReflect()
	empty := len(m.GetUnknown()) == 0
	m.Range(func(protoreflect.FieldDescriptor, protoreflect.Value) bool {
		empty = false
		return false
	})
	return empty
}
