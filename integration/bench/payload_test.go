package bench_test

import (
	"errors"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

func BenchmarkJSONEncode(b *testing.B) {
	for _, s := range subjects(small, medium, large) {
		measure(b, s.name, "ours", func() error { return second(s.marshal()) })
		measure(b, s.name, "protojson", func() error { return second(jsonStack.marshal(s.payload)) })
	}
}

func BenchmarkJSONDecode(b *testing.B) {
	for _, s := range subjects(small, medium, large) {
		text, _ := s.marshal()
		measure(b, s.name, "ours", func() error { return s.unmarshal(text) })
		measure(b, s.name, "protojson", func() error { return jsonStack.unmarshal(text, s.empty()) })
	}
}

// BenchmarkProtobufCodec times encoding a payload and decoding it again.
func BenchmarkProtobufCodec(b *testing.B) {
	for _, s := range subjects(medium, large) {
		payloads := new(codec.Codec)
		ours := stack{
			marshal:   payloads.EncodeBinary,
			unmarshal: func(data []byte, p payload) error { return payloads.DecodeBinary(data, p, codec.DecodeOptions{}) },
		}
		measure(b, s.name, "ours", func() error { return ours.recode(s) })
		measure(b, s.name, "proto", func() error { return protobufStack.recode(s) })
		measure(b, s.name, "vtprotobuf", func() error { return generatedStack.recode(s) })
	}
}

func (st stack) recode(s subject) error {
	data, err := st.marshal(s.payload)
	if err != nil {
		return err
	}
	return st.unmarshal(data, s.empty())
}

func BenchmarkValidate(b *testing.B) {
	for _, s := range subjects(small, medium, large) {
		measure(b, s.name, "ours", s.validate)
		measure(b, s.name, "protovalidate", func() error { return jsonStack.validate(s.payload) })
		measure(b, s.name, "pgv", s.payload.(peerPayload).Validate)
	}
}

// BenchmarkRefuse times decoding a payload that breaks a rule, and one that is cut short.
func BenchmarkRefuse(b *testing.B) {
	for _, s := range subjects(medium) {
		ours, _ := s.encode()
		theirs, _ := jsonStack.encode(s)
		truncated := ours.Data[:len(ours.Data)-10]
		message := s.payload.ProtoReflect()
		message.Set(message.Descriptor().Fields().ByName("id"), protoreflect.ValueOfString(""))
		invalid, _ := s.marshal()
		for _, input := range []struct {
			name string
			data []byte
		}{{"rule-" + s.name, invalid}, {"syntax-" + s.name, truncated}} {
			ours.Data, theirs.DataEncoded = input.data, input.data
			measure(b, input.name, "ours", func() error { return refused(s.decode(ours)) })
			measure(b, input.name, "sdk-go", func() error { return refused(jsonStack.decode(s, theirs)) })
		}
	}
}

func second[T any](_ T, err error) error { return err }

func refused(err error) error {
	if err == nil {
		return errors.New("invalid input was accepted")
	}
	return nil
}
