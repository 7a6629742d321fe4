package differential

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// source makes messages, a few of which have no JSON, and texts.
type source struct {
	*rand.Rand
	root protoreflect.MessageType
}

func pick[T any](s source, from ...T) T { return from[s.IntN(len(from))] }

func (s source) rarely() bool { return s.IntN(150) == 0 }

func (s source) fill(m protoreflect.Message, depth int) protoreflect.Message {
	switch m := m.Interface().(type) {
	case *timestamppb.Timestamp:
		m.Seconds, m.Nanos = pick(s, 0, -62135596800, 253402300799, s.Int64N(4e9)-1e9), s.nanos()
		if s.rarely() {
			m.Seconds = pick[int64](s, -62135596801, 253402300800)
		}
	case *durationpb.Duration:
		m.Seconds, m.Nanos = pick(s, 0, 315576000000, s.Int64N(1e4)), s.nanos()
		if s.IntN(3) == 0 {
			m.Seconds, m.Nanos = -m.Seconds, -m.Nanos
		}
	case *fieldmaskpb.FieldMask:
		m.Paths = []string{"a_b.c", "d"}[:s.IntN(3)]
		if s.rarely() {
			m.Paths = []string{"aB"}
		}
	case *anypb.Any:
		content := pick[proto.Message](s, s.root.New().Interface(), s.root.New().Interface(), &anypb.Any{},
			&emptypb.Empty{}, &durationpb.Duration{}, &structpb.Value{}, &wrapperspb.Int64Value{}, &fieldmaskpb.FieldMask{})
		if depth > 0 {
			_ = anypb.MarshalFrom(m, s.fill(content.ProtoReflect(), depth-1).Interface(), proto.MarshalOptions{AllowPartial: true, Deterministic: true})
		}
		if s.rarely() {
			m.TypeUrl = pick(s, "", "example.com/not.Linked")
		}
	case *structpb.Value:
		if !s.rarely() {
			s.set(m.ProtoReflect(), m.ProtoReflect().Descriptor().Fields().Get(s.IntN(6)), depth)
		}
	default:
		s.fillFields(m.ProtoReflect(), depth)
	}
	return m
}

func (s source) fillFields(m protoreflect.Message, depth int) {
	var fields []protoreflect.FieldDescriptor
	for i := range m.Descriptor().Fields().Len() {
		fields = append(fields, m.Descriptor().Fields().Get(i))
	}
	protoregistry.GlobalTypes.RangeExtensionsByMessage(m.Descriptor().FullName(), func(extension protoreflect.ExtensionType) bool {
		fields = append(fields, extension.TypeDescriptor())
		return true
	})
	slices.SortFunc(fields, func(a, b protoreflect.FieldDescriptor) int { return int(a.Number() - b.Number()) })
	for _, fd := range fields {
		if fd.Cardinality() == protoreflect.Required && !s.rarely() || depth > 0 && s.IntN(len(fields)+1) < 4 {
			s.set(m, fd, depth)
		}
	}
}

func (s source) set(m protoreflect.Message, fd protoreflect.FieldDescriptor, depth int) {
	switch {
	case fd.IsMap():
		entries := m.Mutable(fd).Map()
		for range s.IntN(4) {
			entries.Set(s.value(fd.MapKey(), protoreflect.Value{}, 0).MapKey(), s.value(fd.MapValue(), entries.NewValue(), depth))
		}
	case fd.IsList():
		list := m.Mutable(fd).List()
		for range s.IntN(4) {
			list.Append(s.value(fd, list.NewElement(), depth))
		}
	default:
		m.Set(fd, s.value(fd, m.NewField(fd), depth))
	}
}

func (s source) value(fd protoreflect.FieldDescriptor, empty protoreflect.Value, depth int) protoreflect.Value {
	whole := pick(s, 0, 1, math.MaxUint64, 1<<63, 1<<31, 1<<31-1, 1<<53+1, s.Uint64(), s.Uint64()>>s.IntN(64))
	fraction := pick(s, 0, math.Copysign(0, -1), 1e21, 1e-6, 1e-7, 19.99, float64(s.IntN(1e6))/1e3,
		float64(s.Int64N(4e15)-2e15)/1e6, -1000, s.NormFloat64(), math.Float64frombits(s.Uint64()))
	if s.IntN(30) == 0 || math.IsNaN(fraction) {
		fraction = pick(s, math.NaN(), math.Inf(1), math.Inf(-1))
	}
	switch fd.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return protoreflect.ValueOfMessage(s.fill(empty.Message(), depth-1))
	case protoreflect.EnumKind:
		values := fd.Enum().Values()
		return protoreflect.ValueOfEnum(values.Get(s.IntN(values.Len())).Number() + pick[protoreflect.EnumNumber](s, 0, 0, 0, 9))
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(s.IntN(2) == 0)
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(s.text())
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte(s.text()))
	case protoreflect.FloatKind:
		return protoreflect.ValueOfFloat32(float32(fraction))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOfFloat64(fraction)
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOfInt32(int32(whole))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOfUint32(uint32(whole))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOfUint64(whole)
	default:
		return protoreflect.ValueOfInt64(int64(whole))
	}
}

func (s source) nanos() int32 {
	if s.rarely() {
		return pick[int32](s, -1, 1e9)
	}
	return pick(s, 0, 1, 1e3, 1e6, 5e8, s.Int32N(1e9), s.Int32N(1e3)*1e6)
}

func (s source) text() string {
	var text strings.Builder
	for range pick(s, 0, 1, 2, 3, 5, 8, 40) {
		text.WriteString(pick(s, "a", "!#", "eight ch", "plain words, and more of them", `"`, `\`, `\u`, "/<&>", "\n", "\t\b\f\r",
			"\x00", "\x1f", "\x7f", "é", "世界", "😀", "\u2028", "\ufffd", "???>>>"))
	}
	if s.rarely() {
		return pick(s, "\xff", "\xed\xa0\x80", "") + text.String() + pick(s, "\xc3", "")
	}
	return text.String()
}
