package ceimpl

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// WithPGV returns a validator that runs v, and then the validators that protoc-gen-validate (PGV)
// has generated for the payload or for messages in it.
func WithPGV(v Validator) Validator { return withPGV{v} }

type withPGV struct{ first Validator }

func (v withPGV) Validate(payload proto.Message) error {
	if err := v.first.Validate(payload); err != nil {
		return err
	}
	if err := runPGV(payload.ProtoReflect()); err != nil {
		return err
	}
	return nil
}

// pgvMessage is a message with a generated validator. Asking for both
// methods keeps a hand-written Validate from being taken for one.
type pgvMessage interface {
	Validate() error
	ValidateAll() error
}

// runPGV calls the message's validator, which also checks the messages inside it.
// If there is none, it looks for validators on those messages.
func runPGV(message protoreflect.Message) (invalid *pgvError) {
	if validator, ok := message.Interface().(pgvMessage); ok {
		if err := validator.Validate(); err != nil {
			return &pgvError{cause: err}
		}
		return nil
	}
	for field, value := range message.Range {
		switch {
		case field.IsMap() && field.MapValue().Message() != nil:
			value.Map().Range(func(_ protoreflect.MapKey, entry protoreflect.Value) bool {
				invalid = runPGV(entry.Message())
				return invalid == nil
			})
		case field.IsMap() || field.Message() == nil:
		case field.IsList():
			for i := 0; i < value.List().Len() && invalid == nil; i++ {
				invalid = runPGV(value.List().Get(i).Message())
			}
		default:
			invalid = runPGV(value.Message())
		}
		if invalid != nil {
			invalid.outer = append(invalid.outer, string(field.Name()))
			return invalid
		}
	}
	return nil
}

// pgvError is a generated validator's error with a text of bounded length. PGV's own
// text repeats every level of nesting and whole map keys, whose size the sender decides.
type pgvError struct {
	cause error
	// outer has the fields that lead to the validated message, innermost first.
	outer []string
}

// pgvViolation is the error type that PGV generates for each message.
type pgvViolation interface {
	Field() string
	Reason() string
	Cause() error
}

func (e *pgvError) Unwrap() error { return e.cause }

func (e *pgvError) Error() string {
	path := slices.Clone(e.outer)
	slices.Reverse(path)
	var reason string
	for err := e.cause; err != nil; {
		violation, ok := err.(pgvViolation)
		if !ok {
			reason = strings.TrimPrefix(reason+": "+err.Error(), ": ")
			break
		}
		path, reason, err = append(path, violation.Field()), violation.Reason(), violation.Cause()
	}
	return fmt.Sprintf("%.250s: %.250s", strings.Join(path, "."), reason)
}
