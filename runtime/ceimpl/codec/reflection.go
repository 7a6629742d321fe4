package codec

import (
	"google.golang.org/protobuf/reflect/protoreflect"
)

// writeReflected writes the value of the current field, whatever its Go type.
func writeReflected(e *Encoder, value protoreflect.Value) {
	switch fd := e.field().descriptor; {
	case fd.IsMap():
		reflectedMaps(fd).write(e, value.Map())
	case fd.IsList():
		list := value.List()
		e.list(list.Len(), func(i int) { writeSingle(e, list.Get(i)) })
	default:
		writeSingle(e, value)
	}
}

// list is WriteList for elements that are not in a slice.
func (e *Encoder) list(length int, write func(i int)) {
	i := 0
	WriteList(e, make([]struct{}, length), func(*Encoder, struct{}) { write(i); i++ })
}

// list is ReadList for elements that read stores by itself.
func (d *Decoder) list(read func()) {
	ReadList(d, func(*Decoder) struct{} { read(); return struct{}{} })
}

// readReflected reads the value of the current field into m.
func readReflected(d *Decoder, m protoreflect.Message) {
	switch fd := d.field().descriptor; {
	case fd.IsMap():
		reflectedMaps(fd).read(d, m.Mutable(fd).Map())
	case fd.IsList():
		list := m.Mutable(fd).List()
		d.list(func() { list.Append(readSingle(d)) })
	default:
		m.Set(fd, readSingle(d))
	}
}

func writeSingle(e *Encoder, value protoreflect.Value) {
	switch e.field().kind {
	case protoreflect.BoolKind:
		e.WriteBool(value.Bool())
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		e.WriteInt32(int32(value.Int()))
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		e.WriteInt64(value.Int())
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		e.WriteUint32(uint32(value.Uint()))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		e.WriteUint64(value.Uint())
	case protoreflect.FloatKind:
		e.WriteFloat(float32(value.Float()))
	case protoreflect.DoubleKind:
		e.WriteDouble(value.Float())
	case protoreflect.StringKind:
		e.WriteString(value.String())
	case protoreflect.BytesKind:
		e.WriteBytes(value.Bytes())
	case protoreflect.EnumKind:
		WriteEnum(e, value.Enum())
	default:
		m := value.Message()
		e.message(m.Interface(), !m.IsValid())
	}
}

func readSingle(d *Decoder) protoreflect.Value {
	switch d.field().kind {
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(d.ReadBool())
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOfInt32(d.ReadInt32())
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return protoreflect.ValueOfInt64(d.ReadInt64())
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOfUint32(d.ReadUint32())
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOfUint64(d.ReadUint64())
	case protoreflect.FloatKind:
		return protoreflect.ValueOfFloat32(d.ReadFloat())
	case protoreflect.DoubleKind:
		return protoreflect.ValueOfFloat64(d.ReadDouble())
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(d.ReadString())
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes(d.ReadBytes())
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(ReadEnum[protoreflect.EnumNumber](d))
	default:
		return protoreflect.ValueOfMessage(d.newMessage().ProtoReflect())
	}
}

// mapCodec takes a reflected map through WriteMap and ReadMap.
type mapCodec interface {
	write(*Encoder, protoreflect.Map)
	read(*Decoder, protoreflect.Map)
}

func reflectedMaps(fd protoreflect.FieldDescriptor) mapCodec {
	switch fd.MapKey().Default().Interface().(type) {
	case bool:
		return keyedBy[bool]{}
	case int32:
		return keyedBy[int32]{}
	case int64:
		return keyedBy[int64]{}
	case uint32:
		return keyedBy[uint32]{}
	case uint64:
		return keyedBy[uint64]{}
	default:
		return keyedBy[string]{}
	}
}

type keyedBy[K Key] struct{}

func (keyedBy[K]) write(e *Encoder, m protoreflect.Map) {
	entries := make(map[K]protoreflect.Value, m.Len())
	for key, value := range m.Range {
		entries[key.Interface().(K)] = value
	}
	WriteMap(e, entries, writeSingle)
}

func (keyedBy[K]) read(d *Decoder, m protoreflect.Map) {
	for key, value := range ReadMap[K](d, readSingle) {
		m.Set(protoreflect.ValueOf(key).MapKey(), value)
	}
}
