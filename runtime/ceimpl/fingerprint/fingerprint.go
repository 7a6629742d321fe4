// Package fingerprint tells whether the message linked into a program is the one
// that code was generated from. The generator writes a fingerprint into the code,
// and a fast path gives way if the linked descriptor has another.
//
// Changing what is hashed sends all code generated earlier down its slow path.
package fingerprint

import (
	"fmt"
	"hash/fnv"
	"slices"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// known keeps each result, so that a type shared by many events is hashed once.
var known = struct {
	sync.Mutex
	sums map[protoreflect.Descriptor]uint64
}{sums: map[protoreflect.Descriptor]uint64{}}

// Of hashes a message and every message and enum that its fields reach: names,
// numbers, order, kinds, presence, defaults, oneofs, extension ranges and
// protovalidate options. Comments, file paths and all other options play no part.
func Of(message protoreflect.MessageDescriptor) uint64 {
	known.Lock()
	defer known.Unlock()
	if _, ok := known.sums[message]; !ok {
		(&walk{position: map[protoreflect.MessageDescriptor]int{}}).visit(message)
	}
	return known.sums[message]
}

// OfFields hashes only what decides the Go types of a message's own fields, and
// their order. It is for code that takes all else from the linked descriptor.
func OfFields(message protoreflect.MessageDescriptor) uint64 {
	return hash(appendFields(nil, message)...)
}

// walk is Tarjan's search for groups of messages that all reach each other. A
// group is hashed as a whole, so the result is the same wherever a cycle is entered.
type walk struct {
	stack    []protoreflect.MessageDescriptor
	position map[protoreflect.MessageDescriptor]int
}

// visit returns the lowest position on the stack that message reaches.
func (w *walk) visit(message protoreflect.MessageDescriptor) int {
	own := len(w.stack)
	w.stack, w.position[message] = append(w.stack, message), own
	lowest := own
	for i := range message.Fields().Len() {
		next := message.Fields().Get(i).Message()
		if _, done := known.sums[next]; done || next == nil {
			continue
		}
		reached, onStack := w.position[next]
		if !onStack {
			reached = w.visit(next)
		}
		lowest = min(lowest, reached)
	}
	if lowest == own {
		hashGroup(w.stack[own:])
		w.stack = w.stack[:own]
	}
	return lowest
}

// hashGroup records the fingerprints of a group, given those of all that it reaches outside itself.
func hashGroup(group []protoreflect.MessageDescriptor) {
	parts := make([]uint64, len(group))
	for i, message := range group {
		parts[i] = hashMessage(message)
	}
	slices.Sort(parts)
	whole := hash(parts)
	for _, message := range group {
		known.sums[message] = hash(message.FullName(), whole)
	}
}

func appendFields(facts []any, message protoreflect.MessageDescriptor) []any {
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		facts = append(facts, field.Name(), field.Number(), int(field.Kind()), int(field.Cardinality()), field.HasPresence())
		if oneof := field.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
			facts = append(facts, "oneof", oneof.Name())
		}
		if field.IsMap() {
			facts = appendFields(facts, field.Message())
		}
	}
	return facts
}

func hashMessage(message protoreflect.MessageDescriptor) uint64 {
	facts := appendFields([]any{message.FullName(), rules(message)}, message)
	for i := range message.ExtensionRanges().Len() {
		facts = append(facts, message.ExtensionRanges().Get(i))
	}
	for i := range message.Oneofs().Len() {
		facts = append(facts, rules(message.Oneofs().Get(i)))
	}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		facts = append(facts, field.JSONName(), rules(field))
		if field.HasDefault() {
			facts = append(facts, "default", field.Default().Interface())
		}
		if next := field.Message(); next != nil {
			facts = append(facts, next.FullName(), known.sums[next]) // Zero within the group.
		}
		if enum := field.Enum(); enum != nil {
			facts = append(facts, hashEnum(enum))
		}
	}
	return hash(facts...)
}

func hashEnum(enum protoreflect.EnumDescriptor) uint64 {
	if _, ok := known.sums[enum]; !ok {
		facts := []any{enum.FullName(), enum.IsClosed()}
		for i := range enum.Values().Len() {
			value := enum.Values().Get(i)
			facts = append(facts, value.Name(), value.Number())
		}
		known.sums[enum] = hash(facts...)
	}
	return known.sums[enum]
}

func hash(facts ...any) uint64 {
	sum := fnv.New64a()
	fmt.Fprintln(sum, facts...)
	return sum.Sum64()
}
