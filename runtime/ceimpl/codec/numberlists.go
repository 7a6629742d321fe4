package codec

import (
	"encoding/binary"
	"math"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"
)

// Lists of numbers can be long, and a call for each element would take most of their time.
// So unlike other lists they have methods of their own, which pack and unpack them in one loop.

type wholeNumber interface {
	int32 | int64 | uint32 | uint64
}

// WriteInt32s writes a repeated int32, sint32 or sfixed32.
func (e *Encoder) WriteInt32s(list []int32) { writeIntegers(e, list, (*Encoder).WriteInt32) }

// WriteInt64s writes a repeated int64, sint64 or sfixed64.
func (e *Encoder) WriteInt64s(list []int64) { writeIntegers(e, list, (*Encoder).WriteInt64) }

// WriteUint32s writes a repeated uint32 or fixed32.
func (e *Encoder) WriteUint32s(list []uint32) { writeIntegers(e, list, (*Encoder).WriteUint32) }

// WriteUint64s writes a repeated uint64 or fixed64.
func (e *Encoder) WriteUint64s(list []uint64) { writeIntegers(e, list, (*Encoder).WriteUint64) }

func writeIntegers[N wholeNumber](e *Encoder, list []N, write func(*Encoder, N)) {
	f := e.field()
	if !e.binary || !f.packed {
		WriteList(e, list, write)
		return
	}
	start := e.openWire(f.tag)
	out := e.out
	switch f.encoding {
	case asVarint:
		for _, v := range list {
			out = appendVarint(out, uint64(v))
		}
	case asZigZag32, asZigZag64:
		for _, v := range list {
			out = appendVarint(out, protowire.EncodeZigZag(int64(v)))
		}
	default:
		for _, v := range list {
			out = appendFixed(out, f.encoding, uint64(v))
		}
	}
	e.setOutput(out)
	e.closeWire(start)
	e.spent += int64(len(list) * f.elementMemory)
}

// WriteFloats writes a repeated float.
func (e *Encoder) WriteFloats(list []float32) { writeFloats(e, list, (*Encoder).WriteFloat) }

// WriteDoubles writes a repeated double.
func (e *Encoder) WriteDoubles(list []float64) { writeFloats(e, list, (*Encoder).WriteDouble) }

func writeFloats[F float32 | float64](e *Encoder, list []F, write func(*Encoder, F)) {
	f := e.field()
	if !e.binary || !f.packed {
		WriteList(e, list, write)
		return
	}
	start := e.openWire(f.tag)
	out := e.out
	for _, v := range list {
		if f.encoding == asFixed32 {
			out = protowire.AppendFixed32(out, math.Float32bits(float32(v)))
		} else {
			out = protowire.AppendFixed64(out, math.Float64bits(float64(v)))
		}
	}
	e.setOutput(out)
	e.closeWire(start)
	e.spent += int64(len(list) * f.elementMemory)
}

// ReadInt32s reads a repeated int32, sint32 or sfixed32.
func (d *Decoder) ReadInt32s() []int32 { return readIntegers(d, &d.int32s, (*Decoder).ReadInt32) }

// ReadInt64s reads a repeated int64, sint64 or sfixed64.
func (d *Decoder) ReadInt64s() []int64 { return readIntegers(d, &d.int64s, (*Decoder).ReadInt64) }

// ReadUint32s reads a repeated uint32 or fixed32.
func (d *Decoder) ReadUint32s() []uint32 { return readIntegers(d, &d.uint32s, (*Decoder).ReadUint32) }

// ReadUint64s reads a repeated uint64 or fixed64.
func (d *Decoder) ReadUint64s() []uint64 { return readIntegers(d, &d.uint64s, (*Decoder).ReadUint64) }

func readIntegers[N wholeNumber](d *Decoder, from *block[N], read func(*Decoder) N) []N {
	f := d.field()
	if !d.binary || !f.packed {
		return readList(d, from, read)
	}
	packed, encoding := d.data[d.start:d.position], f.encoding
	list := from.take(d, d.countPacked(f))
	switch encoding {
	case asFixed32:
		for i := range list {
			list[i] = N(binary.LittleEndian.Uint32(packed[4*i:]))
		}
	case asFixed64:
		for i := range list {
			list[i] = N(binary.LittleEndian.Uint64(packed[8*i:]))
		}
	default:
		at := 0
		for i := range list {
			v, length := shortVarint(packed, at)
			if length == 0 {
				if v, length = protowire.ConsumeVarint(packed[at:]); length < 0 {
					d.giveUp()
					return nil
				}
			}
			list[i] = N(unZigZag(v, encoding))
			at += length
		}
	}
	return list
}

// ReadFloats reads a repeated float.
func (d *Decoder) ReadFloats() []float32 { return readFloats(d, &d.float32s, (*Decoder).ReadFloat) }

// ReadDoubles reads a repeated double.
func (d *Decoder) ReadDoubles() []float64 { return readFloats(d, &d.float64s, (*Decoder).ReadDouble) }

func readFloats[F float32 | float64](d *Decoder, from *block[F], read func(*Decoder) F) []F {
	f := d.field()
	if !d.binary || !f.packed {
		return readList(d, from, read)
	}
	packed := d.data[d.start:d.position]
	list := from.take(d, d.countPacked(f))
	for i := range list {
		if f.encoding == asFixed32 {
			list[i] = F(math.Float32frombits(binary.LittleEndian.Uint32(packed[4*i:])))
		} else {
			list[i] = F(math.Float64frombits(binary.LittleEndian.Uint64(packed[8*i:])))
		}
	}
	return list
}

// countPacked counts the elements of the packed list that was read last, and charges for them.
func (d *Decoder) countPacked(f *field) int {
	count, ok := countPacked(d.data[d.start:d.position], f.encoding)
	if !ok || !d.spend(count*f.elementMemory, d.position) {
		d.giveUp()
		return 0
	}
	return count
}

// countPacked counts the numbers in a packed list. It reports false if the last one is cut short.
func countPacked(packed []byte, encoding wireEncoding) (count int, ok bool) {
	switch encoding {
	case asFixed32:
		return len(packed) / 4, len(packed)%4 == 0
	case asFixed64:
		return len(packed) / 8, len(packed)%8 == 0
	}
	// Only the last byte of a varint lacks the high bit.
	count, rest := len(packed), packed
	for ; len(rest) >= 8; rest = rest[8:] {
		count -= bits.OnesCount64(binary.LittleEndian.Uint64(rest) & highBits)
	}
	for _, b := range rest {
		count -= int(b >> 7)
	}
	return count, len(packed) == 0 || packed[len(packed)-1] < 0x80
}
