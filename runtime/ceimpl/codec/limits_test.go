package codec_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/testpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

var kindsCodec codec.Codec

func nest(opening, core, closing string, depth int) string {
	return strings.Repeat(opening, depth) + core + strings.Repeat(closing, depth)
}

func nestedAny(depth int) string {
	return `{"known":{"any":` + nest(`{"value":`, `{}`, `,"@type":"x/google.protobuf.Any"}`, depth) + `}}`
}

func TestNestingLimits(t *testing.T) {
	for _, text := range []string{nest(`{"aChild":`, `{}`, `}`, 9999), nestedAny(32)} {
		deepest := readKinds(text, false)
		if deepest.err != nil {
			t.Fatal(deepest.err)
		}
		if written, err := kindsCodec.EncodeJSON(deepest.message.(*testpb.Kinds)); err != nil || len(written) != len(text) {
			t.Errorf("wrote %d bytes of %d: %v", len(written), len(text), err)
		}
	}
	for text, want := range map[string]string{
		nest(`{"aChild":`, `{}`, `}`, 10000):                      "max depth",
		`{"new":` + nest(`[`, ``, `]`, 1e6) + `}`:                 "max depth",
		`{"known":{"aValue":` + nest(`[`, ``, `]`, 1e6) + `}}`:    "max depth",
		`{"known":{"any":{"a":` + nest(`[`, ``, `]`, 1e6) + `}}}`: "max depth",
		nestedAny(33): "more than 32 Any",
	} {
		if err := readKinds(text, false).err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func TestWhatIsTooDeepToReadIsNotWritten(t *testing.T) {
	cycle := &testpb.Kinds{}
	cycle.AChild, cycle.Children = cycle, []*testpb.Kinds{cycle, cycle}
	packed := readKinds(nestedAny(32), false).message.(*testpb.Kinds)
	packed.Known.Any, _ = anypb.New(packed.Known.Any)
	for want, m := range map[string]*testpb.Kinds{"deeper than 10000": cycle, "more than 32 Any": packed} {
		if _, err := kindsCodec.EncodeJSON(m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestErrorsAreShortAndPrintable(t *testing.T) {
	long := strings.Repeat(`é\n`, 1e4)
	for _, text := range []string{
		`{"` + long + `":1}`,
		`{"aInt32":"` + long + `"}`,
		`{"aInt32":[` + strings.Repeat("1,\n", 1e4) + `1]}`,
		`{"aDouble":1` + strings.Repeat("0", 1e4) + `}`,
		`{"aColor":"` + long + `"}`,
		`{"labels":{"` + long + `":"","` + long + `":""}}`,
		`{"known":{"any":{"@type":"` + long + `"}}}`,
		`{"aString":"` + long + "\n",
		`{} ` + long,
		nest(`{"aChild":`, `1`, `}`, 1000),
	} {
		got := readKinds(text, true)
		if said := fmt.Sprint(got.err, got.lost); len(said) < 20 || len(said) > 1000 || strings.Contains(said, "\n") {
			t.Errorf("%.40s: %s", text, said)
		}
	}
}

func heap() (live, allocated int64) {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc), int64(stats.TotalAlloc)
}

func TestMemoryGrowsWithTheInput(t *testing.T) {
	members := func(format string, n int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format+",", i)
		}
		return strings.TrimSuffix(text.String(), ",")
	}
	for name, build := range map[string]func(n int) string{
		"unknown fields": func(n int) string { return `{"strings":[""],` + members(`"new%d":[{}]`, n) + `}` },
		"map":            func(n int) string { return `{"labels":{` + members(`"%d":"a"`, n) + `}}` },
		"unknown enums":  func(n int) string { return `{"colors":[` + members(`"C%d"`, n) + `]}` },
		"exponents":      func(n int) string { return `{"byUint32":{` + members(`"%d":0e999999999`, n) + `}}` },
		"any": func(n int) string {
			return nest(`{"known":{"any":`, `{"strings":[`+members(`"%d"`, n)+`]`, `,"@type":"x/jsontest.Kinds"}}`, 32) + `}`
		},
	} {
		perByte := func(n int) int64 {
			text := build(n)
			_, before := heap()
			if err := readKinds(text, false).err; err != nil {
				t.Fatal(name, err)
			}
			_, after := heap()
			return (after - before) / int64(len(text))
		}
		if small, large := perByte(2000), perByte(20000); large > 3*small+3 {
			t.Errorf("%s: %d bytes allocated for each of input, and %d at ten times the size", name, small, large)
		}
	}
}

func TestNothingIsSharedWithBuffers(t *testing.T) {
	text := []byte(`{"aString":"plain","aBytes":"QUJD","known":{"any":{"@type":"x/jsontest.Kinds"}},"strings":["a\nb"],"labels":{"k\u00e9y":"v"}}`)
	got := new(testpb.Kinds)
	if _, err := kindsCodec.DecodeJSON(text, got, codec.DecodeOptions{}); err != nil {
		t.Fatal(err)
	}
	written, _ := kindsCodec.EncodeJSON(got)
	want := bytes.Clone(written)

	clear(text)
	other := readKinds(`{"aString":"xxxxx","strings":["x\txxxxx"]}`, false).message.(*testpb.Kinds)
	_, _ = kindsCodec.EncodeJSON(other)
	if !proto.Equal(got, readKinds(string(want), false).message) || !bytes.Equal(written, want) {
		t.Errorf("%s became %v, and %s", want, got, written)
	}
}

func TestAppendingToAListLeavesItsNeighbourAlone(t *testing.T) {
	want := &testpb.Lists{Int32S: []int32{1}, Sint32S: []int32{2}, Doubles: make([]float64, 40)}
	text, _ := new(codec.Codec).EncodeJSON(want)
	wire, _ := new(codec.Codec).EncodeBinary(want)
	for _, data := range [][]byte{text, wire} {
		got := new(testpb.Lists)
		if err := decode(data, got); err != nil {
			t.Fatal(err)
		}
		list := got.Int32S
		if list = append(list, 7); !proto.Equal(got, want) {
			t.Errorf("making %d changed the message to %v", list, got)
		}
	}
}

func TestALargePayloadIsNotKeptAlive(t *testing.T) {
	const size = 4 << 20
	before, _ := heap()
	m := readKinds(`{"aString":"short","strings":[`+strings.Repeat(`"`+strings.Repeat("a", 100)+`",`, size/100)+`"\n`+strings.Repeat("a", size)+`"]}`, false).message.(*testpb.Kinds)
	if _, err := kindsCodec.EncodeJSON(m); err != nil {
		t.Fatal(err)
	}
	kept := m.AString
	// One collection does not empty a pool.
	if after, _ := heap(); after-before > size/4 || kept != "short" {
		t.Errorf("%q keeps %d bytes alive", kept, after-before)
	}
}
