package pbjson

import (
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
)

const nullValue = "google.protobuf.NullValue"

type enumType struct {
	// json has what is written for each number that the enum defines.
	json    map[int32]string
	numbers map[string]int32
	// undefined is the number that an unknown name becomes.
	undefined int32
	isNull    bool
}

var enumTypes sync.Map // protoreflect.EnumDescriptor → *enumType

func enumOf(descriptor protoreflect.EnumDescriptor) *enumType {
	return cached(&enumTypes, descriptor, func() *enumType {
		t := &enumType{json: map[int32]string{}, numbers: map[string]int32{}, undefined: -1, isNull: descriptor.FullName() == nullValue}
		for i := range descriptor.Values().Len() {
			value := descriptor.Values().Get(i)
			name, number := string(value.Name()), int32(value.Number())
			t.numbers[name] = number
			if t.json[number] == "" { // The first of several aliases is written.
				t.json[number] = `"` + name + `"`
			}
		}
		for t.json[t.undefined] != "" {
			t.undefined--
		}
		return t
	})
}

// WriteEnum writes the name of a value of the current field's enum, or its number if it has none.
func WriteEnum[E ~int32](e *Encoder, v E) {
	if t := e.field().enum; t.isNull {
		e.out = append(e.out, "null"...)
	} else if name, ok := t.json[int32(v)]; ok {
		e.out = append(e.out, name...)
	} else {
		WriteInt32(e, int32(v))
	}
}

// ReadEnum reads a name or number of the current field's enum. An unknown name
// becomes a number that the enum does not define.
func ReadEnum[E ~int32](d *Decoder) E { return E(d.enum()) }

func (d *Decoder) enum() int32 {
	t, value := d.field().enum, d.value()
	switch c := value[0]; {
	case c == '"':
		name := d.unquote(value)
		if number, ok := t.numbers[string(name)]; ok {
			return number
		}
		d.lose("the enum has no value named %s", name)
		return t.undefined
	case c == '-' || '0' <= c && c <= '9':
		return d.int32(value)
	case c != 'n' || !t.isNull:
		d.refuse(value, "enum value")
	}
	return 0
}
