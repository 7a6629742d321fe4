package differential

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

var (
	deterministic = proto.MarshalOptions{Deterministic: true}
	partial       = proto.MarshalOptions{Deterministic: true, AllowPartial: true}
	// withoutAny walks a message, but not the content of an Any.
	withoutAny = protorange.Options{Stable: true, Resolver: (*protoregistry.Types)(nil)}
)

// Samples returns the binary form of seeded random messages of type M.
func Samples[M proto.Message](count int) [][]byte {
	var none M
	s := newSource(none.ProtoReflect().Type(), 2)
	samples := make([][]byte, count)
	for i := range samples {
		samples[i], _ = partial.Marshal(s.message(3))
	}
	return samples
}

// encodeBinary checks that the codec writes what proto does, or that both refuse. It returns the bytes.
func encodeBinary(t *testing.T, m proto.Message) []byte {
	t.Helper()
	got, err := new(codec.Codec).EncodeBinary(m)
	want, wantErr := deterministic.Marshal(m)
	if !isUnknownEnum(err) && ((err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want)) {
		t.Fatalf("for %v wrote %x (%v)\nproto wrote %x (%v)", m, got, err, want, wantErr)
	}
	if dynamic := asDynamic(m); wantErr == nil && dynamic != nil {
		if reflected, dynamicErr := new(codec.Codec).EncodeBinary(dynamic); !bytes.Equal(reflected, got) || (dynamicErr == nil) != (err == nil) {
			t.Fatalf("wrote %x (%v), but for a dynamic message %x (%v)", got, err, reflected, dynamicErr)
		}
	}
	return got
}

// asDynamic returns a copy of m as a dynamic message, or nil if m has no binary form.
func asDynamic(m proto.Message) proto.Message {
	dynamic := dynamicpb.NewMessage(m.ProtoReflect().Descriptor())
	if wire, err := partial.Marshal(m); err != nil || proto.Unmarshal(wire, dynamic) != nil {
		return nil
	}
	return dynamic
}

// DecodeBinary checks that the codec reads wire as proto does, or that both refuse.
func DecodeBinary[M proto.Message](t *testing.T, wire []byte) {
	t.Helper()
	var none M
	want := none.ProtoReflect().New().Interface()
	wantErr := proto.UnmarshalOptions{NoLazyDecoding: true}.Unmarshal(wire, want)

	got, input := none.ProtoReflect().New().Interface(), bytes.Clone(wire)
	err := new(codec.Codec).DecodeBinary(input, got, codec.DecodeOptions{})
	clear(input) // The message may not refer to it.
	if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, want) {
		t.Fatalf("%x:\nread %v (%v)\nproto read %v (%v)", wire, got, err, want, wantErr)
	}
	if err != nil {
		return
	}
	// A later value can replace one that had an unknown field, so a refusal may also be right without one.
	err = new(codec.Codec).DecodeBinary(wire, none.ProtoReflect().New().Interface(), codec.DecodeOptions{RefuseUnknownFields: true})
	again, _ := partial.Marshal(want)
	if unknown := hasUnknownFields(want); unknown && err == nil || !unknown && err != nil && bytes.Equal(again, wire) {
		t.Fatalf("%x, refusing unknown fields: %v\nproto read %v", wire, err, want)
	}
}

func hasUnknownFields(m proto.Message) (found bool) {
	_ = withoutAny.Range(m.ProtoReflect(), func(at protopath.Values) error {
		found = found || at.Index(-1).Step.Kind() == protopath.UnknownAccessStep
		return nil
	}, nil)
	return found
}

// addUnknownFields gives a few of the messages in m a field that no schema has.
func (s source) addUnknownFields(m proto.Message) {
	_ = withoutAny.Range(m.ProtoReflect(), nil, func(at protopath.Values) error {
		if message, ok := at.Index(-1).Value.Interface().(protoreflect.Message); ok && message.IsValid() && s.IntN(12) == 0 {
			message.SetUnknown(s.field(pick[protowire.Number](s, 90, 5000, protowire.MaxValidNumber)))
		}
		return nil
	})
}

// field returns a field of any wire type.
func (s source) field(number protowire.Number) []byte {
	tag := func(wireType protowire.Type) []byte { return protowire.AppendTag(nil, number, wireType) }
	return pick(s,
		protowire.AppendVarint(tag(protowire.VarintType), s.Uint64()>>s.IntN(64)),
		protowire.AppendFixed32(tag(protowire.Fixed32Type), s.Uint32()),
		protowire.AppendFixed64(tag(protowire.Fixed64Type), s.Uint64()),
		protowire.AppendString(tag(protowire.BytesType), pick(s, "", "\x08\x01", "\x10\x01\x08\x01", "text")),
		slices.Concat(tag(protowire.StartGroupType), []byte("\x08\x01"), tag(protowire.EndGroupType)),
	)
}

// mutateBinary rewrites a message as other writers might, and now and then damages it.
func (s source) mutateBinary(wire []byte) []byte {
	wire = s.rewriteFields(wire)
	if len(wire) > 0 && s.IntN(4) == 0 {
		at := s.IntN(len(wire))
		wire = slices.Concat(wire[:at], []byte(pick(s, "", "\x00", "\x01", "\x7f", "\x80", "\xff")), wire[at+s.IntN(2):])
	}
	return wire
}

// rewriteFields reorders, repeats, drops and adds fields, at any depth. It leaves alone what is no message.
func (s source) rewriteFields(wire []byte) []byte {
	var fields [][]byte
	for rest := wire; len(rest) > 0; {
		number, wireType, length := protowire.ConsumeField(rest)
		if length < 0 {
			return wire
		}
		field := rest[:length]
		rest = rest[length:]
		if wireType == protowire.BytesType && s.IntN(2) == 0 {
			_, _, tagLength := protowire.ConsumeTag(field)
			content, _ := protowire.ConsumeBytes(field[tagLength:])
			field = protowire.AppendBytes(protowire.AppendTag(nil, number, wireType), s.rewriteFields(content))
		}
		switch s.IntN(24) {
		case 0:
		case 1:
			fields = append(fields, field, field)
		case 2:
			fields = append(fields, field, s.field(number))
		default:
			fields = append(fields, field)
		}
	}
	if s.IntN(6) == 0 {
		s.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	}
	return slices.Concat(fields...)
}
