package codec_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/testpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

const (
	largestPayload = 16 << 20
	tooExpansive   = "times its size in memory"
)

// jsonList fills the largest payload with an array of one element, between two texts.
func jsonList(before, element, after string) []byte {
	return []byte(before + "[" + strings.Repeat(element+",", largestPayload/len(element+",")) + element + "]" + after)
}

func wireField(number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}

// wireList fills the largest payload with one value of a repeated field.
func wireList(number protowire.Number, element string) []byte {
	one := wireField(number, []byte(element))
	return bytes.Repeat(one, largestPayload/len(one))
}

func decode(data []byte, m proto.Message) error {
	if data[0] != '{' && data[0] != '[' {
		return new(codec.Codec).DecodeBinary(data, m, codec.DecodeOptions{})
	}
	_, err := new(codec.Codec).DecodeJSON(data, m, codec.DecodeOptions{})
	return err
}

func TestPayloadsThatExpandTooFarAreRefusedEarly(t *testing.T) {
	dynamicKinds := dynamicpb.NewMessage(new(testpb.Kinds).ProtoReflect().Descriptor())
	for name, c := range map[string]struct {
		into proto.Message
		data []byte
	}{
		"JSON, wide messages":     {new(testpb.Kinds), jsonList(`{"children":`, `{}`, `}`)},
		"JSON, under a loose key": {new(testpb.Kinds), jsonList(`{"Children":`, `{"aBool":true}`, `}`)},
		"JSON, no fields":         {new(testpb.Nothings), jsonList(`{"list":`, ` {}`, `}`)},
		"JSON, no generated code": {new(typepb.Type), jsonList(`{"fields":`, `{}`, `}`)},
		"JSON, dynamic":           {dynamicKinds.New().Interface(), jsonList(`{"known":{"list":`, `{}`, `}}`)},
		"JSON, in an Any":         {new(testpb.Known), jsonList(`{"any":{"@type":"x/jsontest.Nothings","list":`, `{}`, `}}`)},
		"JSON, empty lists":       {new(structpb.ListValue), jsonList(``, `[]`, ``)},
		"JSON, zeros":             {new(structpb.ListValue), jsonList(``, `0`, ``)},

		"binary, wide messages":     {new(testpb.Kinds), wireList(34, "")},
		"binary, no fields":         {new(testpb.Nothings), wireList(1, "")},
		"binary, not in one run":    {new(testpb.Nothings), bytes.Repeat([]byte("\x0a\x00\x0a\x00\x10\x00"), largestPayload/6)},
		"binary, no generated code": {new(typepb.Type), wireList(2, "")},
		"binary, dynamic":           {dynamicKinds.New().Interface(), wireList(34, "")},
		"binary, empty Structs":     {new(testpb.Known), wireField(7, wireList(1, "\x2a\x00"))},
		"binary, map entries":       {new(testpb.Kinds), wireList(45, "\x12\x00")},
	} {
		_, before := heap()
		err := decode(c.data, c.into)
		_, after := heap()
		if err == nil || !strings.Contains(err.Error(), tooExpansive) || after-before > 256<<20 {
			t.Errorf("%s: %v, after allocating %d MiB", name, err, (after-before)>>20)
		}
	}
}

func TestARepeatedMapKeyTakesNoMemory(t *testing.T) {
	data, payload := wireList(40, "")[:1<<20/3*3], new(testpb.Kinds)
	_, before := heap()
	err := decode(data, payload)
	if _, after := heap(); err != nil || len(payload.Labels) != 1 || after-before > 4<<20 {
		t.Errorf("got %v (%v), after allocating %d MiB", payload, err, (after-before)>>20)
	}
}

// The limit is in proportion to the size. These payloads are large enough to use up the free allowance.
func TestLargeRealPayloadsPass(t *testing.T) {
	const records = 60_000
	var text strings.Builder
	for i := range records {
		fmt.Fprintf(&text, `{"id":%d,"name":"item-%[1]d","ok":true,"tags":["a","b"]},`, 100_000+i)
	}
	list := new(structpb.ListValue)
	if err := decode([]byte("["+text.String()+"null]"), list); err != nil {
		t.Fatal(err)
	}
	for _, payload := range []proto.Message{list, &testpb.Kinds{Floats: make([]float32, largestPayload/4)}} {
		wire, err := new(codec.Codec).EncodeBinary(payload)
		if err != nil {
			t.Fatal(err)
		}
		if err := decode(wire, payload.ProtoReflect().New().Interface()); err != nil {
			t.Error(err)
		}
	}
}

func TestWhatWouldBeRefusedIsNotWritten(t *testing.T) {
	payload := &testpb.Kinds{Children: make([]*testpb.Kinds, 100_000)}
	for _, encode := range []func(proto.Message) ([]byte, error){kindsCodec.EncodeJSON, kindsCodec.EncodeBinary} {
		if _, err := encode(payload); err == nil || !strings.Contains(err.Error(), tooExpansive) {
			t.Errorf("got %v", err)
		}
	}
}

func TestBinaryNestingLimit(t *testing.T) {
	chain := new(testpb.Kinds)
	for range 9999 {
		chain = &testpb.Kinds{AChild: chain}
	}
	deepest, err := kindsCodec.EncodeBinary(chain)
	if err != nil {
		t.Fatal(err)
	}
	if err := decode(deepest, new(testpb.Kinds)); err != nil {
		t.Error(err)
	}
	cycle := new(testpb.Kinds)
	cycle.Children = []*testpb.Kinds{cycle, cycle}
	_, tooDeep := kindsCodec.EncodeBinary(&testpb.Kinds{AChild: chain})
	_, endless := kindsCodec.EncodeBinary(cycle)
	for _, err := range []error{tooDeep, endless, decode(wireField(16, deepest), new(testpb.Kinds))} {
		if err == nil || !strings.Contains(err.Error(), "deeper than 10000") || len(err.Error()) > 1000 {
			t.Errorf("got %v", err)
		}
	}
}
