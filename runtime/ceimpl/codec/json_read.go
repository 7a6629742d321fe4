package codec

import (
	"bytes"
	"errors"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const givenTwice = "the field is given twice"

// jsonReading is the state of reading JSON.
type jsonReading struct {
	// fieldIsPending is what [Decoder.Next] returns.
	fieldIsPending bool
	anyDepth       int
	// err is the first failure, and lost the first value that the message cannot hold.
	err, lost *fault
}

// DecodeJSON fills the empty payload, which keeps no reference to data. If the
// payload cannot hold one of the values, lost says which and why.
func (c *Codec) DecodeJSON(data []byte, payload proto.Message, options DecodeOptions) (lost string, err error) {
	d := c.newDecoder(data, payload, options)
	d.tokens.input = *bytes.NewBuffer(data) // The tokenizer was reset when it was last used.
	d.jsonMessage(payload)
	if rest := bytes.TrimLeft(data[d.offset():], " \t\r\n"); len(rest) > 0 {
		d.fail("invalid JSON: %s follows the payload", excerpt(rest))
	}
	if d.err != nil {
		err = errors.New(d.err.explain(data))
	} else if d.lost != nil {
		lost = d.lost.explain(data)
	}
	d.tokens.start(nil)
	d.release()
	return lost, err
}

// ReadsKey reports whether a key at the top of a JSON payload means something to its message.
// It is true for every key if the message has a JSON form of its own, as a Struct does.
func (c *Codec) ReadsKey(payload proto.Message, key string) bool {
	root := c.start(payload)
	t := root.field().message
	t.prepare()
	_, exact := t.byName[key]
	_, loose := t.looseNames.Find([]byte(key))
	return exact || loose || t.jsonForm != nil
}

// charge counts memory that the payload takes, and fails if that is too much.
func (d *Decoder) charge(memory int) {
	if d.spent += int64(memory); d.spent > freeMemory {
		d.checkBudget()
	}
}

func (d *Decoder) checkBudget() {
	if !d.allows(0, d.offset()) {
		d.fail("%s", tooExpansive)
	}
}

func (d *Decoder) newMessage() proto.Message {
	m := d.field().message.linked.New().Interface()
	d.jsonMessage(m)
	return m
}

// jsonMessage reads m as the value of the current field.
func (d *Decoder) jsonMessage(m proto.Message) {
	t := d.field().message
	t.prepare()
	d.charge(t.memory)
	if t.jsonForm != nil {
		t.jsonForm.read(d, m)
		return
	}
	d.object(t, m, false)
	// As in protojson, the content of an Any may lack required fields.
	if t.required != nil && d.anyDepth == 0 {
		if fd := t.missing(m.ProtoReflect()); fd != nil {
			d.fail("required field %s is not set", fd.FullName())
		}
	}
}

// object is the state of reading one message from a JSON object.
type object struct {
	t *messageType
	m proto.Message
	// isAny is true if the object is an Any, and so also has the member "@type".
	isAny bool
	// others has the members that have been read and are not fields: extensions and "@type".
	others map[string]bool
	loose  []looseField
}

// seenFields has a byte for each field of a message, with the bits of the spellings that have
// been read. A byte for each oneof follows, which is 1 once one of its fields is set.
type seenFields []uint8

func (s seenFields) oneof(t *messageType, f *field) *uint8 { return &s[len(t.fields)+f.oneof] }

// object reads the fields of m.
func (d *Decoder) object(t *messageType, m proto.Message, isAny bool) {
	if !d.open('{') {
		return
	}
	if !d.more() {
		d.charge(emptyMessagePenalty)
		return
	}
	outer := d.cursor
	d.owner = t
	o := object{t: t, m: m, isAny: isAny}
	seen := append(make(seenFields, 0, 64), make(seenFields, len(t.fields)+t.oneofs)...)
	for next, more := 0, true; more; more = d.more() {
		name := d.value()
		found := spelling{t.findFrom(next, name), jsonNameBit}
		if found.index < 0 {
			var known bool
			if found, known = t.byName[string(d.unquote(name))]; !known {
				d.otherMember(&o, seen, d.unquote(name))
				continue
			}
		}
		next = found.index + 1
		d.index = found.index
		if seen[found.index] == looseNameBit {
			d.dropLooseField(&o, seen)
		}
		earlier := seen[found.index]
		seen[found.index] |= found.bit
		switch {
		case earlier&found.bit != 0:
			d.fail(givenTwice)
		case earlier != 0:
			d.secondSpelling(&o)
		case !d.absent() && d.claimOneof(t, seen):
			d.readField(t, m)
		}
	}
	if o.loose != nil {
		d.acceptLooseFields(&o)
	}
	d.cursor = outer
}

// findFrom returns the index of the field with a quoted JSON name, if it is one of the few from
// start onwards, and otherwise -1. Most writers keep to the order of declaration, but leave
// out unset fields, so this usually saves looking the name up.
func (t *messageType) findFrom(start int, quoted []byte) int {
	const lookahead = 6
	for i := start; i < min(start+lookahead, len(t.fields)); i++ {
		if t.fields[i].quoted == string(quoted) {
			return i
		}
	}
	return -1
}

// readField reads the value of the current field into m.
func (d *Decoder) readField(t *messageType, m proto.Message) {
	d.fieldIsPending = true
	t.read(d, m)
}

// absent reports whether the next value is a null that leaves the current field unset. If so, it reads the null.
func (d *Decoder) absent() bool { return !d.field().takesNull && d.skipNull() }

// claimOneof reports whether the current field may be set. If not, it skips the value and fails.
func (d *Decoder) claimOneof(t *messageType, seen seenFields) bool {
	f := d.field()
	if f.oneof < 0 {
		return true
	}
	taken := seen.oneof(t, f)
	if *taken != 0 {
		d.fail("another field of oneof %s is already set", f.descriptor.ContainingOneof().Name())
		d.value()
		return false
	}
	*taken = 1
	return true
}

// secondSpelling reads a field that has been given under another name. The values have to agree.
func (d *Decoder) secondSpelling(o *object) {
	fd, first, second := d.field().descriptor, o.m.ProtoReflect(), o.t.linked.New()
	if d.charge(o.t.memory); !d.absent() {
		d.readField(o.t, second.Interface())
	}
	switch {
	case d.err != nil, first.Has(fd) == second.Has(fd) && first.Get(fd).Equal(second.Get(fd)):
	case o.findLoose(fd.Index()) != nil:
		d.fail("the field %s is given in two spellings, with different values", fd.JSONName())
	default:
		d.fail("the field is given as %s and as %s, with different values", fd.JSONName(), fd.TextName())
	}
}

// otherMember reads a member whose name is not exactly that of a field.
func (d *Decoder) otherMember(o *object, seen seenFields, name []byte) {
	extension := findExtension(name)
	if extension == nil && (!o.isAny || string(name) != typeMember) {
		if fd, ok := o.t.looseNames.Find(name); ok && seen[fd.Index()]&^looseNameBit == 0 {
			d.index = fd.Index()
			d.readLooseField(o, seen, name)
		} else {
			d.unknownMember(name)
		}
		return
	}
	if o.others[string(name)] {
		d.fail(givenTwice)
	}
	if o.others == nil {
		o.others = map[string]bool{}
	}
	o.others[string(name)] = true
	if extension == nil {
		d.value()
	} else {
		d.readExtension(o, extension)
	}
}

func (d *Decoder) readExtension(o *object, extension protoreflect.ExtensionType) {
	outer := d.cursor
	d.cursor = extensionOf(extension)
	fd, extended := d.field().descriptor, o.t.linked.Descriptor()
	if fd.ContainingMessage().FullName() != extended.FullName() || !extended.ExtensionRanges().Has(fd.Number()) {
		d.fail("the field does not extend %s", extended.FullName())
	} else if !d.absent() {
		readReflected(d, o.m.ProtoReflect())
	}
	d.cursor = outer
}

// findExtension returns the extension that "[full.name]" stands for, or nil.
func findExtension(name []byte) protoreflect.ExtensionType {
	if !bytes.HasPrefix(name, []byte("[")) || !bytes.HasSuffix(name, []byte("]")) {
		return nil
	}
	extension, _ := protoregistry.GlobalTypes.FindExtensionByName(protoreflect.FullName(name[1 : len(name)-1]))
	return extension
}

// unknownMember skips the value of a member that stands for no field.
func (d *Decoder) unknownMember(name []byte) {
	d.ignore(name, d.offset())
	d.value()
}

// ignore refuses or lists the member whose name ends at offset, if the options ask for that.
func (d *Decoder) ignore(name []byte, offset int) {
	switch {
	case d.err != nil:
	case d.options.RefuseUnknownFields:
		d.err = &fault{offset, "unknown field"}
	case d.options.Ignored != nil:
		d.options.Ignored.add(d.owner, string(name), func() string { return pathOfMember(&d.tokens, name) })
	}
}
