package codec

import (
	"math"
	"strconv"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// Encoder writes one payload, in either encoding. It remembers a failure, so that
// generated code checks no errors.
type Encoder struct {
	out    []byte
	binary bool
	cursor
	depth int
	budget

	// marksFields is true in JSON, and in a binary message whose fields have to be sorted.
	marksFields bool

	// anyDepth and err are for JSON.
	anyDepth int
	err      *fault

	// The rest is for binary. gaveUp says that out is useless, and package proto has to take over.
	gaveUp bool
	// written has the fields of the open messages that have to be sorted, the innermost last.
	written []writtenField
}

var encoders = sync.Pool{New: func() any { return new(Encoder) }}

func (c *Codec) newEncoder(payload proto.Message, binary bool) *Encoder {
	e := encoders.Get().(*Encoder)
	*e = Encoder{out: e.out[:0], written: e.written[:0], binary: binary, marksFields: !binary, cursor: c.start(payload)}
	return e
}

// finish returns the output, which is never nil. It puts e back in the pool, unless its buffer is too large.
func (e *Encoder) finish() []byte {
	if cap(e.out) > maxPooled {
		return e.out
	}
	data := make([]byte, len(e.out))
	copy(data, e.out)
	encoders.Put(e)
	return data
}

// setOutput sets e.out to the result of appending to it. Usually that changes only the length.
// Storing the pointer too would be slow while the garbage collector runs.
func (e *Encoder) setOutput(out []byte) {
	if cap(out) == cap(e.out) {
		e.out = e.out[:len(out)]
	} else {
		e.out = out
	}
}

// charge counts memory that a receiver will need, and fails if receivers would refuse that much.
func (e *Encoder) charge(memory int) {
	if !e.spend(memory, len(e.out)) {
		e.failOverBudget()
	}
}

func (e *Encoder) failOverBudget() {
	if e.binary {
		e.gaveUp = true
	} else {
		e.recordError(tooExpansive)
	}
}

// Field selects a field of the current message by its index, which is its position in
// the message's declaration. The field's value has to be written next.
func (e *Encoder) Field(index int) *Encoder {
	e.index = index
	if e.marksFields {
		e.markField()
	}
	return e
}

// markField writes the name of the current field in JSON. In binary, it notes where the field begins.
func (e *Encoder) markField() {
	if e.binary {
		e.written = append(e.written, writtenField{rank: e.field().rank, start: len(e.out)})
	} else {
		e.out = append(e.out, e.field().label...)
	}
}

// WriteBool writes a bool.
func (e *Encoder) WriteBool(v bool) {
	switch {
	case !e.binary:
		e.setOutput(strconv.AppendBool(e.out, v))
	case v:
		e.wireNumber(1)
	default:
		e.wireNumber(0)
	}
}

// WriteInt32 writes an int32, sint32 or sfixed32.
func (e *Encoder) WriteInt32(v int32) {
	if e.binary {
		e.wireNumber(uint64(v))
	} else {
		e.setOutput(strconv.AppendInt(e.out, int64(v), 10))
	}
}

// WriteUint32 writes a uint32 or fixed32.
func (e *Encoder) WriteUint32(v uint32) {
	if e.binary {
		e.wireNumber(uint64(v))
	} else {
		e.setOutput(strconv.AppendUint(e.out, uint64(v), 10))
	}
}

// WriteInt64 writes an int64, sint64 or sfixed64. JSON has it in quotes.
func (e *Encoder) WriteInt64(v int64) {
	if e.binary {
		e.wireNumber(uint64(v))
	} else {
		e.setOutput(append(strconv.AppendInt(append(e.out, '"'), v, 10), '"'))
	}
}

// WriteUint64 writes a uint64 or fixed64. JSON has it in quotes.
func (e *Encoder) WriteUint64(v uint64) {
	if e.binary {
		e.wireNumber(v)
	} else {
		e.setOutput(append(strconv.AppendUint(append(e.out, '"'), v, 10), '"'))
	}
}

// WriteFloat writes a float.
func (e *Encoder) WriteFloat(v float32) {
	if e.binary {
		e.setOutput(protowire.AppendFixed32(e.tagged(), math.Float32bits(v)))
	} else {
		e.jsonFloat(float64(v), 32)
	}
}

// WriteDouble writes a double.
func (e *Encoder) WriteDouble(v float64) {
	if e.binary {
		e.setOutput(protowire.AppendFixed64(e.tagged(), math.Float64bits(v)))
	} else {
		e.jsonDouble(v)
	}
}

// WriteString writes a string.
func (e *Encoder) WriteString(v string) {
	if e.binary {
		e.wireString(v)
	} else {
		e.jsonString(v)
	}
}

// WriteBytes writes bytes. JSON has them in standard base64.
func (e *Encoder) WriteBytes(v []byte) {
	if e.binary {
		e.setOutput(append(appendVarint(e.tagged(), uint64(len(v))), v...))
	} else {
		e.jsonBytes(v)
	}
}

// Message is a pointer to a generated message struct.
type Message interface {
	comparable
	proto.Message
}

// WriteMessage writes the message of the current field. Nil counts as empty.
func WriteMessage[M Message](e *Encoder, m M) {
	var none M
	e.message(m, m == none)
}

func (e *Encoder) message(m proto.Message, isNil bool) {
	f := e.field()
	if isNil {
		m = f.message.linked.New().Interface()
	}
	if !e.binary {
		e.jsonMessage(m)
		return
	}
	start := e.openWire(f.tag)
	e.wireFields(f.message, m)
	e.closeWire(start)
}

// WriteList writes a repeated field, which is not empty.
func WriteList[V any](e *Encoder, list []V, write func(*Encoder, V)) {
	if e.binary {
		writeWireList(e, list, write)
	} else {
		writeJSONList(e, list, write)
	}
	e.charge(len(list) * e.field().elementMemory)
}

// WriteMap writes a map field, which is not empty, in the order of its keys.
func WriteMap[K Key, V any](e *Encoder, entries map[K]V, write func(*Encoder, V)) {
	if e.binary {
		writeWireMap(e, entries, write)
	} else {
		writeJSONMap(e, entries, write)
	}
}
