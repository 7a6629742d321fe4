package codec

import (
	"math"
	"sync"

	"google.golang.org/protobuf/proto"
)

// Decoder reads one payload, in either encoding. After a failure, reads return
// arbitrary values and [Decoder.Next] returns false, so generated code need not check for errors.
type Decoder struct {
	reading

	tokens tokenizer
	// lookahead finds the type of an Any.
	lookahead tokenizer
	// unescaped holds the latest JSON string that had escapes.
	unescaped []byte
}

// reading is the part of a Decoder that is cleared after each payload.
type reading struct {
	data   []byte
	binary bool
	cursor
	budget
	options DecodeOptions
	blocks

	jsonReading
	wireReading
}

var decoders = sync.Pool{New: func() any {
	d := new(Decoder)
	d.tokens.start(nil)
	return d
}}

func (c *Codec) newDecoder(data []byte, payload proto.Message, options DecodeOptions) *Decoder {
	d := decoders.Get().(*Decoder)
	d.data, d.cursor, d.options = data, c.start(payload), options
	return d
}

// release puts d back in the pool, unless its buffer is too large.
func (d *Decoder) release() {
	if cap(d.unescaped) <= maxPooled {
		d.reading = reading{}
		decoders.Put(d)
	}
}

// Next reports whether the current message has another field to read.
// [Decoder.Field] says which, and its value has to be read before Next is called again.
func (d *Decoder) Next() bool {
	if d.binary {
		return d.nextWireField()
	}
	// In JSON, Decoder.object reads the keys, and calls the generated function once for each field.
	next := d.fieldIsPending
	d.fieldIsPending = false
	return next
}

// Field returns the index of the field to read, which is its position in the message's declaration.
func (d *Decoder) Field() int { return d.index }

// ReadBool reads a bool.
func (d *Decoder) ReadBool() bool {
	if d.binary {
		return d.number != 0
	}
	return d.jsonBool()
}

// ReadInt32 reads an int32, sint32 or sfixed32.
func (d *Decoder) ReadInt32() int32 {
	if d.binary {
		return int32(d.number)
	}
	return d.jsonInt32()
}

// ReadUint32 reads a uint32 or fixed32.
func (d *Decoder) ReadUint32() uint32 {
	if d.binary {
		return uint32(d.number)
	}
	return d.jsonUint32()
}

// ReadInt64 reads an int64, sint64 or sfixed64.
func (d *Decoder) ReadInt64() int64 {
	if d.binary {
		return int64(d.number)
	}
	return d.jsonInt64()
}

// ReadUint64 reads a uint64 or fixed64.
func (d *Decoder) ReadUint64() uint64 {
	if d.binary {
		return d.number
	}
	return d.jsonUint64()
}

// ReadFloat reads a float.
func (d *Decoder) ReadFloat() float32 {
	if d.binary {
		return math.Float32frombits(uint32(d.number))
	}
	return d.jsonFloat()
}

// ReadDouble reads a double.
func (d *Decoder) ReadDouble() float64 {
	if d.binary {
		return math.Float64frombits(d.number)
	}
	return d.jsonDouble()
}

// ReadString reads a string.
func (d *Decoder) ReadString() string {
	if d.binary {
		return d.wireString()
	}
	return d.jsonString()
}

// ReadBytes reads bytes. The result is never nil, which would mean an unset field.
func (d *Decoder) ReadBytes() []byte {
	if d.binary {
		return append([]byte{}, d.data[d.start:d.position]...)
	}
	return d.jsonBytes()
}

// Pointer is a pointer to the generated message struct M.
type Pointer[M any] interface {
	*M
	proto.Message
}

// ReadMessage reads the message of the current field.
func ReadMessage[M any, P Pointer[M]](d *Decoder) P {
	m := P(new(M))
	d.message(m)
	return m
}

func (d *Decoder) message(m proto.Message) {
	if d.binary {
		d.wireMessage(m)
	} else {
		d.jsonMessage(m)
	}
}

// ReadList reads a repeated field.
func ReadList[V any](d *Decoder, read func(*Decoder) V) []V { return readList(d, nil, read) }

func readList[V any](d *Decoder, from *block[V], read func(*Decoder) V) []V {
	if d.binary {
		return readWireList(d, from, read)
	}
	return readJSONList(d, from, d.field().elementMemory, read)
}

// ReadMessages reads a repeated field of messages. It allocates several at a time.
func ReadMessages[M any, P Pointer[M]](d *Decoder) []P {
	if d.binary {
		return readWireMessages[M, P](d)
	}
	f := d.field()
	f.message.prepare()
	var from slab[M]
	count := 0
	return readJSONList(d, nil, f.elementMemory, func(d *Decoder) P {
		// The length of a JSON array is not known, so expect as many more as have been read.
		m := P(from.take(f.message, count))
		count++
		d.jsonMessage(m)
		return m
	})
}

// ReadMap reads a map field.
func ReadMap[K Key, V any](d *Decoder, read func(*Decoder) V) map[K]V {
	if d.binary {
		return readWireMap[K](d, read)
	}
	return readJSONMap[K](d, read)
}
