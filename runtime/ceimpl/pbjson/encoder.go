package pbjson

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"
)

// maxDepth is how deep objects and arrays may nest. It is the tokenizer's limit,
// so that nothing is written that cannot be read.
const maxDepth = 10000

// Encoder writes one payload. It remembers a failure, so that generated code checks no errors.
type Encoder struct {
	out []byte
	cursor
	depth, anyDepth int
	err             *fault
}

var encoders = sync.Pool{New: func() any { return new(Encoder) }}

func encode(root cursor, m proto.Message) ([]byte, error) {
	e := encoders.Get().(*Encoder)
	e.out, e.cursor = e.out[:0], root
	e.message(m)
	if e.err != nil {
		return nil, errors.New(e.err.explain(e.out))
	}
	if cap(e.out) > maxPooled {
		return e.out, nil
	}
	data := bytes.Clone(e.out)
	encoders.Put(e)
	return data, nil
}

// Field writes the name of the open message's field with the given index. Its value comes next.
func (e *Encoder) Field(index int) *Encoder {
	e.index = index
	e.out = append(e.out, e.fields[index].label...)
	return e
}

// adopt takes the result of appending to e.out. Unless that has moved, it stores
// no pointer, which would be slow while the garbage collector runs.
func (e *Encoder) adopt(out []byte) {
	if cap(out) == cap(e.out) {
		e.out = e.out[:len(out)]
	} else {
		e.out = out
	}
}

// fail stands in for a value that cannot be written. The first failure stands.
func (e *Encoder) fail(format string, args ...any) {
	e.out = append(e.out, placeholder...)
	if e.err == nil {
		e.err = &fault{len(e.out), fmt.Sprintf(format, args...)}
	}
}

// open begins an object or array, each of whose members has to start with a comma.
func (e *Encoder) open() (start int, ok bool) {
	if e.depth == maxDepth || e.err != nil {
		e.fail("the payload nests deeper than %d levels", maxDepth)
		return 0, false
	}
	e.depth++
	return len(e.out), true
}

// close turns the first comma into the opening bracket.
func (e *Encoder) close(start int, opening, closing byte) {
	e.depth--
	if len(e.out) == start {
		e.out = append(e.out, opening)
	}
	e.out[start] = opening
	e.out = append(e.out, closing)
}
