// Package transcode turns binary protobuf straight into JSON, without building a message.
// Building one from descriptors takes most of tail's time otherwise.
//
// It handles only what serializers usually write. It declines all else, such as unknown
// fields, invalid input and most well-known types, and the caller then uses the payload
// codec. Whenever it does give a result, that is byte for byte the codec's.
package transcode

import (
	"bytes"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxDepth is well below the codec's own limit, which therefore stays the only one.
const maxDepth = 32

var plans sync.Map // protoreflect.MessageDescriptor → *message

// AppendJSON appends the JSON object for a binary message of the given type, or reports false.
func AppendJSON(dst []byte, descriptor protoreflect.MessageDescriptor, wire []byte) ([]byte, bool) {
	plan, ok := plans.Load(descriptor)
	if !ok {
		plan, _ = plans.LoadOrStore(descriptor, planner{}.message(descriptor))
	}
	return plan.(*message).appendObject(dst, wire, 0)
}

// message is what has to be known of a message type, looked up once.
type message struct {
	// fields are in order of declaration, which is their order in JSON.
	fields   []field
	byNumber map[protowire.Number]int
	// declined is true for a type with a JSON form of its own, or with required fields.
	declined, isTimestamp bool
}

type field struct {
	// key is the JSON name in quotes, with its colon.
	key      []byte
	kind     protoreflect.Kind
	wireType protowire.Type
	// oneof is shared by the fields of one oneof, and otherwise nil.
	oneof                      protoreflect.OneofDescriptor
	isList, isMap, hasPresence bool
	message                    *message
	enum                       protoreflect.EnumDescriptor
}

// planner has the types that are planned so far, so that a type can contain itself.
type planner map[protoreflect.MessageDescriptor]*message

func (p planner) message(descriptor protoreflect.MessageDescriptor) *message {
	if m := p[descriptor]; m != nil {
		return m
	}
	m := &message{
		byNumber:    map[protowire.Number]int{},
		declined:    descriptor.FullName().Parent() == "google.protobuf" || descriptor.RequiredNumbers().Len() > 0,
		isTimestamp: descriptor.FullName() == "google.protobuf.Timestamp" && descriptor.Fields().Len() == 2,
	}
	p[descriptor] = m
	for i := range descriptor.Fields().Len() {
		fd := descriptor.Fields().Get(i)
		name, _ := jsontext.AppendQuote(nil, fd.JSONName())
		f := field{
			key: append(name, ':'), kind: fd.Kind(), wireType: wireTypeOf(fd.Kind()), oneof: fd.ContainingOneof(),
			isList: fd.IsList(), isMap: fd.IsMap(), hasPresence: fd.HasPresence(), enum: fd.Enum(),
		}
		if fd.Message() != nil {
			f.message = p.message(fd.Message())
		}
		m.fields, m.byNumber[fd.Number()] = append(m.fields, f), i
	}
	return m
}

// run is the records of one field, tags included.
type run struct {
	field   int
	records []byte
}

// split appends the runs of a message in order of declaration. It declines a field
// that has to be merged with another record, which protobuf allows but few write.
func (m *message) split(runs []run, wire []byte) ([]run, bool) {
	for len(wire) > 0 {
		number, _, size := protowire.ConsumeField(wire)
		index, known := m.byNumber[number]
		if size < 0 || !known {
			return nil, false
		}
		if last, f := len(runs)-1, &m.fields[index]; last >= 0 && runs[last].field == index && (f.isList || f.isMap) {
			runs[last].records = runs[last].records[:len(runs[last].records)+size]
		} else if slices.ContainsFunc(runs, func(r run) bool { return r.field == index || f.oneof != nil && f.oneof == m.fields[r.field].oneof }) {
			return nil, false
		} else {
			runs = append(runs, run{index, wire[:size]})
		}
		wire = wire[size:]
	}
	slices.SortFunc(runs, func(a, b run) int { return a.field - b.field })
	return runs, true
}

func (m *message) appendObject(dst, wire []byte, depth int) ([]byte, bool) {
	runs, ok := m.split(make([]run, 0, 16), wire)
	if !ok || m.declined || depth > maxDepth {
		return nil, false
	}
	dst = append(dst, '{')
	for _, r := range runs {
		switch f := &m.fields[r.field]; {
		case f.isMap:
			dst, ok = f.appendMap(append(dst, f.key...), r.records, depth)
		case f.isList:
			dst, ok = f.appendList(append(dst, f.key...), r.records, depth)
		default:
			var v value
			if v, _, ok = f.readRecord(r.records); ok && !f.hasPresence && v.isZero() {
				continue
			} else if ok {
				dst, ok = f.appendValue(append(dst, f.key...), v, depth)
			}
		}
		if !ok {
			return nil, false
		}
		dst = append(dst, ',')
	}
	return closeWith(dst, '}'), true
}

// closeWith ends an object or an array, in place of the comma after its last member.
func closeWith(dst []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(dst, []byte(",")), bracket)
}

func (f *field) appendList(dst, records []byte, depth int) (_ []byte, ok bool) {
	dst = append(dst, '[')
	for len(records) > 0 {
		// values is one value, or any number of them if the field is packed.
		_, wireType, tagSize := protowire.ConsumeTag(records)
		_, _, size := protowire.ConsumeField(records)
		values := records[tagSize:size]
		if wireType == protowire.BytesType && f.wireType != protowire.BytesType {
			values, _ = protowire.ConsumeBytes(values)
		} else if wireType != f.wireType {
			return nil, false
		}
		if len(values) == 0 {
			return nil, false
		}
		for len(values) > 0 {
			var v value
			if v, values, ok = f.readValue(values); ok {
				dst, ok = f.appendValue(dst, v, depth)
			}
			if !ok {
				return nil, false
			}
			dst = append(dst, ',')
		}
		records = records[size:]
	}
	return closeWith(dst, ']'), true
}

// appendMap handles string keys, which the codec sorts.
func (f *field) appendMap(dst, records []byte, depth int) (_ []byte, ok bool) {
	type entry struct{ key, value value }
	keyField, valueField := &f.message.fields[0], &f.message.fields[1]
	var entries []entry
	for len(records) > 0 {
		var encoded value
		if encoded, records, ok = f.readRecord(records); !ok || keyField.kind != protoreflect.StringKind {
			return nil, false
		}
		runs, ok := f.message.split(make([]run, 0, 2), encoded.bytes)
		if !ok || len(runs) != 2 {
			return nil, false
		}
		key, _, keyOK := keyField.readRecord(runs[0].records)
		v, _, valueOK := valueField.readRecord(runs[1].records)
		if !keyOK || !valueOK {
			return nil, false
		}
		entries = append(entries, entry{key, v})
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key.bytes, b.key.bytes) })

	dst = append(dst, '{')
	for i, e := range entries {
		if dst, ok = keyField.appendValue(dst, e.key, depth); ok {
			dst, ok = valueField.appendValue(append(dst, ':'), e.value, depth)
		}
		if !ok || i > 0 && bytes.Equal(e.key.bytes, entries[i-1].key.bytes) {
			return nil, false
		}
		dst = append(dst, ',')
	}
	return closeWith(dst, '}'), true
}
