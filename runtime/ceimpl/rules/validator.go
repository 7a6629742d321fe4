// Package rules supports generated validators. Nothing else should call it.
//
// Generated code only ever proves a payload valid. A check here that returns
// true means that protovalidate would find no violation; false means no more
// than "not proved", and protovalidate then has the last word.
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
	proves        func(proto.Message) bool

	once    sync.Once // Descriptors are built in init functions, so comparing has to wait.
	current bool
}

// New returns a validator that trusts proves as long as the linked M has the
// fingerprint generatedFrom.
func New[M proto.Message](generatedFrom uint64, proves func(M) bool) *Validator {
	return &Validator{generatedFrom: generatedFrom, proves: func(payload proto.Message) bool { return proves(payload.(M)) }}
}

// NoneYet returns a validator for a type that had no rules when it had the fingerprint generatedFrom.
func NoneYet(generatedFrom uint64) *Validator { return &Validator{generatedFrom: generatedFrom} }

// Validate returns protovalidate's verdict on payload.
func (v *Validator) Validate(payload proto.Message) error {
	v.once.Do(func() { v.current = fingerprint.Of(payload.ProtoReflect().Descriptor()) == v.generatedFrom })
	if v.current && (v.proves == nil || v.proves(payload)) {
		return nil
	}
	var options []protovalidate.ValidationOption
	if !canListViolations(payload) {
		options = append(options, protovalidate.WithFailFast())
	}
	switch err := protovalidate.GlobalValidator.Validate(payload, options...); {
	case isAboutPayload(err):
		return briefError{err}
	case err != nil:
		return &ceimpl.BuildError{Payload: proto.MessageName(payload), Err: briefError{err}}
	}
	return nil
}

// isAboutPayload reports whether the payload's values caused err: they break a rule, or make
// a CEL expression fail, as a division by zero does. Any other error would come for every payload.
func isAboutPayload(err error) bool {
	_, broken := errors.AsType[*protovalidate.ValidationError](err)
	_, failed := errors.AsType[*protovalidate.RuntimeError](err)
	return broken || failed
}
