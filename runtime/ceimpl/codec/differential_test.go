package codec_test

import (
	"math"
	"slices"
	"testing"

	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/differential"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/testpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

// The tests of package codecs repeat these at each API level, and without generated code.

func TestRandomMessagesAgreeWithProtojsonAndProto(t *testing.T) {
	t.Parallel()
	differential.Run[*testpb.Kinds](t, 300)
	differential.Run[*testpb.Known](t, 300)
	differential.Run[*testpb.Lists](t, 300)
	differential.Run[*testpb.Legacy](t, 200)
	differential.Run[*descriptorpb.FieldDescriptorProto](t, 50)
	differential.Run[*typepb.Type](t, 50)
	differential.Run[*structpb.Value](t, 100)
	differential.Run[*anypb.Any](t, 100)
}

func TestOddValuesAgreeWithProtojson(t *testing.T) {
	t.Parallel()
	differential.RunOddValues[*testpb.Kinds](t)
	differential.RunOddValues[*testpb.Known](t)
	differential.RunOddValues[*testpb.Legacy](t)
	differential.RunOddValues[*structpb.Value](t)
	differential.RunOddValues[*timestamppb.Timestamp](t)
}

func TestNilsAreWrittenAsByProtojson(t *testing.T) {
	for _, m := range []*testpb.Kinds{
		{Children: []*testpb.Kinds{nil}, ByUint64: map[uint64]*testpb.Kinds{1: nil}, Blobs: [][]byte{nil}},
		{Choice: &testpb.Kinds_ChosenChild{}},
		{Choice: &testpb.Kinds_ChosenBytes{}},
		{Choice: (*testpb.Kinds_ChosenString)(nil)},
		{MaybeBytes: []byte{}, ABytes: []byte{}, Strings: []string{}, Labels: map[string]string{}},
		{Known: &testpb.Known{Times: map[string]*timestamppb.Timestamp{"": nil}}},
		{Known: &testpb.Known{Values: []*structpb.Value{nil}}},
		{Known: &testpb.Known{AValue: &structpb.Value{Kind: &structpb.Value_StructValue{}}}},
		{Known: &testpb.Known{Struct: &structpb.Struct{Fields: map[string]*structpb.Value{"": nil}}}},
	} {
		differential.Encode(t, m)
	}
	differential.Encode(t, &testpb.Legacy{Parts: []*testpb.Legacy_MainPart{nil}})
	differential.Encode(t, &typepb.Type{Fields: []*typepb.Field{nil}})
}

// Converting such a NaN to a float64 and back would change its bits.
func TestSignallingNaNKeepsItsBits(t *testing.T) {
	const bits = 0x7fa00001
	nan := math.Float32frombits(bits)
	var payloads codec.Codec
	wire, err := payloads.EncodeBinary(&testpb.Kinds{AFloat: nan, Floats: []float32{nan}, Known: &testpb.Known{Float: wrapperspb.Float(nan)}})
	if err != nil {
		t.Fatal(err)
	}
	got := new(testpb.Kinds)
	if err := payloads.DecodeBinary(wire, got, codec.DecodeOptions{}); err != nil {
		t.Fatal(err)
	}
	for _, v := range []float32{got.AFloat, got.Floats[0], got.Known.Float.Value} {
		if math.Float32bits(v) != bits {
			t.Errorf("got the bits %#x, want %#x", math.Float32bits(v), bits)
		}
	}
}

func FuzzDecodeBinary(f *testing.F) {
	for _, wire := range slices.Concat(differential.Samples[*testpb.Kinds](30), differential.Samples[*testpb.Legacy](10)) {
		f.Add(wire)
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		differential.DecodeBinary[*testpb.Kinds](t, wire)
		differential.DecodeBinary[*testpb.Known](t, wire)
		differential.DecodeBinary[*testpb.Lists](t, wire)
		differential.DecodeBinary[*testpb.Legacy](t, wire)
	})
}

func FuzzDecode(f *testing.F) {
	for _, value := range differential.OddValues {
		f.Add([]byte(value))
	}
	f.Add([]byte(`{"aString":"a\n","a_string":"a\n","aInt64":"1","aFloat":1.5,"aBytes":"QQ==","colors":["COLOR_RED",2],"byBool":{"true":1},"children":[{"chosenNull":null}]}`))
	f.Add([]byte(`{"known":{"any":{"aBool":true,"@type":"x/jsontest.Kinds"},"timestamp":"2024-02-29T01:02:03.5Z","duration":"1.5s","struct":{"a":[1,null]},"mask":"a,b"}}`))
	f.Add([]byte(`{"mainpart":{"partId":1},"level":"LEVEL_HIGH","[jsontest.counts]":[1],"[jsontest.inner]":{"blob":""}}`))
	f.Add([]byte(`{"AChild":{"A-BOOL":true,"Colors":["red"]},"AString":1,"aString":"","level":"HIGH"}`))
	f.Add([]byte(`{"name":"a","fields":[{"kind":"TYPE_BOOL","number":1,"packed":true}],"oneofs":["b"]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		differential.Decode[*testpb.Kinds](t, text)
		differential.Decode[*testpb.Legacy](t, text)
		differential.Decode[*typepb.Type](t, text)
		differential.Decode[*anypb.Any](t, text)
	})
}

// FuzzValue puts the input where each parser of a single value meets it.
func FuzzValue(f *testing.F) {
	for _, value := range differential.OddValues {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, field := range []string{"timestamp", "duration", "int32", "int64", "uint32", "uint64", "float", "string", "bytes", "aValue"} {
			differential.Decode[*testpb.Known](t, []byte(`{"`+field+`":`+value+`}`))
		}
		differential.Encode(t, &testpb.Kinds{AString: value})
	})
}
