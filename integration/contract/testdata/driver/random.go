package main

import (
	"math"
	"math/rand/v2"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/randompb"
)

// The values lie on and beside the limits that the cases use.
var (
	integers = []int64{0, 0, 1, 1, 2, 3, 4, 5, 6, 10, 11, 100, 999, 1000, 1001, -1, -2, -3, -100, -101, 1 << 53, 1<<53 + 1, math.MaxInt64,
		math.MinInt64}
	floats = []float64{0, 0.1, 0.5, 1, 5, 5.5, 10, -1, 1e30, math.NaN(), math.Inf(1), math.Inf(-1)}
	texts  = []string{
		"", "", "a", "ab", "abc", "abcd", "a.c", "ABC", "12", "éé", "é\r", "😀", "a b", "-]", "a@example.com", "example.com.",
		"example.com:80", "192.0.2.1", "::ffff:192.0.2.1", "fe80::1%eth0", "[::1]:443", "10.0.0.0/8",
		"https://u@example.com/a%20b?c=[#d", "https://[::1]/a?b#c",
		"3f2b8c1e-7a4d-4e9b-8c5f-1d6e0a9b7c41", "0123456789abcdef",
	}
)

// randomize fills a message without regard to its rules.
func randomize(r *rand.Rand, message protoreflect.Message, depth int) {
	const deepest = 3
	filler := &randompb.Filler{
		Rand:    r,
		Integer: func() int64 { return randompb.Pick(r, integers...) },
		Float:   func() float64 { return randompb.Pick(r, floats...) },
		Text:    func() string { return randompb.Pick(r, texts...) },
		Enum:    func(enum protoreflect.EnumDescriptor) protoreflect.EnumNumber { return randomEnum(r, enum) },
		Lengths: []int{0, 1, 1, 2, 2, 3, 4},
		Sets:    func(_ protoreflect.FieldDescriptor, depth int) bool { return depth > 0 && r.IntN(3) > 0 },
		Special: func(message protoreflect.Message, _ int) bool { return fillWellKnown(r, message) },
	}
	filler.Fill(message, deepest-depth)
}

func randomEnum(r *rand.Rand, enum protoreflect.EnumDescriptor) protoreflect.EnumNumber {
	if r.IntN(8) == 0 && !enum.IsClosed() && enum.Name() != "NullValue" {
		return 77
	}
	return randompb.Pick(r, randompb.DefinedValue(r, enum), enum.Values().Get(0).Number())
}

// fillWellKnown gives valid values to the well-known types that not every value suits.
func fillWellKnown(r *rand.Rand, message protoreflect.Message) bool {
	fields := message.Descriptor().Fields()
	set := func(name protoreflect.Name, value any) { message.Set(fields.ByName(name), protoreflect.ValueOf(value)) }
	switch message.Descriptor().FullName() {
	case "google.protobuf.Timestamp", "google.protobuf.Duration":
		set("seconds", randompb.Pick[int64](r, 0, 1, 1e9, 1e10))
		set("nanos", randompb.Pick[int32](r, 0, 1, 5e8))
	case "google.protobuf.Any":
		set("type_url", randompb.Pick(r, "", "type.googleapis.com/google.protobuf.Duration"))
	case "google.protobuf.FieldMask":
		message.Mutable(fields.ByName("paths")).List().Append(protoreflect.ValueOf("store_id"))
	case "google.protobuf.Value":
		set("string_value", "text")
	default:
		return false
	}
	return true
}
