package codec

import (
	"encoding/binary"
	"fmt"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// wireReading is the state of reading binary. The reader handles what the usual
// libraries write. On anything else, valid or not, it gives up and package proto starts again.
type wireReading struct {
	// position is the offset of the next byte to read.
	position int
	wireFrame
	depth int

	// The value that was read last is number, or else the bytes from start to position.
	number uint64
	start  int
	// elementsLeft is how many elements of a list are to come, with the one that is being started.
	elementsLeft int

	// unknown has the unknown fields of the open messages, the innermost last.
	unknown []byte
	gaveUp  bool
}

// wireFrame is the state of one open message.
type wireFrame struct {
	end int
	// seen has the mergeBit of each field that has been read.
	seen uint64
}

// DecodeBinary fills the empty payload as proto.Unmarshal does. The payload keeps no reference to data.
func (c *Codec) DecodeBinary(data []byte, payload proto.Message, options DecodeOptions) error {
	d := c.newDecoder(data, payload, options)
	d.binary, d.position = true, len(data)
	t := d.field().message
	d.wireMessage(payload)
	gaveUp := d.gaveUp
	d.release()
	if !gaveUp {
		return nil
	}
	check := inspection{data: data, options: options}
	if err := check.run(t); err != nil {
		return err
	}
	if err := proto.Unmarshal(data, payload); err != nil {
		return fmt.Errorf("not a protobuf %s: %w", proto.MessageName(payload), err)
	}
	return nil
}

// giveUp moves to the end of the input, which ends every loop. It returns false.
func (d *Decoder) giveUp() bool {
	d.gaveUp, d.start, d.position = true, len(d.data), len(d.data)
	return false
}

// wireMessage reads m from the bytes that were read last.
func (d *Decoder) wireMessage(m proto.Message) {
	t := d.field().message
	t.prepare()
	if t.leftToProto {
		d.leaveToProto(t, m)
		return
	}
	memory := t.memory
	if d.start == d.position {
		memory += emptyMessagePenalty
	}
	if d.depth == maxFastDepth || !d.spend(memory, d.start) {
		d.giveUp()
		return
	}
	outerCursor, outerFrame, outerUnknown := d.cursor, d.wireFrame, len(d.unknown)
	d.owner, d.wireFrame, d.position = t, wireFrame{end: d.position}, d.start
	d.depth++
	t.read(d, m)
	d.depth--
	d.cursor, d.wireFrame = outerCursor, outerFrame
	if len(d.unknown) > outerUnknown {
		m.ProtoReflect().SetUnknown(append([]byte{}, d.unknown[outerUnknown:]...))
		d.unknown = d.unknown[:outerUnknown]
	}
	if t.required != nil && t.missing(m.ProtoReflect()) != nil {
		d.giveUp()
	}
}

func (d *Decoder) leaveToProto(t *messageType, m proto.Message) {
	check := inspection{
		data: d.data[:d.position], position: d.start, depth: d.depth, budget: d.budget,
		// Only an inspection of the whole payload knows the paths of unknown fields.
		options: DecodeOptions{RefuseUnknownFields: d.options.caresAboutUnknown()},
	}
	unmarshal := proto.UnmarshalOptions{Merge: true}
	if d.gaveUp || check.run(t) != nil || unmarshal.Unmarshal(d.data[d.start:d.position], m) != nil {
		d.giveUp()
	}
	d.budget = check.budget
}

func (o DecodeOptions) caresAboutUnknown() bool { return o.RefuseUnknownFields || o.Ignored != nil }

// nextWireField reads up to and including the first value of the next known field.
func (d *Decoder) nextWireField() bool {
	data, at := d.data[:d.end], d.position
	if at >= len(data) {
		return false
	}
	tag := data[at]
	usual := &d.owner.usualFields[tag>>3&0xf]
	if usual.tag != tag || d.seen&usual.mergeBit != 0 || tag == 0 {
		return d.nextUnusualField()
	}
	d.index = int(usual.index)
	d.seen |= usual.mergeBit
	d.position = at + 1
	return d.load(usual.first)
}

// nextUnusualField is nextWireField for a tag of several bytes, or one that is not expected.
func (d *Decoder) nextUnusualField() bool {
	for d.position < d.end {
		tag := d.varint()
		index := d.owner.indexOf(tag >> 3)
		if index < 0 {
			d.keepUnknown(tag)
			continue
		}
		f := &d.owner.fields[index]
		if f.tag != tag || d.seen&f.mergeBit != 0 {
			return d.giveUp()
		}
		d.index = index
		d.seen |= f.mergeBit
		return d.load(f.first)
	}
	return false
}

func (d *Decoder) keepUnknown(tag uint64) {
	number, wireType := protowire.DecodeTag(tag)
	if d.gaveUp || d.options.caresAboutUnknown() || !isValid(number) {
		d.giveUp()
		return
	}
	rest := d.data[d.position:d.end]
	length := protowire.ConsumeFieldValue(number, wireType, rest)
	if length < 0 {
		d.giveUp()
		return
	}
	d.unknown = append(protowire.AppendVarint(d.unknown, tag), rest[:length]...)
	d.position += length
}

func isValid(number protowire.Number) bool {
	return protowire.MinValidNumber <= number && number <= protowire.MaxValidNumber
}

// shortVarint reads a varint of one or two bytes, as most are. For any other, the length
// is zero. Unlike protowire.ConsumeVarint, it is small enough for the compiler to inline.
func shortVarint(data []byte, at int) (v uint64, length int) {
	switch {
	case at < len(data) && data[at] < 0x80:
		return uint64(data[at]), 1
	case at+1 < len(data) && data[at+1] < 0x80:
		return uint64(data[at]&0x7f) | uint64(data[at+1])<<7, 2
	}
	return 0, 0
}

func (d *Decoder) varint() uint64 {
	v, length := protowire.ConsumeVarint(d.data[min(d.position, d.end):d.end])
	if length < 0 {
		d.giveUp()
		return 0
	}
	d.position += length
	return v
}

// load reads one value: a number into d.number, or else a length and that many bytes.
// It reports false if the decoder has given up.
func (d *Decoder) load(encoding wireEncoding) bool {
	data, at := d.data[:d.end], d.position
	switch {
	case encoding == asFixed32 && at+4 <= len(data):
		d.number, d.position = uint64(binary.LittleEndian.Uint32(data[at:])), at+4
		return true
	case encoding == asFixed64 && at+8 <= len(data):
		d.number, d.position = binary.LittleEndian.Uint64(data[at:]), at+8
		return true
	case encoding == asFixed32, encoding == asFixed64, at >= len(data):
		return d.giveUp()
	}
	v, length := shortVarint(data, at)
	if length == 0 {
		if v, length = protowire.ConsumeVarint(data[at:]); length < 0 {
			return d.giveUp()
		}
	}
	at += length
	switch {
	case encoding != asBytes:
		d.number, d.position = unZigZag(v, encoding), at
	case v <= uint64(len(data)-at):
		d.start, d.position = at, at+int(v)
	default:
		return d.giveUp()
	}
	return true
}

// unZigZag returns the bits of the number that a varint stands for.
func unZigZag(v uint64, encoding wireEncoding) uint64 {
	switch encoding {
	case asZigZag32:
		return uint64(protowire.DecodeZigZag(v & math.MaxUint32))
	case asZigZag64:
		return uint64(protowire.DecodeZigZag(v))
	default:
		return v
	}
}

func (d *Decoder) wireString() string {
	text := d.data[d.start:d.position]
	if !utf8.Valid(text) {
		d.giveUp() // Whether that is an error depends on the field.
		return ""
	}
	return d.keep(text)
}

// again reads another value of f, if that is what comes next.
func (d *Decoder) again(f *wireField) bool {
	tag, length := shortVarint(d.data[:d.end], d.position)
	if length == 0 && d.position < d.end {
		tag, length = protowire.ConsumeVarint(d.data[d.position:d.end])
	}
	if tag != f.tag {
		return false
	}
	d.position += length
	return d.load(f.first)
}

// countRun counts the values of f that follow each other, from the one that was read last.
// It gives up before anything is allocated, if that many values of the given size are too much.
func (d *Decoder) countRun(f *wireField, memoryOfEach int) int {
	number, start, position := d.number, d.start, d.position
	count := 1
	for d.again(f) {
		count++
		if !d.allows(int64(count)*int64(memoryOfEach), d.position) {
			d.giveUp()
		}
	}
	if d.gaveUp {
		return 0
	}
	d.number, d.start, d.position = number, start, position
	return count
}
