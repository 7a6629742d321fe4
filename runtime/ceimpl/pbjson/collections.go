package pbjson

import (
	"fmt"
	"slices"
	"strconv"
)

// Key is the type of a map's keys.
type Key interface {
	string | bool | int32 | int64 | uint32 | uint64
}

// WriteList writes a repeated field.
func WriteList[V any](e *Encoder, list []V, write func(*Encoder, V)) {
	if start, ok := e.open(); ok {
		for _, element := range list {
			e.out = append(e.out, ',')
			write(e, element)
		}
		e.close(start, '[', ']')
	}
}

// ReadList reads a repeated field.
func ReadList[V any](d *Decoder, read func(*Decoder) V) []V {
	if !d.open('[') {
		return nil
	}
	// A short list is gathered on the stack, and allocated once.
	var short [16]V
	n := 0
	for ; d.more(); n++ {
		if n == len(short) {
			return readLongList(d, append(make([]V, 0, 4*n), short[:]...), read)
		}
		short[n] = read(d)
	}
	list := make([]V, n)
	copy(list, short[:])
	return list
}

func readLongList[V any](d *Decoder, list []V, read func(*Decoder) V) []V {
	for more := true; more; more = d.more() {
		list = append(list, read(d))
	}
	return list
}

// WriteMap writes a map field, in the order of its keys.
func WriteMap[K Key, V any](e *Encoder, entries map[K]V, write func(*Encoder, V)) {
	start, ok := e.open()
	if !ok {
		return
	}
	keys := slices.Grow(make([]K, 0, 16), len(entries))
	for key := range entries {
		keys = append(keys, key)
	}
	sortKeys(keys)
	for _, key := range keys {
		e.out = append(e.out, ',')
		writeKey(e, key)
		e.out = append(e.out, ':')
		write(e, entries[key])
	}
	e.close(start, '{', '}')
}

// ReadMap reads a map field.
func ReadMap[K Key, V any](d *Decoder, read func(*Decoder) V) map[K]V {
	if !d.open('{') {
		return nil
	}
	// Gathering the entries first spares the map from growing.
	type entry struct {
		key   K
		value V
	}
	list := make([]entry, 0, 8)
	for d.more() {
		list = append(list, entry{readKey[K](d), read(d)})
	}
	entries := make(map[K]V, len(list))
	for i, entry := range list {
		if entries[entry.key] = entry.value; len(entries) == i {
			d.fail("the key %s is given twice", quote(fmt.Sprint(entry.key)))
			break
		}
	}
	return entries
}

func sortKeys[K Key](keys []K) {
	switch keys := any(keys).(type) {
	case []string:
		slices.Sort(keys)
	case []int32:
		slices.Sort(keys)
	case []int64:
		slices.Sort(keys)
	case []uint32:
		slices.Sort(keys)
	case []uint64:
		slices.Sort(keys)
	case []bool:
		if len(keys) == 2 {
			keys[0], keys[1] = false, true
		}
	}
}

func writeKey[K Key](e *Encoder, key K) {
	switch key := any(key).(type) {
	case string:
		WriteString(e, key)
	case int32:
		WriteInt64(e, int64(key))
	case int64:
		WriteInt64(e, key)
	case uint32:
		WriteUint64(e, uint64(key))
	case uint64:
		WriteUint64(e, key)
	case bool:
		WriteString(e, strconv.FormatBool(key))
	}
}

func readKey[K Key](d *Decoder) (key K) {
	name := d.value()
	text := d.unquote(name)
	var err error
	switch key := any(&key).(type) {
	case *string:
		*key = d.keep(text)
	case *int32:
		*key, err = convert[int32](strconv.ParseInt(string(text), 10, 32))
	case *int64:
		*key, err = strconv.ParseInt(string(text), 10, 64)
	case *uint32:
		*key, err = convert[uint32](strconv.ParseUint(string(text), 10, 32))
	case *uint64:
		*key, err = strconv.ParseUint(string(text), 10, 64)
	case *bool:
		if *key = string(text) == "true"; !*key && string(text) != "false" {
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
