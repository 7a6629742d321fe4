package codec

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// LooseNames finds the field or enum value that a name in JSON stands for when it is
// no exact match. Case, "_" and "-" are ignored. A name matches nothing if it could
// stand for two things, or for a reserved name: that is an old sender's removed field.
//
// The generator uses it too, to find new names that an old receiver would misread.
type LooseNames[D protoreflect.Descriptor] struct {
	// byFolded has nil for an ambiguous name.
	byFolded map[string]protoreflect.Descriptor
}

// Find returns the one declaration that name matches.
func (n LooseNames[D]) Find(name []byte) (found D, ok bool) {
	var buffer [64]byte
	found, ok = n.byFolded[string(appendFolded(buffer[:0], name))].(D)
	return found, ok
}

// add makes a folded name stand for a declaration, or for nothing if that is nil.
func (n LooseNames[D]) add(folded string, declaration protoreflect.Descriptor) {
	if earlier, taken := n.byFolded[folded]; folded == "" || taken && earlier != declaration {
		declaration = nil
	}
	n.byFolded[folded] = declaration
}

// LooseFieldNames matches keys to the fields of a message, by their names and their JSON names.
func LooseFieldNames(message protoreflect.MessageDescriptor) LooseNames[protoreflect.FieldDescriptor] {
	names := LooseNames[protoreflect.FieldDescriptor]{map[string]protoreflect.Descriptor{}}
	for i := range message.Fields().Len() {
		fd := message.Fields().Get(i)
		names.add(fold(fd.JSONName()), fd)
		names.add(fold(fd.TextName()), fd)
	}
	for i := range message.ReservedNames().Len() {
		names.add(fold(string(message.ReservedNames().Get(i))), nil)
	}
	return names
}

// LooseEnumNames matches names to the values of an enum, with or without the enum's
// prefix. Of several values with one number, it finds the first.
func LooseEnumNames(enum protoreflect.EnumDescriptor) LooseNames[protoreflect.EnumValueDescriptor] {
	names := LooseNames[protoreflect.EnumValueDescriptor]{map[string]protoreflect.Descriptor{}}
	prefix := enumPrefix(enum)
	add := func(name protoreflect.Name, value protoreflect.Descriptor) {
		short := fold(string(name))
		for at := range name {
			if name[at] == '_' && fold(string(name[:at])) == prefix {
				short = fold(string(name[at:]))
			}
		}
		names.add(short, value)
		names.add(prefix+short, value)
	}
	for i := range enum.Values().Len() {
		value := enum.Values().Get(i)
		add(value.Name(), enum.Values().ByNumber(value.Number()))
	}
	for i := range enum.ReservedNames().Len() {
		add(enum.ReservedNames().Get(i), nil)
	}
	return names
}

// enumPrefix returns the folded prefix of an enum's values. That is the enum's name, unless
// its first value shows another, as STATE_UNSPECIFIED does in an enum called JobState.
func enumPrefix(enum protoreflect.EnumDescriptor) string {
	first := string(enum.Values().Get(0).Name())
	for _, suffix := range []string{"_UNSPECIFIED", "_UNKNOWN"} {
		prefix, ok := strings.CutSuffix(first, suffix)
		if ok && allStartWith(enum.Values(), prefix+"_") {
			return fold(prefix)
		}
	}
	return fold(string(enum.Name()))
}

func allStartWith(values protoreflect.EnumValueDescriptors, prefix string) bool {
	for i := range values.Len() {
		if !strings.HasPrefix(string(values.Get(i).Name()), prefix) {
			return false
		}
	}
	return true
}

func fold(name string) string { return string(appendFolded(nil, []byte(name))) }

// appendFolded appends name in lower case, without "_" and "-".
func appendFolded(out, name []byte) []byte {
	for _, c := range name {
		switch {
		case 'A' <= c && c <= 'Z':
			out = append(out, c+'a'-'A')
		case c != '_' && c != '-':
			out = append(out, c)
		}
	}
	return out
}
