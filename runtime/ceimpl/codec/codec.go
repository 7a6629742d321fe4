// Package codec writes and reads payloads, as protobuf JSON and as binary protobuf.
// Generated code calls it through package ceimpl.
//
// Generated code does one thing: it gets at a message's fields, with one function
// that writes them and one that reads them, for both encodings. See [Register].
// Names, enum values, field numbers and nested types always come from the linked
// descriptor.
//
// A message without generated code gives the same bytes and results, more slowly.
// Its JSON goes through reflection, and its binary form through package proto.
// Rare spellings of a JSON value are left to protojson, and rare or invalid binary
// input to proto, so those packages decide what is valid.
package codec

import (
	"reflect"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/fingerprint"
)

// Codec writes and reads payloads of one Go type and descriptor: those of the first
// payload that it is given. The zero value is ready to use.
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

// dispatch gets at the fields of one message type.
type dispatch struct {
	// write writes the fields that are set, in order of declaration.
	write func(*Encoder, proto.Message)
	// read reads a field each time that [Decoder.Next] returns true.
	read func(*Decoder, proto.Message)
}

// origin is the Go type and the list of fields that a dispatch was generated for.
type origin struct {
	goType      reflect.Type
	fingerprint uint64
}

var generated sync.Map // origin → dispatch

// Register offers generated code for the message type M, whose fields had the given
// [fingerprint.OfFields]. The code sees a message as an A, which is M itself or an
// interface of its accessors. It is not used if the linked message has other
// fields, or lacks the accessors.
func Register[M proto.Message, A any](fields uint64, write func(*Encoder, A), read func(*Decoder, A)) {
	var linked M
	if _, ok := any(linked).(A); ok {
		generated.Store(origin{reflect.TypeOf(linked), fields}, newDispatch(write, read))
	}
}

func newDispatch[A any](write func(*Encoder, A), read func(*Decoder, A)) dispatch {
	return dispatch{
		write: func(e *Encoder, m proto.Message) { write(e, m.(A)) },
		read:  func(d *Decoder, m proto.Message) { read(d, m.(A)) },
	}
}

// findDispatch returns the generated or built-in code for the type of m, if there is any.
func findDispatch(m proto.Message) (dispatch, bool) {
	fields := fingerprint.OfFields(m.ProtoReflect().Descriptor())
	if found, ok := generated.Load(origin{reflect.TypeOf(m), fields}); ok {
		return found.(dispatch), true
	}
	return wellKnownDispatch(m)
}
