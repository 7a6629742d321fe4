package codec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const tooDeep = "the payload nests deeper than %d levels"

// EncodeJSON returns the text that protojson writes, without white space.
func (c *Codec) EncodeJSON(payload proto.Message) ([]byte, error) {
	e := c.newEncoder(payload, false)
	e.jsonMessage(payload)
	if e.err != nil {
		return nil, errors.New(e.err.explain(e.out))
	}
	return e.finish(), nil
}

// fail records an error for a value that cannot be written. It writes a placeholder
// instead, so that the value's path can be worked out from the output.
func (e *Encoder) fail(format string, args ...any) {
	e.out = append(e.out, placeholder...)
	if e.err == nil {
		e.recordError(fmt.Sprintf(format, args...))
	}
}

// recordError records an error for the value that was written last, unless there is an error already.
func (e *Encoder) recordError(reason string) {
	if e.err == nil {
		e.err = &fault{len(e.out), reason}
	}
}

// open begins an object or array. Every member has to start with a comma, even the first.
func (e *Encoder) open() (start int, ok bool) {
	if e.depth == maxDepth || e.err != nil {
		e.fail(tooDeep, maxDepth)
		return 0, false
	}
	e.depth++
	return len(e.out), true
}

// close ends an object or array, and turns its first comma into the opening bracket.
func (e *Encoder) close(start int, opening, closing byte) {
	e.depth--
	if len(e.out) == start {
		e.out = append(e.out, opening)
	}
	e.out[start] = opening
	e.out = append(e.out, closing)
}

// jsonMessage writes m as the value of the current field.
func (e *Encoder) jsonMessage(m proto.Message) {
	t := e.field().message
	t.prepare()
	if t.jsonForm != nil {
		t.jsonForm.write(e, m)
	} else {
		e.object(t, m)
	}
	e.charge(t.memory)
}

func (e *Encoder) object(t *messageType, m proto.Message) {
	start, ok := e.open()
	if !ok {
		return
	}
	e.members(t, m)
	if len(e.out) == start {
		e.spent += emptyMessagePenalty
	}
	e.close(start, '{', '}')
	// As in protojson, the content of an Any may lack required fields.
	if t.required != nil && e.anyDepth == 0 {
		if fd := t.missing(m.ProtoReflect()); fd != nil {
			e.recordError("required field " + string(fd.FullName()) + " is not set")
		}
	}
}

func (e *Encoder) members(t *messageType, m proto.Message) {
	outer := e.cursor
	e.owner = t
	t.write(e, m)
	if t.extensible {
		e.extensions(m.ProtoReflect())
	}
	e.cursor = outer
}

func (e *Encoder) extensions(m protoreflect.Message) {
	var set []protoreflect.ExtensionTypeDescriptor
	for fd := range m.Range {
		if fd.IsExtension() {
			set = append(set, fd.(protoreflect.ExtensionTypeDescriptor))
		}
	}
	slices.SortFunc(set, func(a, b protoreflect.ExtensionTypeDescriptor) int {
		return cmp.Compare(a.FullName(), b.FullName())
	})
	for _, fd := range set {
		e.cursor = extensionOf(fd.Type())
		writeReflected(e.Field(0), m.Get(fd))
	}
}
