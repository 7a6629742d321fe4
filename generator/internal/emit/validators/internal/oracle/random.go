package oracle

import (
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/randompb"
)

// Strings are valid and nearly valid values for the rules on strings.
var Strings = []string{
	"", "a", "ab", "abc", "abcd", "ABC", "é", "éé", "日本語", "😀😀", "\xff", "a\xffb", "a\n", "a\x00", "a\tb", "a,b", ":path",
	"a.b", ".a.b", "a.b.c", "ab.", "1", "\x01\x02\x03\x04", "0123456789abcdef", "123e4567-e89b-12d3-A456-426614174000",
	"123e4567e89b12d3A456426614174000", "01ARZ3NDEKTSV4RRFFQ69G5FAV", "ann@example.com", "a.b+c@x-y.example", "a@1",
	"example.com.", "a-.com", "a.1", strings.Repeat("a", 63) + ".b", strings.Repeat("abc.", 63) + "a", "10.0.0.1",
	"10.0.0.01", "::1", "::ffff:10.0.0.1", "fe80::1%eth0", "1:2:3:4:5:6:7:8", "1:2:3:4:5:6:7::", "10.0.0.0/8", "10.0.0.1/8",
	"2001:db8::/32", "::1/128", "::1/64", "example.com:80", "10.0.0.1:0", "[::1]:65535", "[fe80::1%eth0]:80", "a:080",
	"https://example.com:8/a/b%20c?d=e/f?#g", "https://u:p@example.com/", "http://[::1]/", "http://a%41/", "urn:isbn:1",
	"mailto:a@b", "file:///a", "//host/a", "/a:b", "../a?b#c", "type.googleapis.com/a.B",
}

var (
	integers = []int64{0, 0, 1, 2, 3, 5, 9, -1, -3, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64}
	floats   = []float64{0, math.Copysign(0, -1), 0.1, 1, 2, 3, -1, math.MaxFloat32, math.NaN(), math.Inf(1), math.Inf(-1)}
	seconds  = []int64{0, 0, 1, 2, 3, -1, 9e9, 1e10, 3e11, -1e11, math.MaxInt64, time.Now().Unix() - 1000, time.Now().Unix() + 1000}
	nanos    = []int32{0, 0, 0, 0, 1, 5e8, -1, 1e9}
)

// Random fills messages with values that lie on and around the limits in the tests' rules.
type Random struct{ *randompb.Filler }

// NewRandom returns the source for a seed.
func NewRandom(seed uint64) Random {
	r := Random{new(randompb.Filler)}
	*r.Filler = randompb.Filler{
		Rand:        rand.New(rand.NewPCG(seed, 0)),
		Integer:     func() int64 { return Pick(r, integers...) },
		Float:       func() float64 { return Pick(r, floats...) },
		Text:        r.text,
		Enum:        func(protoreflect.EnumDescriptor) protoreflect.EnumNumber { return protoreflect.EnumNumber(r.Integer()) },
		Lengths:     []int{0, 1, 1, 1, 2, 2, 3},
		Sets:        func(_ protoreflect.FieldDescriptor, depth int) bool { return depth > 0 && r.IntN(3) > 0 },
		Special:     r.fillTime,
		NilMessages: true,
	}
	return r
}

// Pick returns one of the choices.
func Pick[T any](r Random, choices ...T) T { return randompb.Pick(r.Rand, choices...) }

func (r Random) fillTime(message protoreflect.Message, _ int) bool {
	if name := message.Descriptor().FullName(); name != "google.protobuf.Timestamp" && name != "google.protobuf.Duration" {
		return false
	}
	fields := message.Descriptor().Fields()
	message.Set(fields.ByName("seconds"), protoreflect.ValueOf(Pick(r, seconds...)))
	message.Set(fields.ByName("nanos"), protoreflect.ValueOf(Pick(r, nanos...)))
	return true
}

func (r Random) text() string {
	switch r.IntN(4) {
	case 0:
		return Pick(r, Strings[:5]...)
	case 1:
		return r.Mutate(Pick(r, Strings...))
	}
	return Pick(r, Strings...)
}

// Mutate inserts, replaces or removes one byte of s.
func (r Random) Mutate(s string) string {
	at := r.IntN(len(s) + 1)
	inserted := Pick(r, "", string(Pick(r, []byte(".:-/@%#?[]09afg")...)), string([]byte{byte(r.IntN(256))}))
	return s[:at] + inserted + s[min(at+r.IntN(2), len(s)):]
}
