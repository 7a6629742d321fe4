package rules_test

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/rules"
)

func version(check func(string, rules.Version) bool, v rules.Version) func(string) bool {
	return func(s string) bool { return check(s, v) }
}

// A check has to accept its examples, and nothing invalid. One that is exact has to accept all that is valid.
var formats = []struct {
	rule     string
	check    func(string) bool
	exact    bool
	examples string
}{
	{"email: true", rules.Email, true, "ann@example.com a.b+c!#$%&'*/=?^_`{|}~-@x-y.Z9 a@1 a@" + strings.Repeat("b", 63)},
	{"hostname: true", rules.Hostname, true,
		"a example.com. 1.a-b.1c " + strings.Repeat("a", 63) + " " + strings.Repeat("abc.", 63) + "a."},
	{"uuid: true", rules.UUID, true, "123e4567-e89b-12d3-A456-42661417400F"},
	{"tuuid: true", rules.TrimmedUUID, true, "123e4567e89b12d3A45642661417400F"},
	{"ulid: true", rules.ULID, true, "01ARZ3NDEKTSV4RRFFQ69G5FAV 7zzzzzzzzzzzzzzzzzzzzzzzzz"},
	{"protobuf_fqn: true", rules.FullName, true, "a _a.B9.c_"},
	{"protobuf_dot_fqn: true", rules.DotFullName, true, ".a ._a.B9"},
	{"well_known_regex: 1", rules.HeaderName, true, ":path X-Trace_Id !#$%&'*+.^`|~"},
	{"well_known_regex: 2", rules.HeaderValue, true, "text/plain;q=1 é\xff"},
	{"well_known_regex: 1 strict: false", rules.LooseHeaderName, true, "a (é)"},
	{"well_known_regex: 2 strict: false", rules.LooseHeaderValue, true, "a \x01\x7f"},
	{"ipv4: true", version(rules.IP, rules.V4), true, "0.0.0.0 255.10.1.255"},
	{"ipv6: true", version(rules.IP, rules.V6), false,
		":: ::1 1:2:3:4:5:6:7:8 1:2:3:4:5:6:7:: ::ffff:10.0.0.1 1:2:3:4:5:6:1.2.3.4 FE80::abcd"},
	{"ip: true", version(rules.IP, rules.AnyVersion), false, "10.0.0.1 1::1.2.3.4"},
	{"ip_with_prefixlen: true", version(rules.IPWithPrefixLen, rules.AnyVersion), false, "10.0.0.1/8 ::1/128"},
	{"ipv4_with_prefixlen: true", version(rules.IPWithPrefixLen, rules.V4), true, "10.0.0.1/32 1.1.1.1/0"},
	{"ipv6_with_prefixlen: true", version(rules.IPWithPrefixLen, rules.V6), false, "::ffff:1.2.3.4/100 1::/0"},
	{"ip_prefix: true", version(rules.IPPrefix, rules.AnyVersion), false, "10.0.0.0/8 2001:db8::/32"},
	{"ipv4_prefix: true", version(rules.IPPrefix, rules.V4), true, "10.128.0.0/9 0.0.0.0/0"},
	{"ipv6_prefix: true", version(rules.IPPrefix, rules.V6), false, "::ffff:1.2.0.0/112 1:2:3:4::/64 1:2:3:4:8000::/65"},
	{"address: true", rules.Address, false, "example.com 10.0.0.1 ::1"},
	{"host_and_port: true", rules.HostAndPort, false, "example.com:80 a.:0 10.0.0.1:65535 [::1]:1"},
	{"uri: true", rules.URI, false,
		"https://example.com:8/a/b%20c?d=e/f?#g a+b.c-1: urn:isbn:1 mailto:a@b file:///a x://h:?# https://u:p@a/"},
	{"uri_ref: true", rules.URIRef, false, "http://a/b //host/a /a:b ../a?b:#c: a%2F@b #"},
}

// holders returns, for each format, a message whose one field has that rule.
var holders = sync.OnceValue(func() protoreflect.MessageDescriptors {
	text := `name: "formats.proto" syntax: "proto2"`
	for i, format := range formats {
		text += ` message_type: {name: "M` + strings.Repeat("x", i) + `" field: {name: "s" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL
			options: {[` + string(validate.E_Field.TypeDescriptor().FullName()) + `]: {string: {` + format.rule + `}}}}}`
	}
	source := &descriptorpb.FileDescriptorProto{}
	if err := prototext.Unmarshal([]byte(text), source); err != nil {
		panic(err)
	}
	file, err := protodesc.NewFile(source, nil)
	if err != nil {
		panic(err)
	}
	return file.Messages()
})

func compareFormat(t *testing.T, index int, s string) {
	message := dynamicpb.NewMessage(holders().Get(index))
	message.Set(message.Descriptor().Fields().Get(0), protoreflect.ValueOfString(s))
	format, err := formats[index], protovalidate.Validate(message)
	if accepted := format.check(s); accepted && err != nil || format.exact && !accepted && err == nil {
		t.Fatalf("%s on %q: the check says %t, but protovalidate says %v", format.rule, s, accepted, err)
	}
}

func TestFormatsAgreeWithProtovalidate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "", ".", ":", "::", "/", "//", "-", "@", "%", "%4", "#", "?", "[", "]", "0", "1", "6", "f", "g", "+", "_",
		"%ff", "[::1%a]"}
	for i, format := range formats {
		compareFormat(t, i, "")
		for example := range strings.FieldsSeq(format.examples) {
			if !format.check(example) {
				t.Errorf("%s does not accept %q", format.rule, example)
			}
			for c := range 256 {
				at := random.IntN(len(example))
				compareFormat(t, i, example[:at]+string([]byte{byte(c)})+example[at+1:])
			}
			for range 100 {
				s := example
				for range 3 {
					compareFormat(t, i, s)
					at := random.IntN(len(s) + 1)
					s = s[:at] + pieces[random.IntN(len(pieces))] + s[min(at+random.IntN(3), len(s)):]
				}
			}
		}
	}
}

func FuzzFormats(f *testing.F) {
	for _, format := range formats {
		for example := range strings.FieldsSeq(format.examples) {
			f.Add(example)
		}
	}
	f.Fuzz(func(t *testing.T, s string) {
		for i := range formats {
			compareFormat(t, i, s)
		}
	})
}
