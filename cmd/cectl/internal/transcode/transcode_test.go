package transcode_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/transcode"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/differential"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/testpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

// oracle compares the result for one message type with the codec's.
type oracle struct {
	example proto.Message
	codec   codec.Codec
}

// check reports whether the input was transcoded.
func (o *oracle) check(t *testing.T, wire []byte) bool {
	t.Helper()
	descriptor := o.example.ProtoReflect().Descriptor()
	got, ok := transcode.AppendJSON(nil, descriptor, wire)
	if !ok {
		return false
	}
	message := dynamicpb.NewMessage(descriptor)
	var want []byte
	err := o.codec.DecodeBinary(wire, message, codec.DecodeOptions{RefuseUnknownFields: true})
	if err == nil {
		want, err = o.codec.EncodeJSON(message)
	}
	if err != nil || string(got) != string(want) {
		t.Fatalf("for the %s %x, got\n%s\nbut the codec gives %v and\n%s", descriptor.Name(), wire, got, err, want)
	}
	return true
}

func TestUsualPayloadsAreTranscoded(t *testing.T) {
	o := &oracle{example: new(testpb.Kinds)}
	for _, text := range []string{
		`{}`,
		`{"aString": "é\"\n<", "aBytes": "AQI=", "aBool": true, "aInt32": -1, "aSint32": -2, "aSfixed32": -3, "aInt64": -4, "aSint64": -5}`,
		`{"aSfixed64": -6, "aUint32": 4294967295, "aFixed32": 8, "aUint64": 9, "aFixed64": 10, "aFloat": 0.1, "aDouble": -0.0, "aColor": "COLOR_CRIMSON"}`,
		`{"maybeInt32": 0, "aChild": {}, "chosenString": "", "strings": ["", "a"], "floats": [1e-7, 2], "children": [{"aBool": true}, {}]}`,
		`{"labels": {"b": "", "a": "1", "": "2"}, "lists": {"unpackedSint32s": [-1, 0], "bools": [true, false]}}`,
		`{"known": {"timestamp": "1970-01-01T00:00:00Z"}, "aChild": {"known": {"timestamp": "2026-01-02T03:04:05.060Z"}}}`,
		`{"known": {"timestamp": "0001-01-01T00:00:00.000100Z"}, "aChild": {"known": {"timestamp": "9999-12-31T23:59:59.000000010Z"}}}`,
	} {
		message := new(testpb.Kinds)
		if err := protojson.Unmarshal([]byte(text), message); err != nil {
			t.Fatal(err)
		}
		if wire, _ := proto.Marshal(message); !o.check(t, wire) {
			t.Errorf("%s was declined", text)
		}
	}
}

func TestRandomAndDamagedPayloadsGiveTheResultOfTheCodec(t *testing.T) {
	compareSamples[*testpb.Kinds](t)
	compareSamples[*testpb.Lists](t)
	compareSamples[*testpb.Known](t)
	compareSamples[*testpb.Names](t)
}

func compareSamples[M proto.Message](t *testing.T) {
	var example M
	o, random, transcoded := &oracle{example: example}, rand.New(rand.NewPCG(1, 2)), 0
	var records [][]byte
	for _, wire := range differential.Samples[M](200) {
		o.check(t, wire)
		for len(wire) > 0 {
			_, _, size := protowire.ConsumeField(wire)
			records, wire = append(records, wire[:size]), wire[size:]
		}
	}
	// A few records in any order are often valid, and often repeat a field.
	for range 3000 {
		var wire []byte
		for range 1 + random.IntN(4) {
			wire = append(wire, records[random.IntN(len(records))]...)
		}
		if o.check(t, wire) {
			transcoded++
		}
		damaged := slices.Clone(wire)
		damaged[random.IntN(len(wire))] ^= 1 << random.IntN(8)
		o.check(t, damaged)
	}
	if transcoded == 0 {
		t.Errorf("no %T was transcoded, so nothing was compared", example)
	}
}

func FuzzAppendJSON(f *testing.F) {
	for _, wire := range slices.Concat(differential.Samples[*testpb.Kinds](10), differential.Samples[*testpb.Legacy](10)) {
		f.Add(wire)
	}
	oracles := []*oracle{{example: new(testpb.Kinds)}, {example: new(testpb.Lists)}, {example: new(testpb.Legacy)}}
	f.Fuzz(func(t *testing.T, wire []byte) {
		for _, o := range oracles {
			o.check(t, wire)
		}
	})
}
