package main

import (
	"math"
	"math/rand/v2"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// The values lie on and beside the limits that the cases use.
var (
	integers = []int64{0, 0, 1, 1, 2, 3, 4, 5, 6, 10, 11, 100, 999, 1000, 1001, -1, -2, -3, -100, -101, 1 << 53, 1<<53 + 1, math.MaxInt64, math.MinInt64}
	floats   = []float64{0, 0.1, 0.5, 1, 5, 5.5, 10, -1, 1e30, math.NaN(), math.Inf(1), math.Inf(-1)}
	texts    = []string{
		"", "", "a", "ab", "abc", "abcd", "a.c", "ABC", "12", "éé", "é\r", "😀", "a b", "-]", "a@example.com", "example.com.", "example.com:80",
		"192.0.2.1", "::ffff:192.0.2.1", "fe80::1%eth0", "[::1]:443", "10.0.0.0/8", "https://u@example.com/a%20b?c=[#d", "https://[::1]/a?b#c",
		"3f2b8c1e-7a4d-4e9b-8c5f-1d6e0a9b7c41", "0123456789abcdef",
	}
)

func pick[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

// randomize fills a message without regard to its rules.
func randomize(r *rand.Rand, message protoreflect.Message, depth int) {
	fields := message.Descriptor().Fields()
	set := func(name protoreflect.Name, value any) { message.Set(fields.ByName(name), protoreflect.ValueOf(value)) }
	switch message.Descriptor().FullName() {
	case "google.protobuf.Timestamp", "google.protobuf.Duration":
		set("seconds", pick[int64](r, 0, 1, 1e9, 1e10))
		set("nanos", pick[int32](r, 0, 1, 5e8))
		return
	case "google.protobuf.Any":
		set("type_url", pick(r, "", "type.googleapis.com/google.protobuf.Duration"))
		return
	case "google.protobuf.FieldMask":
		message.Mutable(fields.ByName("paths")).List().Append(protoreflect.ValueOf("store_id"))
		return
	case "google.protobuf.Value":
		set("string_value", "text")
		return
	}
	for _, i := range r.Perm(fields.Len()) {
		switch field := fields.Get(i); {
		case r.IntN(3) == 0 || depth > 2:
		case field.IsMap():
			entries := message.Mutable(field).Map()
			for range r.IntN(3) {
				entries.Set(random(r, field.MapKey(), field.MapKey().Default(), depth).MapKey(), random(r, field.MapValue(), entries.NewValue(), depth))
			}
		case field.IsList():
			list := message.Mutable(field).List()
			for range r.IntN(5) {
				list.Append(random(r, field, list.NewElement(), depth))
			}
		default:
			message.Set(field, random(r, field, message.NewField(field), depth))
		}
	}
}

func random(r *rand.Rand, field protoreflect.FieldDescriptor, zero protoreflect.Value, depth int) protoreflect.Value {
	var value any
	switch zero := zero.Interface().(type) {
	case protoreflect.Message:
		randomize(r, zero, depth+1)
		value = zero
	case protoreflect.EnumNumber:
		value = pick[protoreflect.EnumNumber](r, field.Enum().Values().Get(r.IntN(field.Enum().Values().Len())).Number(), zero)
		if r.IntN(8) == 0 && !field.Enum().IsClosed() && field.Enum().Name() != "NullValue" {
			value = protoreflect.EnumNumber(77)
		}
	case bool:
		value = r.IntN(2) == 0
	case int32:
		value = int32(pick(r, integers...))
	case int64:
		value = pick(r, integers...)
	case uint32:
		value = uint32(pick(r, integers...))
	case uint64:
		value = uint64(pick(r, integers...))
	case float32:
		value = float32(pick(r, floats...))
	case float64:
		value = pick(r, floats...)
	case string:
		value = pick(r, texts...)
	case []byte:
		value = []byte(pick(r, texts...))
	}
	return protoreflect.ValueOf(value)
}
