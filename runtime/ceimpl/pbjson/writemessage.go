package pbjson

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// WriteMessage writes the message of the current field. Nil counts as empty.
func WriteMessage[M proto.Message](e *Encoder, m M) {
	var none M
	if any(m) == any(none) {
		e.emptyMessage()
	} else {
		e.message(m)
	}
}

func (e *Encoder) emptyMessage() { e.message(e.field().message.linked.New().Interface()) }

func (e *Encoder) message(m proto.Message) {
	t := e.field().message
	t.prepare()
	if t.form != nil {
		t.form.write(e, m)
	} else if start, ok := e.open(); ok {
		e.members(t, m)
		e.close(start, '{', '}')
		// As in protojson, what an Any holds may be partial.
		if t.required != nil && e.anyDepth == 0 && e.err == nil {
			if fd := t.missing(m.ProtoReflect()); fd != nil {
				e.err = &fault{len(e.out), "required field " + string(fd.FullName()) + " is not set"}
			}
		}
	}
}

func (e *Encoder) members(t *messageType, m proto.Message) {
	outer := e.cursor
	e.fields = t.fields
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
	slices.SortFunc(set, func(a, b protoreflect.ExtensionTypeDescriptor) int { return cmp.Compare(a.FullName(), b.FullName()) })
	for _, fd := range set {
		e.cursor = extensionOf(fd.Type())
		writeReflected(e.Field(0), m.Get(fd))
	}
}
