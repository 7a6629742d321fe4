package codec

import (
	"fmt"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
)

const nullValue = "google.protobuf.NullValue"

type enumType struct {
	name protoreflect.FullName
	// json has what is written for each number that the enum defines.
	json       map[int32]string
	numbers    map[string]int32
	looseNames LooseNames[protoreflect.EnumValueDescriptor]
	// unknown is the number that an unknown name is read as: -1, or the next lower number
	// that the enum does not define. Writing it is an error, because the real value is lost.
	unknown int32
}

var enumTypes sync.Map // protoreflect.EnumDescriptor → *enumType

func enumOf(descriptor protoreflect.EnumDescriptor) *enumType {
	return cached(&enumTypes, descriptor, func() *enumType { return newEnumType(descriptor) })
}

func newEnumType(descriptor protoreflect.EnumDescriptor) *enumType {
	t := &enumType{
		name:       descriptor.FullName(),
		json:       map[int32]string{},
		numbers:    map[string]int32{},
		looseNames: LooseEnumNames(descriptor),
		unknown:    -1,
	}
	for i := range descriptor.Values().Len() {
		value := descriptor.Values().Get(i)
		name, number := string(value.Name()), int32(value.Number())
		t.numbers[name] = number
		if t.json[number] == "" { // The first of several aliases is written.
			t.json[number] = `"` + name + `"`
		}
	}
	for t.json[t.unknown] != "" {
		t.unknown--
	}
	return t
}

// whyUnknownIsRefused is the error for writing t.unknown.
func (t *enumType) whyUnknownIsRefused() string {
	return fmt.Sprintf("%d stands for a value of %s that this program does not know, and receivers would not get the real one; "+
		"set a known value, or upgrade the schema", t.unknown, t.name)
}

// WriteEnum writes a value of the current field's enum. In JSON that is its name, if it has one.
func WriteEnum[E ~int32](e *Encoder, v E) { e.enum(int32(v)) }

func (e *Encoder) enum(number int32) {
	switch t := e.field().enum; {
	case e.binary && number == t.unknown:
		e.gaveUp = true
	case e.binary:
		e.wireNumber(uint64(number))
	case number == t.unknown:
		e.fail("%s", t.whyUnknownIsRefused())
	case t.name == nullValue:
		e.out = append(e.out, "null"...)
	default:
		if name, ok := t.json[number]; ok {
			e.out = append(e.out, name...)
		} else {
			e.WriteInt32(number)
		}
	}
}

// ReadEnum reads a value of the current field's enum. An unknown name in JSON
// becomes a negative number that the enum does not define.
func ReadEnum[E ~int32](d *Decoder) E {
	if d.binary {
		return E(d.number)
	}
	return E(d.jsonEnum())
}

func (d *Decoder) jsonEnum() int32 {
	t, value := d.field().enum, d.value()
	switch c := value[0]; {
	case c == '"':
		name := d.unquote(value)
		if number, ok := t.numbers[string(name)]; ok {
			return number
		}
		if match, ok := t.looseNames.Find(name); ok {
			return int32(match.Number())
		}
		d.lose("the enum has no value named %s", name)
		return t.unknown
	case c == '-' || '0' <= c && c <= '9':
		return d.parseInt32(value)
	case c != 'n' || t.name != nullValue:
		d.refuse(value, "enum value")
	}
	return 0
}
