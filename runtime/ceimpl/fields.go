package ceimpl

import (
	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

// This file offers package codec to generated code, which so needs one import fewer.

type (
	// Encoder writes the fields of a payload, as JSON or as binary protobuf.
	Encoder = codec.Encoder
	// Decoder reads the fields of a payload, from JSON or from binary protobuf.
	Decoder = codec.Decoder
)

// RegisterFields offers the functions that write and read the fields of M. See [codec.Register].
func RegisterFields[M proto.Message, A any](fingerprint uint64, write func(*Encoder, A), read func(*Decoder, A)) {
	codec.Register[M](fingerprint, write, read)
}

// WriteEnum writes an enum value.
func WriteEnum[E ~int32](e *Encoder, v E) { codec.WriteEnum(e, v) }

// WriteMessage writes a nested message.
func WriteMessage[M codec.Message](e *Encoder, m M) { codec.WriteMessage(e, m) }

// WriteList writes a repeated field of anything but numbers.
func WriteList[V any](e *Encoder, list []V, write func(*Encoder, V)) { codec.WriteList(e, list, write) }

// WriteMap writes a map field.
func WriteMap[K codec.Key, V any](e *Encoder, entries map[K]V, write func(*Encoder, V)) {
	codec.WriteMap(e, entries, write)
}

// ReadEnum reads an enum value.
func ReadEnum[E ~int32](d *Decoder) E { return codec.ReadEnum[E](d) }

// ReadMessage reads a nested message.
func ReadMessage[M any, P codec.Pointer[M]](d *Decoder) P { return codec.ReadMessage[M, P](d) }

// ReadMessages reads a repeated field of messages.
func ReadMessages[M any, P codec.Pointer[M]](d *Decoder) []P { return codec.ReadMessages[M, P](d) }

// ReadList reads a repeated field of anything but numbers and messages.
func ReadList[V any](d *Decoder, read func(*Decoder) V) []V { return codec.ReadList(d, read) }

// ReadMap reads a map field.
func ReadMap[K codec.Key, V any](d *Decoder, read func(*Decoder) V) map[K]V {
	return codec.ReadMap[K](d, read)
}
