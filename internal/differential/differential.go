// Package differential compares package codec with protojson and proto, for tests.
package differential

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

// Run compares them on seeded random messages of type M, and on the JSON and the
// binary form of those, as it is and mutated.
func Run[M proto.Message](t *testing.T, messages int) {
	var none M
	s := newSource(none.ProtoReflect().Type(), 1)
	t.Run(string(proto.MessageName(none)), func(t *testing.T) {
		for range messages {
			m := s.message(4).(M)
			Encode(t, m)
			style := protojson.MarshalOptions{
				AllowPartial:    true,
				UseProtoNames:   s.IntN(2) == 0,
				UseEnumNumbers:  s.IntN(4) == 0,
				EmitUnpopulated: s.IntN(12) == 0,
			}
			if text, err := style.Marshal(m); err == nil {
				Decode[M](t, text)
				Decode[M](t, s.mutate(text))
			}
			s.addUnknownFields(m)
			if wire := encodeBinary(t, m); wire != nil {
				DecodeBinary[M](t, wire)
				for range 4 {
					DecodeBinary[M](t, s.mutateBinary(wire))
				}
			}
		}
	})
}

// RunOddValues compares the codec with protojson on each of OddValues, as the payload and in each of its fields.
func RunOddValues[M proto.Message](t *testing.T) {
	var none M
	fields := none.ProtoReflect().Descriptor().Fields()
	for _, value := range OddValues {
		Decode[M](t, []byte(value))
		for i := range fields.Len() {
			format := `{%q:%s}`
			if fields.Get(i).IsList() && value[0] != '[' && value != "null" {
				format = `{%q:[%s]}`
			}
			Decode[M](t, fmt.Appendf(nil, format, fields.Get(i).JSONName(), value))
		}
	}
}

// Encode checks that the codec writes what protojson and proto do, or that both refuse.
func Encode[M proto.Message](t *testing.T, m M) {
	t.Helper()
	encodeBinary(t, m)
	got, err := new(codec.Codec).EncodeJSON(m)
	spaced, wantErr := protojson.Marshal(m)
	var want bytes.Buffer
	_ = json.Compact(&want, spaced)
	if isUnknownEnum(err) {
		return
	}
	if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want.Bytes()) {
		t.Fatalf("wrote %s (%v)\nprotojson wrote %s (%v)", got, err, &want, wantErr)
	}
	if dynamic := asDynamic(m); err == nil && dynamic != nil {
		if reflected, err := new(codec.Codec).EncodeJSON(dynamic); !bytes.Equal(reflected, got) {
			t.Fatalf("wrote %s, but for a dynamic message %s (%v)", got, reflected, err)
		}
	}
}

// goDuration matches the end of a duration as Go writes it, which the codec reads and protojson does not.
var goDuration = regexp.MustCompile(`[\d.](h|m|[mnuµμ]s)[\d."]|\\u`)

// Decode checks that the codec reads text as protojson does, apart from the stated tolerances.
func Decode[M proto.Message](t *testing.T, text []byte) {
	t.Helper()
	var none M
	empty := func() proto.Message { return none.ProtoReflect().New().Interface() }
	for _, refuseUnknown := range []bool{true, false} {
		got, want := empty(), empty()
		lost, err := new(codec.Codec).DecodeJSON(text, got, codec.DecodeOptions{RefuseUnknownFields: refuseUnknown})
		checkDynamicJSON(t, text, refuseUnknown, got, lost, err)
		wantErr := protojson.UnmarshalOptions{DiscardUnknown: !refuseUnknown}.Unmarshal(text, want)
		strictlyValid := func() bool { return protojson.Unmarshal(text, empty()) == nil }
		var agree bool
		switch {
		case !json.Valid(text): // protojson takes 1e for a number.
			agree = err != nil
		case lost != "":
			agree = !strictlyValid() &&
				(wantErr == nil || mentions(wantErr, "unable to resolve", "invalid value for enum", "duplicate field", "required field"))
		case err == nil && wantErr == nil:
			agree = proto.Equal(got, want)
		case err == nil && mentions(wantErr, "Duration value"):
			agree = goDuration.Match(text)
		case err == nil:
			// A second spelling is fine. The same name twice, which IsValid finds, is fine only in what is skipped.
			agree = mentions(wantErr, "duplicate field") && (!refuseUnknown || jsontext.Value(text).IsValid())
		default:
			// By dropping an entry with an unknown enum name, protojson can overlook that its key comes again.
			agree = wantErr != nil || !strictlyValid() && mentions(err, "the key")
		}
		if !agree && (strictlyValid() || !hasLooseName(text, none.ProtoReflect().Descriptor())) {
			t.Fatalf("%s, refusing unknown fields %t:\nread %v (lost %q, error %v)\nprotojson read %v (%v)",
				text, refuseUnknown, got, lost, err, want, wantErr)
		}
	}
}

// hasLooseName reports whether a string in text is a key or an enum name that only the
// codec would recognize, in the root message or in any that it can contain.
func hasLooseName(text []byte, root protoreflect.MessageDescriptor) bool {
	var names []string
	tokens := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowDuplicateNames(true))
	for token, err := tokens.ReadToken(); err == nil; token, err = tokens.ReadToken() {
		if token.Kind() == '"' {
			names = append(names, token.String())
		}
	}
	messages := []protoreflect.MessageDescriptor{root}
	for next := 0; next < len(messages); next++ {
		fields, keys := messages[next].Fields(), codec.LooseFieldNames(messages[next])
		if slices.ContainsFunc(names, func(name string) bool {
			_, matches := keys.Find([]byte(name))
			return matches && fields.ByJSONName(name) == nil && fields.ByTextName(name) == nil
		}) {
			return true
		}
		for i := range fields.Len() {
			if inner := fields.Get(i).Message(); inner != nil && !slices.Contains(messages, inner) {
				messages = append(messages, inner)
			}
			if enum := fields.Get(i).Enum(); enum != nil && slices.ContainsFunc(names, func(name string) bool {
				_, matches := codec.LooseEnumNames(enum).Find([]byte(name))
				return matches && enum.Values().ByName(protoreflect.Name(name)) == nil
			}) {
				return true
			}
		}
	}
	return false
}

// checkDynamicJSON checks that a dynamic message is read as the generated one was.
func checkDynamicJSON(t *testing.T, text []byte, refuseUnknown bool, want proto.Message, wantLost string, wantErr error) {
	t.Helper()
	got := dynamicpb.NewMessage(want.ProtoReflect().Descriptor())
	lost, err := new(codec.Codec).DecodeJSON(text, got, codec.DecodeOptions{RefuseUnknownFields: refuseUnknown})
	if lost != wantLost || fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !proto.Equal(got, want) {
		t.Fatalf("%s:\nread %v (lost %q, error %v)\nbut a dynamic %v (lost %q, error %v)", text, want, wantLost, wantErr, got, lost, err)
	}
}

// isUnknownEnum is true for the one value that the codec alone refuses to write.
func isUnknownEnum(err error) bool {
	return err != nil && mentions(err, "that this program does not know")
}

func mentions(err error, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(err.Error(), phrase) {
			return true
		}
	}
	return false
}
