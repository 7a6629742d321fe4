package codec

import (
	"bytes"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"
)

const (
	anyName    = "google.protobuf.Any"
	typeMember = "@type"
)

// maxAnyDepth is how many Any messages may enclose each other. Each holds a copy
// of all that is within it, so without a limit the work would be quadratic.
const maxAnyDepth = 32

const anyTooDeep = "more than %d Any messages enclose each other"

func writeAny(e *Encoder, m *anypb.Any) {
	if m.TypeUrl == "" && len(m.Value) == 0 {
		e.out = append(e.out, "{}"...)
		return
	}
	if e.anyDepth == maxAnyDepth {
		e.fail(anyTooDeep, maxAnyDepth)
		return
	}
	content, err := unpack(m)
	if err != nil {
		e.fail("cannot unpack the Any of type %s: %.200v", quote(m.TypeUrl), err)
		return
	}
	start, ok := e.open()
	if !ok {
		return
	}
	t := typeOf(content.ProtoReflect().Type())
	t.prepare()
	e.anyDepth++
	e.out = append(e.out, `,"`+typeMember+`":`...)
	e.WriteString(m.TypeUrl)
	if t.jsonForm != nil {
		e.out = append(e.out, `,"value":`...)
		t.jsonForm.write(e, content)
	} else {
		e.members(t, content)
	}
	e.anyDepth--
	e.close(start, '{', '}')
}

// unpack decodes the content of an Any, within the limits of a payload.
func unpack(m *anypb.Any) (proto.Message, error) {
	linked, err := protoregistry.GlobalTypes.FindMessageByURL(m.TypeUrl)
	if err != nil {
		return nil, err
	}
	check := inspection{data: m.Value}
	if err := check.run(typeOf(linked)); err != nil {
		return nil, err
	}
	content := linked.New().Interface()
	return content, proto.UnmarshalOptions{AllowPartial: true}.Unmarshal(m.Value, content)
}

func readAny(d *Decoder, m *anypb.Any) {
	url, typed := d.findTypeURL()
	if !typed { // Without a type, every field is unknown.
		d.anyMembers(d.unknownMember)
		return
	}
	m.TypeUrl = string(d.unquote(url))
	linked, err := protoregistry.GlobalTypes.FindMessageByURL(m.TypeUrl)
	switch {
	case m.TypeUrl == "":
		d.open('{')
		d.refuse(url, typeMember)
	case d.anyDepth == maxAnyDepth:
		d.open('{')
		d.fail(anyTooDeep, maxAnyDepth)
	case err != nil:
		d.anyMembers(func([]byte) { d.value() })
		d.lose("the Any has type %s, which is not linked into this program", []byte(m.TypeUrl))
	default:
		content := linked.New().Interface()
		d.anyDepth++
		d.anyContent(typeOf(linked), content)
		d.anyDepth--
		if m.Value, err = (proto.MarshalOptions{AllowPartial: true, Deterministic: true}).Marshal(content); err != nil {
			d.fail("cannot pack the Any: %.200v", err)
		}
	}
}

// findTypeURL returns the value of "@type" in the object that comes next, without reading it.
// It leaves syntax errors to the reading.
func (d *Decoder) findTypeURL() (value []byte, found bool) {
	if d.tokens.PeekKind() != '{' {
		return nil, false
	}
	ahead, rest := &d.lookahead, d.data[d.offset():]
	ahead.start(rest[bytes.IndexByte(rest, '{'):])
	defer ahead.start(nil)
	for _, err := ahead.ReadToken(); err == nil && !found && ahead.PeekKind() == '"'; {
		var name []byte
		if name, err = ahead.ReadValue(); err == nil {
			value, err = ahead.ReadValue()
			found = err == nil && string(d.unquote(name)) == typeMember
		}
	}
	return value, found
}

// anyContent reads the object of an Any: the content's fields, or for a type with a form of its own, a "value".
func (d *Decoder) anyContent(t *messageType, content proto.Message) {
	t.prepare()
	d.charge(t.memory)
	// Other libraries write an Empty either way.
	isEmpty := t.linked.Descriptor().FullName() == "google.protobuf.Empty"
	if t.jsonForm == nil && !isEmpty {
		d.object(t, content, true)
		return
	}
	outer, found := d.cursor, false
	d.cursor = cursorAt(field{message: t})
	d.anyMembers(func(name []byte) {
		switch {
		case string(name) != "value":
			d.unknownMember(name)
		case found:
			d.fail(givenTwice)
		default:
			found = true
			d.jsonMessage(content)
		}
	})
	if !found && !isEmpty {
		d.fail(`the Any has no "value"`)
	}
	d.cursor = outer
}

// anyMembers reads an object, and leaves the value of each member but "@type" to read.
func (d *Decoder) anyMembers(read func(name []byte)) {
	for typed, ok := false, d.open('{'); ok && d.more(); {
		switch name := d.unquote(d.value()); {
		case string(name) != typeMember:
			read(name)
		case typed:
			d.fail(givenTwice)
		default:
			typed = true
			d.value()
		}
	}
}
