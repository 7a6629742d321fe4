package ceimpl

import (
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/fingerprint"
)

// Validator checks a payload against the rules in its schema.
type Validator interface {
	// Validate returns nil for a valid payload, and a [*BuildError] if it cannot tell.
	// Any other error says what is wrong with the payload.
	Validate(payload proto.Message) error
}

// BuildError says that the program was built in a way that keeps it from checking a
// payload: its generated code is out of date, or a rule does not compile. The event
// may well be valid, so this is never a [runtime.InvalidEventError], and is retried.
type BuildError struct {
	Payload protoreflect.FullName
	Err     error
}

func (e *BuildError) Error() string {
	return fmt.Sprintf("this program cannot validate %s (the fault is in the program, not in the event): %v", e.Payload, e.Err)
}

// Unwrap returns the cause.
func (e *BuildError) Unwrap() error { return e.Err }

// NoRules is the validator for a payload type that had no rules when its code was
// generated. Using it keeps protovalidate out of the program.
type NoRules struct {
	once sync.Once // Descriptors are built in init functions, so they are read on first use.
	err  error
}

// Validate accepts every payload, unless the type has gained a rule since the code was
// generated. It cannot check that rule, so it then returns a [*BuildError].
func (v *NoRules) Validate(payload proto.Message) error {
	v.once.Do(func() {
		message := payload.ProtoReflect().Descriptor()
		if found := findRules(message, map[protoreflect.MessageDescriptor]bool{}); found != nil {
			cause := fmt.Errorf("%s has validation rules that were added after the event's code was generated; "+
				"regenerate it with protoc-gen-cloudevents", found.FullName())
			v.err = &BuildError{Payload: message.FullName(), Err: cause}
		}
	})
	return v.err
}

// findRules returns the first message, oneof or field with rules that message can contain, or nil.
func findRules(message protoreflect.MessageDescriptor, seen map[protoreflect.MessageDescriptor]bool) protoreflect.Descriptor {
	if message == nil || seen[message] {
		return nil
	}
	seen[message] = true
	if fingerprint.HasRules(message) {
		return message
	}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if fingerprint.HasRules(field) {
			return field
		}
		if oneof := field.ContainingOneof(); oneof != nil && fingerprint.HasRules(oneof) {
			return oneof
		}
		if found := findRules(field.Message(), seen); found != nil {
			return found
		}
	}
	return nil
}
