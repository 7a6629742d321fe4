package codec

import (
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
	outer, outerMarks, start, firstWritten := e.cursor, e.marksFields, len(e.out), len(e.written)
	e.owner, e.marksFields = t, t.needsSorting
	e.depth++
	t.write(e, m)
	e.cursor, e.marksFields = outer, outerMarks
	if e.gaveUp {
		return // The depth is left as it is, so that EncodeBinary can tell how deep the failure was.
	}
	e.depth--
	if t.needsSorting {
		e.sortFields(e.written[firstWritten:])
		e.written = e.written[:firstWritten]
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

// leaveToProto is wireFields for a type that package proto has to write.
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
	e.setOutput(out)
	e.budget = check.budget
}

// writtenField is where a field is in the output, and its place in the order that package proto writes.
type writtenField struct{ rank, start, end int }

// sortFields puts the fields at the end of the output into the order of package proto.
// Generated code writes them in order of declaration, which JSON needs.
func (e *Encoder) sortFields(fields []writtenField) {
	byRank := func(a, b writtenField) int { return a.rank - b.rank }
	if slices.IsSortedFunc(fields, byRank) {
		return
	}
	end := len(e.out)
	start := end
	for i := len(fields) - 1; i >= 0; i-- {
		fields[i].end, start = start, fields[i].start
	}
	slices.SortFunc(fields, byRank)
	for _, f := range fields {
		e.out = append(e.out, e.out[f.start:f.end]...)
	}
	copy(e.out[start:], e.out[end:])
	e.out = e.out[:end]
}

// openWire writes a tag, and reserves one byte for a length. It returns the offset where the content begins.
func (e *Encoder) openWire(tag uint64) (start int) {
	e.setOutput(append(appendVarint(e.out, tag), 0))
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

// closeLongWire moves the content to make room for a length of several bytes. That is
// much quicker than working out every size beforehand.
func (e *Encoder) closeLongWire(start int) {
	length := len(e.out) - start
	extra := protowire.SizeVarint(uint64(length)) - 1
	e.setOutput(append(e.out, make([]byte, extra)...))
	copy(e.out[start+extra:], e.out[start:])
	protowire.AppendVarint(e.out[:start-1], uint64(length))
}

func (e *Encoder) wireString(v string) {
	if !utf8.ValidString(v) {
		e.gaveUp = true // Package proto knows whether this field has to be UTF-8.
	}
	e.setOutput(append(appendVarint(e.tagged(), uint64(len(v))), v...))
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
	e.setOutput(out)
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
