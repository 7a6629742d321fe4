package codec

import (
	"reflect"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// reflectedDispatch serves the JSON of a message that has no generated code: a dynamic
// one, one of another Go package, or one that has changed since the code was generated.
//
// It uses a field of the Go struct where one is exported, and protobuf reflection otherwise.
// With protobuf reflection alone, a round trip of imported messages takes up to 1.7 times as long.
func reflectedDispatch(t *messageType, empty proto.Message) dispatch {
	positions := exportedFields(t, reflect.TypeOf(empty))
	return dispatch{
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
}

var stringMap = reflect.TypeFor[map[string]string]()

// exportedFields returns the position in the struct of each field. It is -1 for
// those left to reflection: opaque fields, members of a oneof, and most maps.
func exportedFields(t *messageType, pointer reflect.Type) []int {
	byNumber := map[string]int{}
	if pointer.Kind() == reflect.Pointer && pointer.Elem().Kind() == reflect.Struct {
		for goField := range pointer.Elem().Fields() {
			tag := strings.Split(goField.Tag.Get("protobuf"), ",") // As in "bytes,1,opt,name=id".
			isOtherMap := goField.Type.Kind() == reflect.Map && goField.Type != stringMap
			if len(tag) > 1 && goField.IsExported() && !isOtherMap {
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
		return isFloatSet(value.Float())
	default:
		return !value.IsZero()
	}
}

func writeGo(e *Encoder, value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		e.WriteString(value.String())
	case reflect.Bool:
		e.WriteBool(value.Bool())
	case reflect.Int32, reflect.Int64:
		if e.field().enum != nil {
			WriteEnum(e, int32(value.Int()))
		} else {
			writeSingle(e, protoreflect.ValueOfInt64(value.Int()))
		}
	case reflect.Uint32, reflect.Uint64:
		writeSingle(e, protoreflect.ValueOfUint64(value.Uint()))
	case reflect.Float32, reflect.Float64:
		writeSingle(e, protoreflect.ValueOfFloat64(value.Float()))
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
	case reflect.Int32, reflect.Int64:
		if d.field().enum != nil {
			target.SetInt(int64(d.jsonEnum()))
		} else {
			target.SetInt(readSingle(d).Int())
		}
	case reflect.Uint32, reflect.Uint64:
		target.SetUint(readSingle(d).Uint())
	case reflect.Float32, reflect.Float64:
		target.SetFloat(readSingle(d).Float())
	case reflect.Map:
		target.Set(reflect.ValueOf(ReadMap[string](d, (*Decoder).ReadString)))
	case reflect.Slice:
		if target.Type().Elem().Kind() == reflect.Uint8 {
			target.SetBytes(d.ReadBytes())
			return
		}
		for n, ok := 0, d.open('['); ok && d.more(); n++ {
			if n == target.Cap() {
				target.Grow(max(n, 4))
			}
			target.SetLen(n + 1)
			readGo(d, target.Index(n))
			d.charge(d.field().elementMemory)
		}
	default:
		pointer := reflect.New(target.Type().Elem())
		target.Set(pointer)
		if d.field().message == nil {
			readGo(d, pointer.Elem())
		} else {
			d.jsonMessage(pointer.Interface().(proto.Message))
		}
	}
}
