package codec

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoregistry"
)

var deterministic = proto.MarshalOptions{Deterministic: true}

// EncodeBinary returns the bytes that package proto writes with its Deterministic option.
func (c *Codec) EncodeBinary(payload proto.Message) ([]byte, error) {
	e := c.newEncoder(payload, true)
	t := e.field().message
	e.wireFields(t, payload)
	if !e.gaveUp {
		return e.finish(), nil
	}
	// Package proto has no limit when it writes, so a message that contains itself would overflow the stack.
	if e.depth >= maxFastDepth && nestsTooDeep(payload) {
		return nil, fmt.Errorf(tooDeep, maxDepth)
	}
	data, err := deterministic.Marshal(payload)
	if err != nil {
		return nil, err
	}
	check := inspection{data: data, sending: true}
	if err := check.run(t); err != nil {
		return nil, err
	}
	return data, nil
}

func nestsTooDeep(payload proto.Message) bool {
	// A level takes up to two steps of a path: a field, and an index or key.
	// Without a resolver, the walk does not look into an Any.
	walk := protorange.Options{Resolver: (*protoregistry.Types)(nil)}
	return walk.Range(payload.ProtoReflect(), func(at protopath.Values) error {
		if at.Len() > 2*maxDepth+1 {
			return errors.New("too deep")
		}
		return nil
	}, nil) != nil
}

// wireFields writes the fields of m, without a tag or a length.
func (e *Encoder) wireFields(t *messageType, m proto.Message) {
	if e.gaveUp || e.depth == maxFastDepth {
		e.gaveUp = true
		return
	}
	t.prepare()
	if t.leftToProto {
		e.leaveToProto(t, m)
		return
	}
	outer, start := e.cursor, len(e.out)
	e.owner = t
	e.depth++
	t.write(e, m)
	e.cursor = outer
	if e.gaveUp {
		return // The depth stays, for EncodeBinary to see.
	}
	e.depth--
	if t.needsSorting {
		e.sortFields(t, start)
	}
	reflected := m.ProtoReflect()
	if unknown := reflected.GetUnknown(); len(unknown) > 0 {
		e.out = append(e.out, unknown...)
	}
	if t.required != nil && t.missing(reflected) != nil {
		e.gaveUp = true
	}
	if len(e.out) == start {
		e.charge(emptyMessagePenalty)
	}
	e.charge(t.memory)
}

func (e *Encoder) leaveToProto(t *messageType, m proto.Message) {
	out, err := deterministic.MarshalAppend(e.out, m)
	if err != nil {
		e.gaveUp = true
		return
	}
	check := inspection{data: out, position: len(e.out), depth: e.depth, budget: e.budget, sending: true}
	if check.run(t) != nil {
		e.gaveUp = true
	}
	e.adopt(out)
	e.budget = check.budget
}

// sortFields puts the fields of the message that begins at start into the order of
// package proto. Generated code writes them in the order of JSON.
func (e *Encoder) sortFields(t *messageType, start int) {
	type run struct{ rank, start, end int }
	runs, sorted := make([]run, 0, 16), true
	for at := start; at < len(e.out); {
		number, _, length := protowire.ConsumeField(e.out[at:])
		next := run{t.fields[t.indexOf(uint64(number))].rank, at, at + length}
		if last := len(runs) - 1; last >= 0 && runs[last].rank == next.rank {
			runs[last].end = next.end
		} else {
			sorted = sorted && (last < 0 || runs[last].rank < next.rank)
			runs = append(runs, next)
		}
		at = next.end
	}
	if sorted {
		return
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.rank, b.rank) })
	end := len(e.out)
	for _, r := range runs {
		e.out = append(e.out, e.out[r.start:r.end]...)
	}
	copy(e.out[start:], e.out[end:])
	e.out = e.out[:end]
}

// openWire writes a tag, and one byte for the length of what follows. It returns where that begins.
func (e *Encoder) openWire(tag uint64) (start int) {
	e.adopt(append(appendVarint(e.out, tag), 0))
	return len(e.out)
}

// closeWire fills in the length of what has been written since start.
func (e *Encoder) closeWire(start int) {
	if length := len(e.out) - start; length < 0x80 {
		e.out[start-1] = byte(length)
	} else {
		e.closeLongWire(start)
	}
}

// closeLongWire moves the content to make room for its length. That is several times
// quicker than working out every size beforehand.
func (e *Encoder) closeLongWire(start int) {
	length := len(e.out) - start
	extra := protowire.SizeVarint(uint64(length)) - 1
	e.adopt(append(e.out, make([]byte, extra)...))
	copy(e.out[start+extra:], e.out[start:])
	protowire.AppendVarint(e.out[:start-1], uint64(length))
}

func (e *Encoder) wireString(v string) {
	if !utf8.ValidString(v) {
		e.gaveUp = true // Whether that is an error depends on the field.
	}
	e.adopt(append(appendVarint(e.tagged(), uint64(len(v))), v...))
}

// tagged returns the output with the tag of the current field appended.
func (e *Encoder) tagged() []byte { return appendVarint(e.out, e.field().tag) }

// wireNumber writes an integer, an enum or a bool. The bits of a signed one are sign-extended.
func (e *Encoder) wireNumber(bits uint64) {
	f, out := e.field(), e.out
	if !f.packed {
		out = appendVarint(out, f.tag)
	}
	switch f.encoding {
	case asVarint:
		out = appendVarint(out, bits)
	case asZigZag32, asZigZag64:
		out = appendVarint(out, protowire.EncodeZigZag(int64(bits)))
	default:
		out = appendFixed(out, f.encoding, bits)
	}
	e.adopt(out)
}

func appendFixed(out []byte, encoding wireEncoding, bits uint64) []byte {
	if encoding == asFixed32 {
		return binary.LittleEndian.AppendUint32(out, uint32(bits))
	}
	return binary.LittleEndian.AppendUint64(out, bits)
}

// appendVarint is protowire.AppendVarint in a form that the compiler inlines.
func appendVarint(out []byte, v uint64) []byte {
	for ; v >= 0x80; v >>= 7 {
		out = append(out, byte(v)|0x80)
	}
	return append(out, byte(v))
}

func writeWireList[V any](e *Encoder, list []V, write func(*Encoder, V)) {
	f := e.field()
	if !f.packed {
		for _, element := range list {
			write(e, element)
		}
		return
	}
	start := e.openWire(f.tag)
	for _, element := range list {
		write(e, element)
	}
	e.closeWire(start)
}

func writeWireMap[K Key, V any](e *Encoder, entries map[K]V, write func(*Encoder, V)) {
	outer, f := e.cursor, e.field()
	e.owner = f.entry
	var buffer [smallMap]mapEntry[K, V]
	for _, entry := range sortedEntries(buffer[:], entries) {
		start := e.openWire(f.tag)
		e.index = 0
		writeWireKey(e, entry.key)
		e.index = 1
		write(e, entry.value)
		e.closeWire(start)
	}
	e.cursor = outer
	e.charge(memoryOfMap + len(entries)*memoryOfMapEntry)
}

func writeWireKey[K Key](e *Encoder, key K) {
	switch key := any(key).(type) {
	case string:
		e.wireString(key)
	case int32:
		e.WriteInt32(key)
	case int64:
		e.WriteInt64(key)
	case uint32:
		e.WriteUint32(key)
	case uint64:
		e.WriteUint64(key)
	case bool:
		e.WriteBool(key)
	}
}
