// Package pbjson writes and reads protobuf JSON for generated code.
//
// The package does all the work but one part: getting at a message's fields.
// For that it takes the quickest way that is safe for the linked type:
//
//   - the field dispatch that generated code has given to [Register];
//   - else the exported fields of the Go struct (structs.go);
//   - else protobuf reflection (reflection.go).
//
// Names, enum values and nested types always come from the linked descriptor, so
// the three agree. Rare spellings of a value are left to protojson.
package pbjson

import (
	"reflect"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/fingerprint"
)

// Codec writes and reads payloads of one type: that of the first. The zero value is ready to use.
type Codec struct {
	once sync.Once
	root cursor
}

// Marshal writes payload as protojson does, without white space.
func (c *Codec) Marshal(payload proto.Message) ([]byte, error) {
	return encode(c.start(payload), payload)
}

// Unmarshal fills the empty payload, which keeps no reference to data. If a
// value could not be represented, lost says which and why.
func (c *Codec) Unmarshal(data []byte, payload proto.Message, refuseUnknownFields bool) (lost string, err error) {
	return decode(c.start(payload), data, payload, refuseUnknownFields)
}

func (c *Codec) start(payload proto.Message) cursor {
	c.once.Do(func() {
		c.root = only(field{message: typeOf(payload.ProtoReflect().Type())})
	})
	return c.root
}

// dispatch gets at the fields of one message type.
type dispatch struct {
	// write writes the fields that are set, in order of declaration.
	write func(e *Encoder, m proto.Message)
	// read reads the value of the field with the given index.
	read func(d *Decoder, m proto.Message, index int)
}

// origin is what a generated dispatch was made for.
type origin struct {
	goType      reflect.Type
	fingerprint uint64
}

var generated sync.Map // origin → dispatch

// Register offers generated field dispatch for the message type M, whose fields
// had the given [fingerprint.OfFields]. The dispatch sees a message as an A: M
// itself, or an interface of its accessors. It is passed over if the linked
// message has other fields, or lacks the accessors.
func Register[M proto.Message, A any](fields uint64, write func(*Encoder, A), read func(*Decoder, A, int)) {
	var linked M
	if _, ok := any(linked).(A); ok {
		generated.Store(origin{reflect.TypeOf(linked), fields}, dispatch{
			write: func(e *Encoder, m proto.Message) { write(e, m.(A)) },
			read:  func(d *Decoder, m proto.Message, index int) { read(d, m.(A), index) },
		})
	}
}

func dispatchFor(t *messageType, m proto.Message) dispatch {
	if found, ok := generated.Load(origin{reflect.TypeOf(m), fingerprint.OfFields(t.linked.Descriptor())}); ok {
		return found.(dispatch)
	}
	return structDispatch(t, reflect.TypeOf(m))
}
