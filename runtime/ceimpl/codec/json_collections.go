package codec

import (
	"fmt"
	"slices"
	"strconv"
)

func writeJSONList[V any](e *Encoder, list []V, write func(*Encoder, V)) {
	if start, ok := e.open(); ok {
		for _, element := range list {
			e.out = append(e.out, ',')
			write(e, element)
		}
		e.close(start, '[', ']')
	}
}

func readJSONList[V any](d *Decoder, from *block[V], elementMemory int, read func(*Decoder) V) []V {
	if !d.open('[') {
		return nil
	}
	// A short list is gathered on the stack, and allocated once.
	var short [16]V
	n := 0
	for ; d.more(); n++ {
		if n == len(short) {
			d.charge(n * elementMemory)
			return readLongJSONList(d, append(make([]V, 0, 4*n), short[:]...), elementMemory, read)
		}
		short[n] = read(d)
	}
	d.charge(n * elementMemory)
	list := from.take(d, n)
	copy(list, short[:])
	return list
}

func readLongJSONList[V any](d *Decoder, list []V, elementMemory int, read func(*Decoder) V) []V {
	for more := true; more; more = d.more() {
		list = appendDoubling(list, read(d))
		d.charge(elementMemory)
	}
	return list
}

// appendDoubling is like append, but always doubles a full list. Append grows a long
// list in small steps, which leaves more than twice as much garbage.
func appendDoubling[V any](list []V, element V) []V {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, element)
}

func writeJSONMap[K Key, V any](e *Encoder, entries map[K]V, write func(*Encoder, V)) {
	start, ok := e.open()
	if !ok {
		return
	}
	var buffer [smallMap]mapEntry[K, V]
	for _, entry := range sortedEntries(buffer[:], entries) {
		e.out = append(e.out, ',')
		writeJSONKey(e, entry.key)
		e.out = append(e.out, ':')
		write(e, entry.value)
	}
	e.close(start, '{', '}')
	e.charge(memoryOfMap + len(entries)*memoryOfMapEntry)
}

func readJSONMap[K Key, V any](d *Decoder, read func(*Decoder) V) map[K]V {
	if !d.open('{') {
		return nil
	}
	// Gathering the entries first spares the map from growing.
	list := make([]mapEntry[K, V], 0, smallMap)
	for d.more() {
		list = appendDoubling(list, mapEntry[K, V]{readJSONKey[K](d), read(d)})
		d.charge(memoryOfMapEntry)
	}
	if d.charge(memoryOfMap); d.err != nil {
		return nil
	}
	entries := make(map[K]V, len(list))
	for i, entry := range list {
		entries[entry.key] = entry.value
		if len(entries) == i {
			d.fail("the key %s is given twice", quote(fmt.Sprint(entry.key)))
			break
		}
	}
	return entries
}

func writeJSONKey[K Key](e *Encoder, key K) {
	switch key := any(key).(type) {
	case string:
		e.jsonString(key)
	case int32:
		e.WriteInt64(int64(key))
	case int64:
		e.WriteInt64(key)
	case uint32:
		e.WriteUint64(uint64(key))
	case uint64:
		e.WriteUint64(key)
	case bool:
		e.jsonString(strconv.FormatBool(key))
	}
}

func readJSONKey[K Key](d *Decoder) (key K) {
	name := d.value()
	text := d.unquote(name)
	var err error
	switch key := any(&key).(type) {
	case *string:
		*key = d.newString(text)
	case *int32:
		*key, err = convert[int32](strconv.ParseInt(string(text), 10, 32))
	case *int64:
		*key, err = strconv.ParseInt(string(text), 10, 64)
	case *uint32:
		*key, err = convert[uint32](strconv.ParseUint(string(text), 10, 32))
	case *uint64:
		*key, err = strconv.ParseUint(string(text), 10, 64)
	case *bool:
		*key = string(text) == "true"
		if !*key && string(text) != "false" {
			err = strconv.ErrSyntax
		}
	}
	if err != nil {
		d.refuse(name, d.field().descriptor.MapKey().Kind().String()+" key")
	}
	return key
}

func convert[To int32 | uint32, From int64 | uint64](n From, err error) (To, error) {
	return To(n), err
}
