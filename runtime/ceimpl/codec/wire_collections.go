package codec

import "google.golang.org/protobuf/encoding/protowire"

// The elements of a list, or the entries of a map, normally follow each other in one run.
// The functions here read that run. If the field comes again later, the decoder gives up.

func readWireList[V any](d *Decoder, from *block[V], read func(*Decoder) V) []V {
	f := d.field()
	if f.packed { // Bools or enums, as lists of numbers have their own functions.
		list := from.take(d, d.countPacked(f))
		d.position = d.start
		for i := range list {
			d.number = d.varint()
			list[i] = read(d)
		}
		return list
	}
	list := from.take(d, d.countRun(f))
	for i := 0; i < len(list) && (i == 0 || d.nextValueOf(f)); i++ {
		d.spent += int64(f.elementMemory)
		list[i] = read(d)
	}
	return list
}

func readWireMessages[M any, P Pointer[M]](d *Decoder) []P {
	f := d.field()
	list := make([]P, d.countRun(f))
	var from slab[M]
	for i := 0; i < len(list) && (i == 0 || d.nextValueOf(f)); i++ {
		d.spent += int64(f.elementMemory)
		list[i] = from.take(f.message, len(list)-i)
		d.wireMessage(list[i])
	}
	return list
}

func readWireMap[K Key, V any](d *Decoder, read func(*Decoder) V) map[K]V {
	outer, outerEnd, f := d.cursor, d.end, d.field()
	// Keys may repeat, so a very high count is not trusted to be the size of the map.
	const largestSizeHint = 1 << 14
	count := d.countRun(f)
	entries := make(map[K]V, min(count, largestSizeHint))
	d.spent += memoryOfMap
	for i := 0; i < count && (i == 0 || d.nextValueOf(f)); i++ {
		d.spent += memoryOfMapEntry
		d.owner, d.end, d.position = f.entry, d.position, d.start
		d.nextEntryField(0)
		key := readWireKey[K](d)
		d.nextEntryField(1)
		entries[key] = read(d)
		if d.position != d.end {
			d.giveUp() // The entry has another field, or its value comes before its key.
		}
		d.cursor, d.end = outer, outerEnd
	}
	return entries
}

// nextEntryField moves to the key or the value of a map's entry. A writer may leave out either if it is zero.
func (d *Decoder) nextEntryField(index int) {
	d.index = index
	if d.position >= d.end || uint64(d.data[d.position]) != d.field().tag || !d.nextWireField() {
		d.number, d.start = 0, d.position
	}
}

// nextValueOf moves to the next value in a run that countRun has counted.
func (d *Decoder) nextValueOf(f *field) bool {
	d.seen &^= f.mergeBit
	return d.nextWireField()
}

// countRun counts the values of f that follow each other, starting with the one that was read last.
// If they would take too much memory, it gives up before any has been allocated.
func (d *Decoder) countRun(f *field) int {
	memoryOfEach := int64(f.elementMemory)
	if f.message != nil {
		f.message.prepare()
		memoryOfEach += int64(f.message.memory)
	}
	data, count := d.data[:d.end], 1
	for at := d.position; at < len(data); count++ {
		tag, length := shortVarint(data, at)
		if length == 0 {
			tag, length = protowire.ConsumeVarint(data[at:])
		}
		if tag != f.tag {
			break
		}
		at += length
		size, length := shortVarint(data, at)
		if length > 0 && f.afterTag == asBytes {
			at += length + int(size)
		} else {
			length = protowire.ConsumeFieldValue(0, wireTypes[f.afterTag], data[at:])
			at += length
		}
		if length < 0 || at > len(data) || !d.allows(int64(count+1)*memoryOfEach, at) {
			d.giveUp()
			return 0
		}
	}
	return count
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
