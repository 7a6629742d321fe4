package ceimpl_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/testpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl"
)

const (
	kindsJSON   = `{"aBool":true,"aInt32":7}`
	kindsBinary = "\x10\x01\x18\x07"
	// registryFrame is Schema Registry's magic byte and the schema id 42.
	registryFrame = "\x00\x00\x00\x00\x2a"
	connectSchema = `"schema":{"type":"struct","fields":[]}`
)

func received(eventType, contentType, data string) *runtime.Event {
	attributes := runtime.Attributes{SpecVersion: "1.0", ID: "1", Source: "/test", Type: eventType, DataContentType: contentType}
	return &runtime.Event{Attributes: attributes, Data: []byte(data)}
}

func receivedKinds(contentType, data string) *runtime.Event {
	return received(testpb.KindsEventType, contentType, data)
}

func TestPayloadsAsProducersSendThem(t *testing.T) {
	wrapped := `{` + connectSchema + `,"payload":` + kindsJSON + `}`
	for name, c := range map[string]struct{ contentType, data string }{
		"JSON as text":                   {"Text/Plain; charset=utf-8", kindsJSON},
		"JSON as bytes":                  {"application/octet-stream", "\uFEFF" + kindsJSON + "\r\n"},
		"JSON in a string":               {"application/json", strconv.Quote(kindsJSON) + "\n"},
		"JSON in a frame":                {"application/json", registryFrame + kindsJSON},
		"unlabelled JSON in a frame":     {"", registryFrame + kindsJSON},
		"Connect's wrapper":              {"application/json", wrapped},
		"a wrapper without a schema":     {"", ` { "payload" : ` + kindsJSON + ` , "schema" : null } `},
		"a wrapper in a string":          {"application/json", strconv.Quote(wrapped)},
		"a string in a wrapper":          {"application/json", `{"schema":{"type":"string"},"payload":` + strconv.Quote(kindsJSON) + `}`},
		"protobuf in a frame":            {"application/protobuf", registryFrame + "\x00" + kindsBinary},
		"a nested message in a frame":    {"application/x-protobuf", registryFrame + "\x04\x02\x00" + kindsBinary},
		"unlabelled protobuf":            {"", kindsBinary},
		"protobuf as bytes":              {"application/octet-stream", kindsBinary},
		"unlabelled protobuf in a frame": {"", registryFrame + "\x00" + kindsBinary},
	} {
		e, err := testpb.DecodeKindsEvent(receivedKinds(c.contentType, c.data), runtime.RefuseUnknownFields())
		if err != nil || !proto.Equal(e.Data, &testpb.Kinds{ABool: true, AInt32: 7}) {
			t.Errorf("%s: got %v, %v", name, e, err)
			continue
		}
		again, err := e.Encode()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := again.DataContentType + " " + string(again.Data); got != "application/json "+kindsJSON && got != c.contentType+" "+kindsBinary {
			t.Errorf("%s is encoded again as %q", name, got)
		}
	}
}

func TestPayloadsThatAreNotGuessedAt(t *testing.T) {
	for _, c := range []struct {
		contentType, data, want string
		unsupported             bool
	}{
		{"", kindsBinary + "\xd0\x05\x01", "neither JSON nor protobuf that has only known fields (unknown field 90)", false},
		{"", `{"aInt32":`, "aInt32: invalid JSON", false},
		{"", `{"aInt32":true}`, "true is not a valid int32", false},
		{"", "", "no payload", false},
		{"application/json", kindsBinary, "invalid JSON", false},
		{"application/json", `"hello"`, `"hello" is not an object`, false},
		{"application/json", `{` + connectSchema + `,"payload":null}`, "null is not an object", false},
		{"application/json", `{` + connectSchema + `,"payload":{}} x`, "follows the payload", false},
		{"application/protobuf", kindsJSON, "not a protobuf jsontest.Kinds", false},
		{"application/protobuf", registryFrame + "\x08\x02", "not a protobuf jsontest.Kinds", false},
		{"text/plain", `{"aInt32":`, "aInt32: invalid JSON", false},
		{"text/plain", kindsBinary, "invalid JSON", true},
		{"application/octet-stream", "hello", "neither JSON nor protobuf", true},
		{"text/xml", kindsJSON, "use application/json or application/protobuf", true},
	} {
		_, err := testpb.DecodeKindsEvent(receivedKinds(c.contentType, c.data))
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, runtime.ErrUnsupportedContentType) != c.unsupported {
			t.Errorf("%q as %q: got %v, want %s", c.data, c.contentType, err, c.want)
		}
	}
	_, err := testpb.NewKindsEvent(&testpb.Kinds{}, runtime.WithSource("/test"), runtime.WithEncoding("text/plain")).Encode()
	if !errors.Is(err, runtime.ErrUnsupportedContentType) {
		t.Errorf("sending under a vague content type gave %v", err)
	}
}

func TestAMessageKeepsWhatOnlyLooksLikeAWrapper(t *testing.T) {
	for data, want := range map[string]proto.Message{
		`{"schema":null,"payload":"{}"}`:            &testpb.Names{Payload: "{}"},
		`{"schema":null,"payload":{},"aBool":true}`: &testpb.Kinds{ABool: true},
		`{"schema":"v1","payload":{"aBool":true}}`:  &testpb.Kinds{},
		`{"payload":{"aBool":true},"payload":{}}`:   &testpb.Kinds{},
		`"{}"`:        wrapperspb.String("{}"),
		`"{\"a\":1}"`: structpb.NewStringValue(`{"a":1}`),
		`{"schema":null,"payload":null}`: &structpb.Struct{Fields: map[string]*structpb.Value{
			"schema": structpb.NewNullValue(), "payload": structpb.NewNullValue(),
		}},
	} {
		spec, got := &ceimpl.Spec{Type: "t", Rules: new(ceimpl.NoRules)}, want.ProtoReflect().New().Interface()
		if _, err := spec.Decode(received("t", "", data), got, nil); err != nil || !proto.Equal(got, want) {
			t.Errorf("%s gives %v, %v", data, got, err)
		}
	}
}

func TestIgnoredFields(t *testing.T) {
	for _, c := range []struct {
		contentType, data string
		want              []string
	}{
		{"application/json", kindsJSON, nil},
		{"application/json", `{"ABool":true,"AString":"b","aString":"a"}`, []string{"AString"}},
		{"application/json", `{"children":[{},{"a b":1},{"a b":2}],"known":{"new":{"x":1}}}`, []string{`children[1]["a b"]`, "known.new"}},
		{"application/protobuf", "\x92\x02\x00\x92\x02\x03\xd0\x05\x01\xd8\x05\x01", []string{"children[1].90", "91"}},
	} {
		got, err := new(ceimpl.Spec).IgnoredFields(receivedKinds(c.contentType, c.data), new(testpb.Kinds))
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, %v, want %q", c.data, got, err, c.want)
		}
	}
}

func TestAnUnknownEnumValueIsNeverSentOn(t *testing.T) {
	in, err := testpb.DecodeKindsEvent(receivedKinds("", `{"aColor":"BLUE","known":{"any":{"@type":"x/jsontest.Kinds","colors":["BLUE"]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	unknown := in.Data.AColor
	for path, copied := range map[string]*testpb.Kinds{
		"color":    {AColor: unknown},
		"children": {Children: []*testpb.Kinds{{}, {MaybeColor: &unknown}}},
		"colors":   {Colors: []testpb.Color{testpb.Color_COLOR_RED, unknown}},
		"int32":    {ByInt32: map[int32]testpb.Color{1: unknown}},
		"any":      {Known: in.Data.Known},
	} {
		for _, encoding := range []runtime.Encoding{runtime.EncodingJSON, runtime.EncodingProtobuf} {
			_, err := testpb.NewKindsEvent(copied, runtime.WithSource("/test"), runtime.WithEncoding(encoding)).Encode()
			where, _, found := strings.Cut(strings.ToLower(fmt.Sprint(err)), "-1 stands for a value of jsontest.color")
			if !found || !strings.Contains(where, path) {
				t.Errorf("%v as %s: %v", copied, encoding, err)
			}
		}
	}

	// The next lower number stands in where the enum defines -1, and a real number from a newer sender is kept.
	for level, refused := range map[testpb.Legacy_Level]bool{-2: true, testpb.Legacy_LEVEL_BELOW: false, 77: false} {
		extended := &testpb.Legacy{}
		proto.SetExtension(extended, testpb.E_OtherLevel, level)
		for _, payload := range []*testpb.Legacy{{Level: &level}, extended} {
			for _, encoding := range []runtime.Encoding{runtime.EncodingJSON, runtime.EncodingProtobuf} {
				_, err := testpb.NewLegacyEvent(payload, runtime.WithSource("/test"), runtime.WithEncoding(encoding)).Encode()
				if (err != nil) != refused {
					t.Errorf("%v as %s: %v", payload, encoding, err)
				}
			}
		}
	}
}
