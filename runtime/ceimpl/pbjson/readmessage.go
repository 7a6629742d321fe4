package pbjson

import (
	"bytes"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const givenTwice = "the field is given twice"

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

func (d *Decoder) newMessage() proto.Message {
	m := d.field().message.linked.New().Interface()
	d.message(m)
	return m
}

func (d *Decoder) message(m proto.Message) {
	t := d.field().message
	t.prepare()
	if t.form != nil {
		t.form.read(d, m)
		return
	}
	d.object(t, m, false)
	// As in protojson, what an Any holds may be partial.
	if t.required != nil && d.anyDepth == 0 {
		if fd := t.missing(m.ProtoReflect()); fd != nil {
			d.fail("required field %s is not set", fd.FullName())
		}
	}
}

// object reads the fields of m. If typed, the object is an Any and also has a member "@type".
func (d *Decoder) object(t *messageType, m proto.Message, typed bool) {
	if !d.open('{') {
		return
	}
	outer := d.cursor
	d.fields = t.fields
	// For each field, the spellings that were read; then for each oneof, how many of its fields.
	seen := append(make([]uint8, 0, 64), make([]uint8, len(t.fields)+t.oneofs)...)
	var others map[string]bool
	for next := 0; d.more(); {
		name := d.value()
		// Most writers keep to the order of declaration.
		found := spelling{next, jsonNameBit}
		if next == len(t.fields) || t.fields[next].quoted != string(name) {
			var known bool
			if found, known = t.byName[string(d.unquote(name))]; !known {
				others = d.otherMember(t, m, d.unquote(name), typed, others)
				continue
			}
		}
		next = found.index + 1
		d.index = found.index
		earlier := seen[found.index]
		seen[found.index] |= found.bit
		switch {
		case earlier&found.bit != 0:
			d.fail(givenTwice)
		case earlier != 0:
			d.secondSpelling(t, m.ProtoReflect(), found.index)
		case d.absent():
		default:
			if oneof := d.field().oneof; oneof >= 0 {
				if seen[len(t.fields)+oneof]++; seen[len(t.fields)+oneof] > 1 {
					d.fail("another field of oneof %s is already set", d.field().descriptor.ContainingOneof().Name())
				}
			}
			t.read(d, m, found.index)
		}
	}
	d.cursor = outer
}

// absent reads a null that leaves the current field unset.
func (d *Decoder) absent() bool { return !d.field().takesNull && d.skipNull() }

// secondSpelling reads a field that m already has under another name. The values have to agree.
func (d *Decoder) secondSpelling(t *messageType, m protoreflect.Message, index int) {
	fd, second := d.field().descriptor, t.linked.New()
	if !d.absent() {
		t.read(d, second.Interface(), index)
	}
	if d.err == nil && (m.Has(fd) != second.Has(fd) || !m.Get(fd).Equal(second.Get(fd))) {
		d.fail("the field is given as %s and as %s, with different values", fd.JSONName(), fd.TextName())
	}
}

// otherMember reads a member that is not one of the message's own fields. It
// returns seen, the names that may not come again, with this one if need be.
func (d *Decoder) otherMember(t *messageType, m proto.Message, name []byte, typed bool, seen map[string]bool) map[string]bool {
	extension := findExtension(name)
	if extension == nil && (!typed || string(name) != typeMember) {
		d.unknownMember()
		return seen
	}
	if seen[string(name)] {
		d.fail(givenTwice)
	}
	if seen == nil {
		seen = map[string]bool{}
	}
	seen[string(name)] = true
	if extension == nil {
		d.value()
		return seen
	}
	outer := d.cursor
	d.cursor = extensionOf(extension)
	fd, extended := d.field().descriptor, t.linked.Descriptor()
	if fd.ContainingMessage().FullName() != extended.FullName() || !extended.ExtensionRanges().Has(fd.Number()) {
		d.fail("the field does not extend %s", extended.FullName())
	} else if !d.absent() {
		readReflected(d, m.ProtoReflect())
	}
	d.cursor = outer
	return seen
}

// findExtension returns the linked extension that "[full.name]" stands for, or nil.
func findExtension(name []byte) protoreflect.ExtensionType {
	if !bytes.HasPrefix(name, []byte("[")) || !bytes.HasSuffix(name, []byte("]")) {
		return nil
	}
	extension, _ := protoregistry.GlobalTypes.FindExtensionByName(protoreflect.FullName(name[1 : len(name)-1]))
	return extension
}

func (d *Decoder) unknownMember() {
	if d.refuseUnknown {
		d.fail("unknown field")
	}
	d.value()
}
