// Package ceimpl is what generated code calls. Nothing else should: its API
// follows the generator's needs.
package ceimpl

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/lenient"
)

// Spec is what the schema says about one event type. It is not generic in the
// payload's type, as the compiler would then copy every method for each event.
type Spec struct {
	Type       string
	Aliases    []string
	Selector   runtime.Selector
	Encoding   runtime.Encoding
	DataSchema string
	Extensions []Extension
	Rules      Validator

	// Codec encodes and decodes the payload. Its zero value works for any generated message.
	Codec codec.Codec
}

// Extension is a declared extension attribute.
type Extension struct {
	Name     string
	Kind     ceattr.Kind
	Required bool
}

// State records how a typed event was made: by a constructor, or from a received event.
type State struct {
	raw *runtime.Event
	// problems is nil for nearly every event. It is a pointer to keep events small.
	problems *problems
}

// problems are reasons to refuse an event that cannot be seen in its attributes or payload.
type problems struct {
	unresolvedTemplates []unresolvedTemplate
	// droppedValue describes a received value that the payload could not hold, if there was one.
	droppedValue string
}

// Raw returns the event as it was received, or nil for one built here.
func (s State) Raw() *runtime.Event { return s.raw }

// Validate checks the attributes, the declared extensions and the payload.
func (s *Spec) Validate(a *runtime.Attributes, payload proto.Message, state State) error {
	err := s.check(a, a.Validate(), payload, state)
	if err == nil {
		err = inPayload(proto.CheckInitialized(payload))
	}
	if err != nil {
		return invalid(a, err, false)
	}
	return nil
}

// Encode validates the event and encodes its payload.
func (s *Spec) Encode(a *runtime.Attributes, payload proto.Message, state State) (*runtime.Event, error) {
	if state.problems != nil && state.problems.droppedValue != "" {
		err := fmt.Errorf("data: %s, so encoding would change the event; forward Raw() instead", state.problems.droppedValue)
		return nil, invalid(a, err, false)
	}
	e, err := runtime.Sendable(&runtime.Event{Attributes: *a})
	if err = s.check(a, err, payload, state); err != nil {
		return nil, invalid(a, err, false)
	}
	if err := s.marshal(e, payload); err != nil {
		return nil, invalid(a, err, false)
	}
	// Give each declared extension its declared type. One that came through a
	// header, or from WithExtension, may be a String that holds the same text.
	for _, declared := range s.Extensions {
		if value, ok := lookUp(a, declared.Name); ok && value.Kind() != declared.Kind {
			e.Extensions.Set(declared.Name, ceattr.Of(declared.Kind, value.String()))
		}
	}
	return e, nil
}

// Decode checks a received event and fills the empty payload from it.
func (s *Spec) Decode(e *runtime.Event, payload proto.Message, opts []runtime.DecodeOption) (State, error) {
	if e == nil {
		return State{}, &runtime.InvalidEventError{Err: errors.New("the event is nil")}
	}
	options := decodeSettings(opts)
	var droppedValue string
	err := s.checkAttributes(&e.Attributes)
	if err == nil {
		droppedValue, err = s.unmarshal(e, payload, codec.DecodeOptions{RefuseUnknownFields: options.RefuseUnknownFields})
	}
	if err == nil && !options.SkipRules {
		err = inPayload(s.Rules.Validate(payload))
	}
	if err != nil {
		return State{}, invalid(&e.Attributes, err, true)
	}
	if droppedValue != "" {
		return State{raw: e, problems: &problems{droppedValue: droppedValue}}, nil
	}
	return State{raw: e}, nil
}

func decodeSettings(opts []runtime.DecodeOption) runtime.DecodeSettings {
	if len(opts) == 0 {
		return runtime.DecodeSettings{} // This avoids allocating the variable below on the heap.
	}
	var options runtime.DecodeSettings
	for _, apply := range opts {
		apply(&options)
	}
	return options
}

// check returns what is wrong with an event that is to be sent. specificationErr is the result of
// checking its attributes against the specification; check replaces it where it can say how to fix
// the event. It always checks the payload's rules too, as an empty field that leaves a template
// unresolved often breaks a rule as well.
func (s *Spec) check(a *runtime.Attributes, specificationErr error, payload proto.Message, state State) error {
	if !payload.ProtoReflect().IsValid() {
		return errors.New("data: the payload is nil")
	}
	err := state.problems.checkTemplates(a)
	switch {
	case err != nil:
	case a.Type == "":
		err = errors.New("type: the attribute is empty; make the event with its New…Event function")
	case a.Source == "":
		err = errors.New("source: the attribute is empty; set it in the schema, or with runtime.WithSource")
	case specificationErr != nil:
		err = errors.Unwrap(specificationErr)
	default:
		err = s.checkAttributes(a)
	}
	if err == nil {
		err = checkContentType(a.DataContentType, state)
	}
	return errors.Join(err, inPayload(s.Rules.Validate(payload)))
}

// checkAttributes checks a against the schema. It does not check the CloudEvents
// specification, because receivers accept events that depart from it.
func (s *Spec) checkAttributes(a *runtime.Attributes) error {
	if a.Type != s.Type && !slices.Contains(s.Aliases, a.Type) {
		return fmt.Errorf("%w: %.200q is not %q", runtime.ErrWrongType, a.Type, s.Type)
	}
	if !s.Selector.Matches(a) {
		return fmt.Errorf("%w: the schema's selector needs %v", runtime.ErrWrongType, s.Selector)
	}
	if a.ID == "" || a.Source == "" {
		return errors.Unwrap(a.Validate())
	}
	for _, declared := range s.Extensions {
		if err := declared.check(a); err != nil {
			return fmt.Errorf("extension %q: %w", declared.Name, err)
		}
	}
	return nil
}

// check returns an error unless a has a valid value for the extension, or may go without one.
func (x Extension) check(a *runtime.Attributes) error {
	value, ok := lookUp(a, x.Name)
	switch {
	case ok:
		return x.Kind.Check(value.String())
	case lenient.WasRepeated(a.Extensions, x.Name):
		// A handler must not take this for an event that was sent without the extension.
		return errors.New("it occurs twice, with different values")
	case x.Required:
		return errors.New("the attribute is required, but missing or empty")
	}
	return nil
}

func inPayload(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("data: %w", err)
}

func invalid(a *runtime.Attributes, cause error, received bool) error {
	if buildErr, ok := errors.AsType[*BuildError](cause); ok {
		return buildErr // The fault is in this program, and not in the event.
	}
	return &runtime.InvalidEventError{ID: a.ID, Source: a.Source, Type: a.Type, Received: received, Err: cause}
}
