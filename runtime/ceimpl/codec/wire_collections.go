package codec

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// readWireList reads the elements that follow each other. If more come later, the decoder gives up.
func readWireList[V any](d *Decoder, read func(*Decoder) V) []V {
	f := d.field()
	if f.packed {
		return readPacked(d, f, read)
	}
	list := newList[V](d, d.countRun(&f.wireField, f.memoryOfEach()))
	for i := range list {
		if i > 0 && !d.again(&f.wireField) {
			break
		}
		d.spent += int64(f.elementMemory)
		d.elementsLeft = len(list) - i
		list[i] = read(d)
	}
	return list
}

// memoryOfEach is the least that an element of a list or an entry of a map takes, with its message.
func (f *field) memoryOfEach() int {
	if f.message == nil {
		return f.elementMemory
	}
	f.message.prepare()
	return f.elementMemory + f.message.memory
}

func readPacked[V any](d *Decoder, f *field, read func(*Decoder) V) []V {
	packed := d.data[d.start:d.position]
	count, ok := countPacked(packed, f.encoding)
	if !ok || !d.spend(count*f.elementMemory, d.position) {
		d.giveUp()
		return nil
	}
	list := newList[V](d, count)
	// Lists of numbers can be long, so the usual ones get loops without a call for each element.
	switch numbers := any(list).(type) {
	case []int32:
		ok = unpackIntegers(packed, f.encoding, numbers)
	case []int64:
		ok = unpackIntegers(packed, f.encoding, numbers)
	case []uint32:
		ok = unpackIntegers(packed, f.encoding, numbers)
	case []uint64:
		ok = unpackIntegers(packed, f.encoding, numbers)
	case []float32:
		for i := range numbers {
			numbers[i] = math.Float32frombits(binary.LittleEndian.Uint32(packed[4*i:]))
		}
	case []float64:
		for i := range numbers {
			numbers[i] = math.Float64frombits(binary.LittleEndian.Uint64(packed[8*i:]))
		}
	default:
		d.position = d.start
		for i := range list {
			d.load(f.encoding)
			list[i] = read(d)
		}
	}
	if !ok {
		d.giveUp()
	}
	return list
}

// countPacked counts the numbers in a packed list. It reports false if the last one is cut short.
func countPacked(packed []byte, encoding wireEncoding) (count int, ok bool) {
	switch encoding {
	case asFixed32:
		return len(packed) / 4, len(packed)%4 == 0
	case asFixed64:
		return len(packed) / 8, len(packed)%8 == 0
	}
	count = len(packed)
	for _, b := range packed {
		count -= int(b >> 7) // Only the last byte of a varint lacks the high bit.
	}
	return count, len(packed) == 0 || packed[len(packed)-1] < 0x80
}

// unpackIntegers fills list, whose length is from countPacked. It reports false if a varint is too long.
func unpackIntegers[N wholeNumber](packed []byte, encoding wireEncoding, list []N) bool {
	at := 0
	for i := range list {
		switch {
		case encoding == asFixed32:
			list[i] = N(binary.LittleEndian.Uint32(packed[4*i:]))
		case encoding == asFixed64:
			list[i] = N(binary.LittleEndian.Uint64(packed[8*i:]))
		case packed[at] < 0x80:
			list[i] = N(unZigZag(uint64(packed[at]), encoding))
			at++
		default:
			v, length := protowire.ConsumeVarint(packed[at:])
			if length < 0 {
				return false
			}
			list[i] = N(unZigZag(v, encoding))
			at += length
		}
	}
	return true
}

// readWireMap reads the entries that follow each other. If more come later, the decoder gives up.
func readWireMap[K Key, V any](d *Decoder, read func(*Decoder) V) map[K]V {
	outer, outerEnd, f := d.cursor, d.end, d.field()
	entries := make(map[K]V, d.countRun(&f.wireField, f.memoryOfEach()))
	d.spent += memoryOfMap
	d.owner = f.entry
	for more := !d.gaveUp; more; more = d.again(&f.wireField) {
		d.spent += memoryOfMapEntry
		d.end, d.position = d.position, d.start
		d.loadEntryField(0)
		key := readWireKey[K](d)
		d.loadEntryField(1)
		entries[key] = read(d)
		if d.position != d.end {
			d.giveUp() // The entry has something else, or its value comes before its key.
		}
		d.end = outerEnd
	}
	d.cursor = outer
	return entries
}

// loadEntryField reads the key or the value of a map's entry. A writer may leave out either if it is zero.
func (d *Decoder) loadEntryField(index int) {
	d.index = index
	if !d.again(&d.field().wireField) {
		d.number, d.start = 0, d.position
	}
}

func readWireKey[K Key](d *Decoder) (key K) {
	switch key := any(&key).(type) {
	case *string:
		*key = d.wireString()
	case *int32:
		*key = d.ReadInt32()
	case *int64:
		*key = d.ReadInt64()
	case *uint32:
		*key = d.ReadUint32()
	case *uint64:
		*key = d.ReadUint64()
	case *bool:
		*key = d.ReadBool()
	}
	return key
}
