package codec

// readWireList reads the elements that follow each other. If more come later, the decoder gives up.
func readWireList[V any](d *Decoder, from *block[V], read func(*Decoder) V) []V {
	f := d.field()
	if f.packed {
		list := from.take(d, d.countPacked(f))
		d.position = d.start
		for i := range list {
			d.load(f.encoding)
			list[i] = read(d)
		}
		return list
	}
	list := from.take(d, d.countRun(&f.wireField, f.memoryOfEach()))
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

// readWireMap reads the entries that follow each other. If more come later, the decoder gives up.
func readWireMap[K Key, V any](d *Decoder, read func(*Decoder) V) map[K]V {
	outer, outerEnd, f := d.cursor, d.end, d.field()
	// Keys may repeat, so a very high count is not trusted to be the size of the map.
	const largestSizeHint = 1 << 14
	entries := make(map[K]V, min(d.countRun(&f.wireField, f.memoryOfEach()), largestSizeHint))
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
