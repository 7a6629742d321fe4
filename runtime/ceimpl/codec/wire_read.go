package codec

import (
	"encoding/binary"
	"fmt"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// wireReading is the state of reading binary. The reader handles what the usual libraries
// write. On anything else, valid or not, it gives up, and package proto reads the payload from its start.
type wireReading struct {
	// position is the offset of the next byte to read.
	position int
	wireFrame
	depth int

	// The value that was read last is number, or else the bytes from start to position.
	number uint64
	start  int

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

// wireMessage reads m from the bytes between d.start and d.position.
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

// leaveToProto is wireMessage for a type that package proto has to read.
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

// nextWireField moves to the next known field, and reads its first value: a number into
// d.number, or else a length and that many bytes. It reports false at the end of the message.
func (d *Decoder) nextWireField() bool {
	data, at := d.data[:d.end], d.position
	if at >= len(data) {
		return false
	}
	tag, length := shortVarint(data, at)
	var slot wireSlot
	if slots := d.owner.slots; tag>>3 < uint64(len(slots)) && slots[tag>>3].tag == tag {
		slot, at = slots[tag>>3], at+length
	} else if d.findUnusualField() {
		slot, at = d.owner.slotOf(d.index), d.position
	} else {
		return false
	}
	if d.seen&slot.mergeBit != 0 {
		return d.giveUp()
	}
	d.index = int(slot.index)
	d.seen |= slot.mergeBit

	switch {
	case slot.afterTag == asFixed32 && at+4 <= len(data):
		d.number, d.position = uint64(binary.LittleEndian.Uint32(data[at:])), at+4
		return true
	case slot.afterTag == asFixed64 && at+8 <= len(data):
		d.number, d.position = binary.LittleEndian.Uint64(data[at:]), at+8
		return true
	case slot.afterTag == asFixed32, slot.afterTag == asFixed64:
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
	case slot.afterTag != asBytes:
		d.number, d.position = unZigZag(v, slot.afterTag), at
	case v <= uint64(len(data)-at):
		d.start, d.position = at, at+int(v)
	default:
		return d.giveUp()
	}
	return true
}

// findUnusualField reads a tag that is not in the table of slots. It keeps unknown fields,
// until it finds the tag of a known one and sets d.index. It reports false if there is none.
func (d *Decoder) findUnusualField() bool {
	for d.position < d.end {
		tag := d.varint()
		if index := d.owner.indexOf(tag >> 3); index >= 0 {
			if d.index = index; d.field().tag != tag {
				return d.giveUp() // The wire type is not the declared one, as in a list that is not packed.
			}
			return true
		}
		d.keepUnknown(tag)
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
		d.giveUp() // Package proto knows whether this field has to be UTF-8.
		return ""
	}
	return d.newString(text)
}
