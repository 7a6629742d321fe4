// Package rules supports generated validators. Nothing else should call it.
//
// Generated code is only a fast way to accept a payload. A check here that returns true
// means that protovalidate would find no violation. False does not mean that the value
// is invalid: protovalidate then checks the payload, and gives the verdict and the error.
package rules

import (
	"errors"
	"sync"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/fingerprint"
)

// Validator checks one payload type.
type Validator struct {
	generatedFrom uint64
	isValid       func(proto.Message) bool

	once     sync.Once // Descriptors are built in init functions, so they are compared on first use.
	upToDate bool
}

// New returns a validator that accepts the payloads for which isValid is true. It relies on
// isValid only if the M that the program links has the fingerprint generatedFrom.
func New[M proto.Message](generatedFrom uint64, isValid func(M) bool) *Validator {
	return &Validator{
		generatedFrom: generatedFrom,
		isValid:       func(payload proto.Message) bool { return isValid(payload.(M)) },
	}
}

// IfChanged returns a validator for a type that had no rules when it had the fingerprint
// generatedFrom. It calls protovalidate only if the type has changed since.
func IfChanged(generatedFrom uint64) *Validator {
	return &Validator{generatedFrom: generatedFrom, isValid: func(proto.Message) bool { return true }}
}

// Validate implements [ceimpl.Validator] with protovalidate's verdict on payload.
func (v *Validator) Validate(payload proto.Message) error {
	v.once.Do(func() { v.upToDate = fingerprint.Of(payload.ProtoReflect().Descriptor()) == v.generatedFrom })
	if v.upToDate && v.isValid(payload) {
		return nil
	}
	var options []protovalidate.ValidationOption
	if !canListAllViolations(payload) {
		options = failFast
	}
	err := protovalidate.GlobalValidator.Validate(payload, options...)
	switch {
	case err == nil:
		return nil
	case isCausedByPayload(err):
		return briefError{err}
	}
	return &ceimpl.BuildError{Payload: proto.MessageName(payload), Err: briefError{err}}
}

// isCausedByPayload reports whether the payload's values break a rule, or make a CEL expression
// fail, as a division by zero does. Any other error says that the rules themselves are unusable.
func isCausedByPayload(err error) bool {
	_, broken := errors.AsType[*protovalidate.ValidationError](err)
	_, failed := errors.AsType[*protovalidate.RuntimeError](err)
	return broken || failed
}
