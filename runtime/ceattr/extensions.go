package ceattr

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Extensions is a set of extension attributes, ordered by name. The zero value
// is empty, and changing a copy never changes the original.
type Extensions struct {
	// Copies share the array, so it is never written after it is built.
	sorted []Extension
}

// Extension is one extension attribute.
type Extension struct {
	Name  string
	Value Value
}

// NewExtensions returns the set of the given attributes, which is quicker than
// setting them one by one. If two have the same name, the first is used.
func NewExtensions(attributes ...Extension) Extensions {
	var x Extensions
	x.SetAll(attributes...)
	return x
}

// SetAll adds or replaces several attributes. If two arguments have the same name, the first is used.
func (x *Extensions) SetAll(attributes ...Extension) {
	if len(attributes) == 0 {
		return
	}
	all := make([]Extension, len(attributes)+len(x.sorted))
	// The new attributes come first, so that they replace old ones of the same name.
	added := copy(all, attributes)
	copy(all[added:], x.sorted)
	slices.SortStableFunc(all, func(a, b Extension) int { return strings.Compare(a.Name, b.Name) })
	x.sorted = slices.CompactFunc(all, func(a, b Extension) bool { return a.Name == b.Name })
}

func (x Extensions) find(name string) (int, bool) {
	return slices.BinarySearchFunc(x.sorted, name, func(e Extension, name string) int {
		return strings.Compare(e.Name, name)
	})
}

// Len returns the number of attributes.
func (x Extensions) Len() int { return len(x.sorted) }

// Get returns the attribute with the given name, and whether there is one.
func (x Extensions) Get(name string) (Value, bool) {
	// A linear search is quickest here: events have few extensions, and comparing
	// names of different lengths costs almost nothing.
	for i := range x.sorted {
		if x.sorted[i].Name == name {
			return x.sorted[i].Value, true
		}
	}
	return Value{}, false
}

// All yields the attributes in order of name.
func (x Extensions) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, e := range x.sorted {
			if !yield(e.Name, e.Value) {
				return
			}
		}
	}
}

// Set adds or replaces an attribute. A bad name or value makes the event invalid.
func (x *Extensions) Set(name string, value Value) {
	x.SetAll(Extension{name, value})
}

// Delete removes an attribute, if it is there.
func (x *Extensions) Delete(name string) {
	if i, ok := x.find(name); ok {
		x.sorted = slices.Concat(x.sorted[:i], x.sorted[i+1:])
	}
}

// String lists the attributes for people to read.
func (x Extensions) String() string {
	pairs := make([]string, len(x.sorted))
	for i, e := range x.sorted {
		pairs[i] = fmt.Sprintf("%q:%q", e.Name, e.Value.text)
	}
	return "{" + strings.Join(pairs, " ") + "}"
}

var nameChars = newCharset("abcdefghijklmnopqrstuvwxyz" + digits)

// CheckExtensionName returns an error unless name may be used for an extension attribute.
func CheckExtensionName(name string) error {
	switch name {
	case "id", "source", "specversion", "type", "datacontenttype", "dataschema", "subject", "time", "data":
		return errors.New("the name is reserved by CloudEvents")
	}
	if name == "" || !nameChars.holds(name) {
		return errors.New("a name may hold only the lower-case letters a-z and the digits 0-9")
	}
	return nil
}
