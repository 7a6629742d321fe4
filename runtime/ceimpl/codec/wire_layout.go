package codec

import (
	"cmp"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxFastDepth is how deep binary messages may nest before the whole payload is left to
// package proto. Writing a level may move all the bytes within it, so depth costs time.
const maxFastDepth = 64

// maxTableNumber is the highest field number that is looked up in a table.
const maxTableNumber = 1024

// wireEncoding is how one value is laid out in binary.
type wireEncoding uint8

const (
	asVarint wireEncoding = iota
	asZigZag32
	asZigZag64
	asFixed32
	asFixed64
	asBytes
	asGroup
)

var wireTypes = [...]protowire.Type{
	asVarint:   protowire.VarintType,
	asZigZag32: protowire.VarintType,
	asZigZag64: protowire.VarintType,
	asFixed32:  protowire.Fixed32Type,
	asFixed64:  protowire.Fixed64Type,
	asBytes:    protowire.BytesType,
	asGroup:    protowire.StartGroupType,
}

// wireField is what the binary encoding needs to know about a field.
type wireField struct {
	// tag precedes each value, or a packed list as a whole.
	tag      uint64
	encoding wireEncoding
	// afterTag is how to read what follows the tag. It differs from encoding for a packed list.
	afterTag wireEncoding
	packed   bool
	// mergeBit is not zero for a message, list or map. It lets the reader notice when such a field
	// comes twice, and leave the merging to package proto. Fields of a very wide message may share a bit.
	mergeBit uint64
	// rank is the field's place in the order that package proto writes.
	rank int
	// entry describes the key and the value of a map's entries, as the fields 0 and 1.
	entry *messageType
}

// wireSlot has the few things that the reader needs to know about a field before it reads a value.
type wireSlot struct {
	tag      uint64
	mergeBit uint64
	index    int32
	afterTag wireEncoding
}

// emptySlot stands for a number that no field has. No tag in the input matches it.
var emptySlot = wireSlot{tag: math.MaxUint64, index: -1}

// wireLayout is what the binary encoding needs to know about a message type.
type wireLayout struct {
	// slots is indexed by field number, up to maxTableNumber.
	slots []wireSlot
	// leftToProto is true for an Any, and for a type with groups, extensions or no dispatch that suits binary.
	leftToProto bool
	// needsSorting is true if the order of declaration is not the order to write.
	needsSorting bool
	// isFlat is true if there are only singular strings, bytes, numbers and bools.
	// Such a message cannot break a limit, so it needs no inspection.
	isFlat bool
}

func newWireField(fd protoreflect.FieldDescriptor) wireField {
	f := wireField{encoding: encodingOf(fd.Kind()), packed: fd.IsPacked()}
	if f.afterTag = f.encoding; f.packed {
		f.afterTag = asBytes
	}
	f.tag = protowire.EncodeTag(fd.Number(), wireTypes[f.afterTag])
	return f
}

func encodingOf(kind protoreflect.Kind) wireEncoding {
	switch kind {
	case protoreflect.Sint32Kind:
		return asZigZag32
	case protoreflect.Sint64Kind:
		return asZigZag64
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return asFixed32
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return asFixed64
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return asBytes
	case protoreflect.GroupKind:
		return asGroup
	default:
		return asVarint
	}
}

// newEntryType describes the entries of a map. It has no linked type, and is never prepared.
func newEntryType(key, value field) *messageType {
	t := &messageType{fields: []field{key, value}, memory: memoryOfMapEntry}
	t.slots = []wireSlot{emptySlot, t.slotOf(0), t.slotOf(1)}
	return t
}

func (t *messageType) slotOf(index int) wireSlot {
	f := &t.fields[index]
	return wireSlot{tag: f.tag, mergeBit: f.mergeBit, index: int32(index), afterTag: f.afterTag}
}

func (t *messageType) isMapEntry() bool { return t.linked == nil }

// layOutWire fills in t.wireLayout, and the parts of each field that depend on the others.
func (t *messageType) layOutWire(hasDispatch bool) {
	// The content of an Any is inspected before it is sent, which happens only on the way through package proto.
	isAny := t.linked.Descriptor().FullName() == anyName
	t.leftToProto = !hasDispatch || t.extensible || isAny
	t.isFlat = !t.extensible && !isAny
	merged := 0
	ordered := make([]*field, len(t.fields))
	for i := range t.fields {
		f := &t.fields[i]
		ordered[i] = f
		if f.message != nil || f.descriptor.Cardinality() == protoreflect.Repeated {
			f.mergeBit = 1 << (merged % 64)
			merged++
		}
		if number := int(f.descriptor.Number()); number <= maxTableNumber {
			for len(t.slots) <= number {
				t.slots = append(t.slots, emptySlot)
			}
			t.slots[number] = t.slotOf(i)
		}
		t.leftToProto = t.leftToProto || f.encoding == asGroup
		t.isFlat = t.isFlat && f.mergeBit == 0 && f.enum == nil
	}
	slices.SortFunc(ordered, compareWireOrder)
	for rank, f := range ordered {
		f.rank = rank
		t.needsSorting = t.needsSorting || f != &t.fields[rank]
	}
}

// compareWireOrder is the order of package proto: by number, with the members of each oneof at the end.
func compareWireOrder(a, b *field) int {
	oneof := func(f *field) int {
		if inOneof(f.descriptor) {
			return f.oneof
		}
		return -1
	}
	return cmp.Or(cmp.Compare(oneof(a), oneof(b)), cmp.Compare(a.descriptor.Number(), b.descriptor.Number()))
}

// indexOf returns the index of the field with the given number, or -1.
func (t *messageType) indexOf(number uint64) int {
	if number < uint64(len(t.slots)) {
		return int(t.slots[number].index)
	}
	if number > maxTableNumber && number <= uint64(protowire.MaxValidNumber) && !t.isMapEntry() {
		if fd := t.linked.Descriptor().Fields().ByNumber(protowire.Number(number)); fd != nil {
			return fd.Index()
		}
	}
	return -1
}
