// Package codec writes and reads payloads, as protobuf JSON and as binary protobuf.
// Only generated code and package ceimpl should call it.
//
// For each message, generated code has one function that writes its fields and one that
// reads them. Both serve either encoding; see [Register]. Everything else, such as names,
// enum values and field numbers, comes from the descriptor that is linked into the program.
//
// A message without generated code gives the same bytes and results more slowly, through
// reflection or package proto. Rare spellings of a JSON value are left to protojson, and
// rare or invalid binary input to proto, so those packages decide what is valid.
package codec

import (
	"reflect"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/fingerprint"
)

// Codec writes and reads one type of payload. Every payload has to have the Go type
// and the descriptor of the first. The zero value is ready to use.
type Codec struct {
	once sync.Once
	root cursor
}

// DecodeOptions says what to do about fields that the schema does not have.
type DecodeOptions struct {
	// RefuseUnknownFields makes such a field an error.
	RefuseUnknownFields bool
	// Ignored, if it is not nil, collects the paths of such fields.
	Ignored *Ignored
}

// start returns a cursor at a field whose value is the whole payload.
func (c *Codec) start(payload proto.Message) cursor {
	c.once.Do(func() {
		c.root = cursorAt(field{message: typeOf(payload.ProtoReflect().Type())})
	})
	return c.root
}

// dispatch is a pair of functions that write and read one message type.
//
// Usually they handle its fields: write writes those that are set, in order of declaration,
// and read reads one each time that [Decoder.Next] returns true. For a type with a JSON form
// of its own, a second pair handles that form.
type dispatch struct {
	write func(*Encoder, proto.Message)
	read  func(*Decoder, proto.Message)
}

// origin is the Go type and the list of fields that a dispatch was generated for.
type origin struct {
	goType      reflect.Type
	fingerprint uint64
}

var generated sync.Map // origin → *dispatch

// Register records the generated functions for the message type M. The argument fields is
// the [fingerprint.OfFields] that M had when they were generated. They see a message as an A,
// which is M itself or an interface of its accessors. They are not used if the linked
// message has other fields, or lacks the accessors.
func Register[M proto.Message, A any](fields uint64, write func(*Encoder, A), read func(*Decoder, A)) {
	var linked M
	if _, ok := any(linked).(A); ok {
		generated.Store(origin{reflect.TypeOf(linked), fields}, newDispatch(write, read))
	}
}

func newDispatch[A any](write func(*Encoder, A), read func(*Decoder, A)) *dispatch {
	return &dispatch{
		write: func(e *Encoder, m proto.Message) { write(e, m.(A)) },
		read:  func(d *Decoder, m proto.Message) { read(d, m.(A)) },
	}
}

// findDispatch returns the generated or built-in code for the fields of m, or nil.
func findDispatch(m proto.Message) *dispatch {
	fields := fingerprint.OfFields(m.ProtoReflect().Descriptor())
	if found, ok := generated.Load(origin{reflect.TypeOf(m), fields}); ok {
		return found.(*dispatch)
	}
	return wellKnownOf(m).fields
}
