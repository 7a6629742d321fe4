package differential

import (
	"math"
	"math/rand/v2"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/randompb"
)

// source makes messages, a few of which cannot be encoded, and damages their encodings.
type source struct {
	*randompb.Filler
	root protoreflect.MessageType
}

func newSource(root protoreflect.MessageType, seed uint64) source {
	s := source{new(randompb.Filler), root}
	*s.Filler = randompb.Filler{
		Rand:    rand.New(rand.NewPCG(seed, 0)),
		Integer: s.integer,
		Float:   s.float,
		Text:    s.text,
		Enum:    s.enum,
		Lengths: []int{0, 1, 2, 3},
		Sets:    s.sets,
		Special: s.fillWellKnown,
	}
	return s
}

func (s source) message(depth int) proto.Message {
	m := s.root.New()
	s.Fill(m, depth)
	return m.Interface()
}

func pick[T any](s source, choices ...T) T { return randompb.Pick(s.Rand, choices...) }

func (s source) rarely() bool { return s.IntN(150) == 0 }

func (s source) fillWellKnown(m protoreflect.Message, depth int) bool {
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
			s.Fill(content.ProtoReflect(), depth-1)
			_ = anypb.MarshalFrom(m, content, partial)
		}
		if s.rarely() {
			m.TypeUrl = pick(s, "", "example.com/not.Linked")
		}
	case *structpb.Value:
		if !s.rarely() {
			s.Set(m.ProtoReflect(), m.ProtoReflect().Descriptor().Fields().Get(s.IntN(6)), depth-1)
		}
	default:
		return false
	}
	return true
}

// sets chooses about four fields of each message, and nearly always the required ones.
func (s source) sets(fd protoreflect.FieldDescriptor, depth int) bool {
	if fd.Cardinality() == protoreflect.Required {
		return !s.rarely()
	}
	return depth > 0 && s.IntN(fd.ContainingMessage().Fields().Len()+2) < 4
}

func (s source) integer() int64 {
	return int64(pick(s, 0, 1, math.MaxUint64, 1<<63, 1<<31, 1<<31-1, 1<<53+1, s.Uint64(), s.Uint64()>>s.IntN(64), s.Uint64N(1<<15)))
}

func (s source) float() float64 {
	v := pick(s, 0, math.Copysign(0, -1), 1e21, 1e-6, 1e-7, 19.99, float64(s.IntN(1e6))/1e3,
		float64(s.Int64N(4e15)-2e15)/1e6, -1000, s.NormFloat64(), math.Float64frombits(s.Uint64()))
	if s.IntN(30) == 0 || math.IsNaN(v) {
		return pick(s, math.NaN(), math.Inf(1), math.Inf(-1))
	}
	return v
}

func (s source) enum(enum protoreflect.EnumDescriptor) protoreflect.EnumNumber {
	return randompb.DefinedValue(s.Rand, enum) + pick[protoreflect.EnumNumber](s, 0, 0, 0, 9)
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
