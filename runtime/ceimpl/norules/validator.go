// Package norules is the validator of a payload that has no rules. It keeps
// protovalidate out of programs that have no use for it.
package norules

import (
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/fingerprint"
)

// Validator accepts every payload of one type, unless that has gained a rule since
// the validator was generated. Then it accepts none, as it cannot check the rule.
type Validator struct {
	once  sync.Once // Descriptors are built in init functions, so looking has to wait.
	stale error
}

// Validate returns an error if the payload's type has rules.
func (v *Validator) Validate(payload proto.Message) error {
	v.once.Do(func() {
		message := payload.ProtoReflect().Descriptor()
		if ruled := findRules(message, map[protoreflect.MessageDescriptor]bool{}); ruled != nil {
			v.stale = fmt.Errorf("%s has validation rules, but the events that carry %s were generated before it did; "+
				"regenerate them with protoc-gen-cloudevents", ruled.FullName(), message.FullName())
		}
	})
	return v.stale
}

// findRules returns the first declaration with rules that message reaches, or nil.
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
		if ruled := findRules(field.Message(), seen); ruled != nil {
			return ruled
		}
	}
	return nil
}
