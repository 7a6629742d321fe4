package codec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// inspection walks a binary message without decoding it. Package proto knows nothing of the codec's
// limits and options, so an inspection applies them to what it reads or writes, and finds the path of a fault.
type inspection struct {
	// The message runs from position to the end of data.
	data     []byte
	position int
	depth    int
	budget
	options DecodeOptions
	// sending makes it a fault to have the number that stands for an unknown enum name, even inside an Any.
	sending bool

	// inAny is true within an Any. Receivers do not decode that, so its size and form do not matter.
	inAny bool
	root  *messageType
	// path leads to the current field. It is kept only when unknown fields are listed.
	path []step
}

// step is a field in a path, and which of its values is meant.
type step struct {
	field *field
	index int
}

// wireFault is something wrong with a binary message. Its path is filled in from the inside outwards.
type wireFault struct {
	reason string
	path   []step
	// countsInAny is true for a fault that matters inside an Any too.
	countsInAny bool
}

// run inspects a message of type t.
func (s *inspection) run(t *messageType) error {
	s.root = t
	if t.prepare(); t.isFlat && !s.options.caresAboutUnknown() && s.position < len(s.data) && s.spend(t.memory, s.position) {
		return nil
	}
	fault := s.message(t, len(s.data), 0)
	if fault == nil {
		return nil
	}
	slices.Reverse(fault.path)
	return errors.New(withPath(formatSteps(fault.path), fault.reason))
}

// message walks the fields up to the offset end or, in a group, up to the tag that ends it.
func (s *inspection) message(t *messageType, end int, endTag uint64) *wireFault {
	if fault := s.enter(t, s.position == end); fault != nil {
		return fault
	}
	start := s.position
	var at step
	for s.position < end {
		tag, length := protowire.ConsumeVarint(s.data[s.position:end])
		number, wireType := protowire.DecodeTag(tag)
		if length < 0 || !isValid(number) {
			return s.malformed()
		}
		s.position += length
		if tag == endTag {
			s.depth--
			return nil
		}
		f := findField(t, number, wireType)
		if f == nil {
			if fault := s.unknownField(t, number, wireType, end); fault != nil {
				return fault
			}
			continue
		}
		if at.index++; at.field != f {
			at = step{field: f}
			if f.entry != nil {
				s.spent += memoryOfMap
			}
		}
		if fault := s.value(at, number, wireType, end); fault != nil {
			fault.path = append(fault.path, at)
			return fault
		}
	}
	if endTag != 0 {
		return s.malformed()
	}
	if s.sending && !t.isMapEntry() && t.linked.Descriptor().FullName() == anyName {
		if fault := s.anyContent(start, end); fault != nil {
			return fault
		}
	}
	s.depth--
	return nil
}

// enter checks the limits at the start of a message.
func (s *inspection) enter(t *messageType, isEmpty bool) *wireFault {
	if s.depth++; s.depth > maxDepth {
		return &wireFault{reason: fmt.Sprintf(tooDeep, maxDepth)}
	}
	if !t.isMapEntry() {
		t.prepare()
	}
	memory := t.memory
	if isEmpty {
		memory += emptyMessagePenalty
	}
	if !s.inAny && !s.spend(memory, s.position) {
		return &wireFault{reason: tooExpansive}
	}
	return nil
}

// findField returns the field or extension that package proto would read a value into, or nil.
func findField(t *messageType, number protowire.Number, wireType protowire.Type) *field {
	var f *field
	if index := t.indexOf(uint64(number)); index >= 0 {
		f = &t.fields[index]
	} else if t.extensible {
		if extension, err := protoregistry.GlobalTypes.FindExtensionByNumber(t.linked.Descriptor().FullName(), number); err == nil {
			at := extensionOf(extension)
			f = at.field()
		}
	}
	if f != nil && (wireType == wireTypes[f.encoding] || wireType == protowire.BytesType && f.isPackable()) {
		return f
	}
	return nil
}

func (f *field) isPackable() bool { return f.encoding < asBytes && f.elementMemory > 0 }

func (s *inspection) unknownField(t *messageType, number protowire.Number, wireType protowire.Type, end int) *wireFault {
	length := protowire.ConsumeFieldValue(number, wireType, s.data[s.position:end])
	if length < 0 {
		return s.malformed()
	}
	s.position += length
	switch {
	case t.isMapEntry():
	case s.options.RefuseUnknownFields:
		return &wireFault{reason: fmt.Sprintf("unknown field %d", number)}
	case s.options.Ignored != nil:
		name := strconv.Itoa(int(number))
		s.options.Ignored.add(t, name, func() string { return shortPath(formatSteps(s.path) + "." + name) })
	}
	return nil
}

// value walks one value of a field, or one packed run of them.
func (s *inspection) value(at step, number protowire.Number, wireType protowire.Type, end int) *wireFault {
	f := at.field
	if wireType == protowire.StartGroupType {
		return s.nested(at, f.message, end, protowire.EncodeTag(number, protowire.EndGroupType))
	}
	content, length := s.data[s.position:end], 0
	if wireType == protowire.BytesType {
		content, length = protowire.ConsumeBytes(content)
	} else if length = protowire.ConsumeFieldValue(number, wireType, content); length >= 0 {
		content = content[:length]
	}
	if length < 0 {
		return s.malformed()
	}
	s.position += length
	if f.entry != nil || f.message != nil {
		inner, innerEnd := f.entry, s.position
		if inner == nil {
			inner = f.message
		}
		s.position -= len(content)
		return s.nested(at, inner, innerEnd, 0)
	}
	count := 1
	if wireType == protowire.BytesType && f.isPackable() {
		count, _ = countPacked(content, f.encoding)
	}
	if f.elementMemory > 0 && !s.inAny && !s.spend(count*f.elementMemory, s.position) {
		return &wireFault{reason: tooExpansive}
	}
	if s.sending && f.enum != nil && containsVarint(content, f.enum.unknown) {
		return &wireFault{reason: f.enum.whyUnknownIsRefused(), countsInAny: true}
	}
	return nil
}

func (s *inspection) nested(at step, t *messageType, end int, endTag uint64) *wireFault {
	if !t.isMapEntry() && !s.inAny {
		s.spent += int64(at.field.elementMemory)
	}
	if s.options.Ignored == nil {
		return s.message(t, end, endTag)
	}
	s.path = append(s.path, at)
	fault := s.message(t, end, endTag)
	s.path = s.path[:len(s.path)-1]
	return fault
}

func containsVarint(varints []byte, want int32) bool {
	for {
		v, length := protowire.ConsumeVarint(varints)
		if length < 0 || int32(v) == want {
			return length > 0
		}
		varints = varints[length:]
	}
}

// anyContent looks into the Any between two offsets, if the type of its content is known.
// Package proto has written it, so its type URL comes first and its value second.
func (s *inspection) anyContent(start, end int) *wireFault {
	var parts [2][]byte
	for i := range parts {
		number, wireType, tagLength := protowire.ConsumeTag(s.data[start:end])
		if int(number) != i+1 || wireType != protowire.BytesType {
			return nil
		}
		content, length := protowire.ConsumeBytes(s.data[start+tagLength : end])
		parts[i], start = content, start+tagLength+length
	}
	linked, err := protoregistry.GlobalTypes.FindMessageByURL(string(parts[0]))
	if err != nil {
		return nil // Content of an unknown type was never decoded, so it has lost nothing.
	}
	inner := inspection{data: parts[1], depth: s.depth, sending: true, inAny: true, root: s.root}
	if fault := inner.message(typeOf(linked), len(inner.data), 0); fault != nil && fault.countsInAny {
		return fault
	}
	return nil
}

func (s *inspection) malformed() *wireFault {
	name := s.root.linked.Descriptor().FullName()
	return &wireFault{reason: fmt.Sprintf("not a protobuf %s: invalid or cut short at byte %d", name, s.position)}
}

// formatSteps spells a path with the fields' names in the schema. A map's entries are numbered like a list's.
func formatSteps(steps []step) string {
	var path strings.Builder
	for _, at := range steps {
		fd := at.field.descriptor
		path.WriteString("." + fd.TextName())
		if fd.Cardinality() == protoreflect.Repeated && !at.field.packed {
			fmt.Fprintf(&path, "[%d]", at.index)
		}
	}
	return path.String()
}
