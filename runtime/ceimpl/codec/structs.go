package codec

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
)

// reflectedDispatch serves a message that has no generated code: a dynamic one, one of
// another Go package, or one that has changed since the code was generated.
//
// It uses a field of the Go struct where one is exported, and protobuf reflection otherwise.
// With protobuf reflection alone, a round trip of imported messages takes up to 1.7 times as long.
//
// The result suitsBinary is false if package proto is quicker for the binary encoding: when a field
// needs protobuf reflection, or is a packed list, which would be handled one number at a time.
func reflectedDispatch(t *messageType, empty proto.Message) (found dispatch, suitsBinary bool) {
	positions := exportedFields(t, reflect.TypeOf(empty))
	found = dispatch{
		write: func(e *Encoder, m proto.Message) {
			fields := reflect.Indirect(reflect.ValueOf(m))
			for index, position := range positions {
				if position >= 0 {
					if value := fields.Field(position); isGoFieldSet(&t.fields[index], value) {
						writeGo(e.Field(index), value)
					}
				} else if reflected, fd := m.ProtoReflect(), t.fields[index].descriptor; reflected.Has(fd) {
					writeReflected(e.Field(index), reflected.Get(fd))
				}
			}
		},
		read: func(d *Decoder, m proto.Message) {
			for d.Next() {
				if position := positions[d.Field()]; position >= 0 {
					readGo(d, reflect.ValueOf(m).Elem().Field(position))
				} else {
					readReflected(d, m.ProtoReflect())
				}
			}
		},
	}
	hasPackedList := slices.ContainsFunc(t.fields, func(f field) bool { return f.packed })
	return found, !slices.Contains(positions, -1) && !hasPackedList
}

var (
	stringMap    = reflect.TypeFor[map[string]string]()
	protoMessage = reflect.TypeFor[proto.Message]()
)

// isSupported reports whether writeGo and readGo can handle a struct field of this type.
func isSupported(goType reflect.Type) bool {
	switch goType.Kind() {
	case reflect.Map:
		return goType == stringMap
	case reflect.Slice, reflect.Pointer:
		return goType.Implements(protoMessage) || isSupported(goType.Elem())
	default:
		return goType.Kind() != reflect.Struct // A message from before the current protobuf API.
	}
}

// exportedFields returns the position in the struct of each field. It is -1 for
// those left to protobuf reflection: opaque fields, members of a oneof, and most maps.
func exportedFields(t *messageType, pointer reflect.Type) []int {
	byNumber := map[string]int{}
	if pointer.Kind() == reflect.Pointer && pointer.Elem().Kind() == reflect.Struct {
		for goField := range pointer.Elem().Fields() {
			tag := strings.Split(goField.Tag.Get("protobuf"), ",") // As in "bytes,1,opt,name=id".
			if len(tag) > 1 && goField.IsExported() && isSupported(goField.Type) {
				byNumber[tag[1]] = goField.Index[0]
			}
		}
	}
	positions := make([]int, len(t.fields))
	for index, f := range t.fields {
		position, exported := byNumber[strconv.Itoa(int(f.descriptor.Number()))]
		if !exported {
			position = -1
		}
		positions[index] = position
	}
	return positions
}

func isGoFieldSet(f *field, value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Slice, reflect.Map:
		return value.Len() > 0 || !value.IsNil() && f.descriptor.HasPresence()
	case reflect.Float32, reflect.Float64:
		return math.Float64bits(value.Float()) != 0 // Negative zero counts as set.
	default:
		return !value.IsZero()
	}
}

// float32In avoids Value.Float and Value.SetFloat, whose conversions change the bits of some NaNs.
func float32In(value reflect.Value) *float32 { return value.Addr().Interface().(*float32) }

func writeGo(e *Encoder, value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		e.WriteString(value.String())
	case reflect.Bool:
		e.WriteBool(value.Bool())
	case reflect.Int32:
		if e.field().enum != nil {
			e.enum(int32(value.Int()))
		} else {
			e.WriteInt32(int32(value.Int()))
		}
	case reflect.Int64:
		e.WriteInt64(value.Int())
	case reflect.Uint32:
		e.WriteUint32(uint32(value.Uint()))
	case reflect.Uint64:
		e.WriteUint64(value.Uint())
	case reflect.Float32:
		e.WriteFloat(*float32In(value))
	case reflect.Float64:
		e.WriteDouble(value.Float())
	case reflect.Map:
		WriteMap(e, value.Interface().(map[string]string), (*Encoder).WriteString)
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			e.WriteBytes(value.Bytes())
		} else {
			e.list(value.Len(), func(i int) { writeGo(e, value.Index(i)) })
		}
	default:
		if e.field().message == nil {
			writeGo(e, value.Elem())
		} else {
			e.message(value.Interface().(proto.Message), value.IsNil())
		}
	}
}

func readGo(d *Decoder, target reflect.Value) {
	switch target.Kind() {
	case reflect.String:
		target.SetString(d.ReadString())
	case reflect.Bool:
		target.SetBool(d.ReadBool())
	case reflect.Int32:
		if d.field().enum != nil {
			target.SetInt(int64(ReadEnum[int32](d)))
		} else {
			target.SetInt(int64(d.ReadInt32()))
		}
	case reflect.Int64:
		target.SetInt(d.ReadInt64())
	case reflect.Uint32:
		target.SetUint(uint64(d.ReadUint32()))
	case reflect.Uint64:
		target.SetUint(d.ReadUint64())
	case reflect.Float32:
		*float32In(target) = d.ReadFloat()
	case reflect.Float64:
		target.SetFloat(d.ReadDouble())
	case reflect.Map:
		target.Set(reflect.ValueOf(ReadMap[string](d, (*Decoder).ReadString)))
	case reflect.Slice:
		if target.Type().Elem().Kind() == reflect.Uint8 {
			target.SetBytes(d.ReadBytes())
			return
		}
		d.list(func() {
			n := target.Len()
			if n == target.Cap() {
				target.Grow(max(n, 4))
			}
			target.SetLen(n + 1)
			readGo(d, target.Index(n))
		})
	default:
		pointer := reflect.New(target.Type().Elem())
		target.Set(pointer)
		if d.field().message == nil {
			readGo(d, pointer.Elem())
		} else {
			d.message(pointer.Interface().(proto.Message))
		}
	}
}
