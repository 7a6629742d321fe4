package codec_test

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/testpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

type outcome struct {
	message proto.Message
	lost    string
	err     error
}

func read[T any, M codec.Pointer[T]](text string, refuseUnknownFields bool) outcome {
	m := M(new(T))
	lost, err := new(codec.Codec).DecodeJSON([]byte(text), m, codec.DecodeOptions{RefuseUnknownFields: refuseUnknownFields})
	return outcome{m, lost, err}
}

var (
	readKinds  = read[testpb.Kinds]
	readLegacy = read[testpb.Legacy]
	readType   = read[typepb.Type] // It has no generated code.
)

func inAny(members string) string {
	return `{"known":{"any":{` + members + `,"@type":"x/jsontest.Kinds"}}}`
}

func TestTolerances(t *testing.T) {
	for _, c := range []struct {
		read              func(string, bool) outcome
		text, means, lost string
	}{
		{readKinds, `{"new":{"a":1,"a":[2]},"new":3,"[not.linked]":1,"aInt32":1}`, `{"aInt32":1}`, ""},
		{readKinds, inAny(`"new":1,"aBool":true`), inAny(`"aBool":true`), ""},
		{readKinds, `{"known":{"any":{"new":1},"empty":{"new":1}}}`, `{"known":{"any":{},"empty":{}}}`, ""},

		{readKinds, `{"aInt64":"7","a_int64":7.0,"a_double":"NaN","aDouble":"NaN"}`, `{"aInt64":7,"aDouble":"NaN"}`, ""},
		{readKinds, `{"chosenChild":{"aBool":true},"chosen_child":{"a_bool":true}}`, `{"chosenChild":{"aBool":true}}`, ""},
		{readKinds, `{"byBool":{"true":1,"false":2},"by_bool":{"false":2,"true":1}}`, `{"byBool":{"true":1,"false":2}}`, ""},
		{readKinds, `{"aChild":null,"a_child":null,"aString":"","a_string":null}`, `{}`, ""},
		{readKinds, inAny(`"aBool":true,"a_bool":true`), inAny(`"aBool":true`), ""},
		{readLegacy, `{"[jsontest.inner]":{"MainPart":{"partId":1,"part_id":1},"mainpart":{"partId":1}}}`, `{"[jsontest.inner]":{"mainpart":{"partId":1}}}`, ""},
		{readType, `{"sourceContext":{"fileName":"a"},"source_context":{"file_name":"a"},"new":1}`, `{"sourceContext":{"fileName":"a"}}`, ""},

		{readKinds, `{"known":{"duration":"1h0m0s"}}`, `{"known":{"duration":"3600s"}}`, ""},
		{readKinds, `{"known":{"duration":"-1m0.5s"}}`, `{"known":{"duration":"-60.5s"}}`, ""},
		{readKinds, `{"known":{"duration":"250µs"}}`, `{"known":{"duration":"0.000250s"}}`, ""},

		{readKinds, `{"AString":"a","A-INT32":1,"achild":{"A_BOOL":true},"Known":null}`, `{"aString":"a","aInt32":1,"aChild":{"aBool":true}}`, ""},
		{readKinds, `{"AString":"a","a-string":"a"}`, `{"aString":"a"}`, ""},
		{readKinds, inAny(`"ABool":true`), inAny(`"aBool":true`), ""},
		{readType, `{"SourceContext":{"FileName":"a"}}`, `{"sourceContext":{"fileName":"a"}}`, ""},
		{readKinds, `{"colors":["red","Green","color-red","ColorCrimson","unspecified"]}`, `{"colors":[1,70000,1,1,0]}`, ""},
		{readKinds, `{"AColor":"BLUE"}`, `{"aColor":-1}`, `AColor: the enum has no value named "BLUE"`},

		{readKinds, `{"aColor":"COLOR_BLUE"}`, `{"aColor":-1}`, `aColor: the enum has no value named "COLOR_BLUE"`},
		{readKinds, `{"colors":["COLOR_RED","BLUE","PINK"]}`, `{"colors":[1,-1,-1]}`, `colors[1]: the enum has no value named "BLUE"`},
		{readKinds, `{"byInt32":{"4":"BLUE"}}`, `{"byInt32":{"4":-1}}`, `byInt32["4"]: the enum`},
		{readKinds, inAny(`"maybeColor":"BLUE"`), inAny(`"maybeColor":-1`), `known.any.maybeColor: the enum`},
		{readLegacy, `{"level":"LOW"}`, `{"level":-2}`, `level: the enum`},
		{readLegacy, `{"[jsontest.other_level]":"LOW"}`, `{"[jsontest.other_level]":-2}`, `["[jsontest.other_level]"]: the enum`},
		{readType, `{"fields":[{"kind":"TYPE_NEW"}]}`, `{"fields":[{"kind":-1}]}`, `fields[0].kind: the enum`},
	} {
		got := c.read(c.text, false)
		want := got.message.ProtoReflect().New().Interface()
		if err := protojson.Unmarshal([]byte(c.means), want); err != nil {
			t.Fatal(err)
		}
		if got.err != nil || !proto.Equal(got.message, want) || !strings.HasPrefix(got.lost, c.lost) || (got.lost == "") != (c.lost == "") {
			t.Errorf("%s gives %+v, want %v and lost %q", c.text, got, want, c.lost)
		}
		if strict := c.read(c.text, true); (strict.err != nil) != strings.Contains(c.text, `"new"`) {
			t.Errorf("%s, refusing unknown fields: %v", c.text, strict.err)
		}
	}
}

func TestAnExactKeyOutranksALooseOne(t *testing.T) {
	for _, text := range []string{
		`{"aString":"a","AString":"b"}`,
		`{"AString":"b","aString":"a"}`,
		`{"AString":"b","ASTRING":"c","a_string":"a"}`,
		`{"AString":{"b":[1]},"aString":"a"}`,
		`{"AChild":{"children":[{"aBool":7,"aInt32":1},{}],"aInt64":1},"aString":"a","aChild":null}`,
		`{"AColor":"BLUE","aColor":0,"aString":"a"}`,
		`{"Labels":{"a":"b"},"labels":{},"aString":"a"}`,
		`{"chosenString":null,"ChosenString":"b","ChosenBytes":"QQ==","chosenBytes":null,"aString":"a"}`,
	} {
		if got := readKinds(text, false); got.err != nil || got.lost != "" || !proto.Equal(got.message, &testpb.Kinds{AString: "a"}) {
			t.Errorf("%s gives %+v", text, got)
		}
		if err := readKinds(text, true).err; err == nil || !strings.HasSuffix(err.Error(), ": unknown field") {
			t.Errorf("%s, refusing unknown fields: %v", text, err)
		}
	}
}

func TestAmbiguousNamesMatchNothing(t *testing.T) {
	got := read[testpb.Names](`{"USERID":"a","Nickname":"b","Payload":"c"}`, false)
	if got.err != nil || !proto.Equal(got.message, &testpb.Names{Payload: "c"}) {
		t.Errorf("got %+v", got)
	}
	got = read[testpb.Names](`{"states":["done","JOB_DONE","backup","BACK_UP","JOB_BACK_UP","JOB_SETUP","unspecified"]}`, false)
	if want := []testpb.Names_State{1, 1, -1, -1, 2, -1, 0}; !slices.Equal(got.message.(*testpb.Names).States, want) {
		t.Errorf("got %+v, want %d", got, want)
	}
}

func TestAnyOfUnlinkedTypeKeepsItsURL(t *testing.T) {
	got := readKinds(`{"known":{"any":{"a":[1],"@type":"example.com/not.Linked"}},"aBool":true}`, true)
	want := &testpb.Kinds{ABool: true, Known: &testpb.Known{Any: &anypb.Any{TypeUrl: "example.com/not.Linked"}}}
	if got.err != nil || !proto.Equal(got.message, want) || !strings.HasPrefix(got.lost, `known.any: the Any has type "example.com/not.Linked"`) {
		t.Errorf("got %+v", got)
	}
}

func TestReadingErrorsGiveThePath(t *testing.T) {
	for _, c := range []struct {
		read       func(string, bool) outcome
		text, want string
	}{
		{readKinds, `[1]`, `[1] is not an object`},
		{readKinds, `{} x`, `invalid JSON: x follows the payload`},
		{readKinds, `{"aChild":{"strings":["a",`, `aChild.strings[0]: invalid JSON at byte 26: unexpected EOF`},
		{readKinds, `{"children":[{},{"a_int32":1.5}]}`, `children[1].a_int32: 1.5 is not a valid int32`},
		{readKinds, `{"labels":{"gift wrap":{"a":"b"}}}`, `labels["gift wrap"]: {"a":"b"} is not a valid string`},
		{readKinds, `{"strings":["a",null]}`, `strings[1]: null is not a valid string`},
		{readKinds, `{"strings":"a"}`, `strings: "a" is not an array`},
		{readKinds, `{"byBool":{"yes":1}}`, `byBool.yes: "yes" is not a valid bool key`},
		{readKinds, `{"byInt32":{"1":1,"01":1}}`, `byInt32: the key "1" is given twice`},
		{readKinds, `{"aChild":{"new":1}}`, `aChild.new: unknown field`},
		{readKinds, `{"aInt32":1,"aInt32":1}`, `aInt32: the field is given twice`},
		{readKinds, `{"aInt32":1,"a_int32":1,"aInt32":1}`, `aInt32: the field is given twice`},
		{readKinds, `{"aInt32":1,"a_int32":2}`, `a_int32: the field is given as aInt32 and as a_int32, with different values`},
		{readKinds, `{"maybe_int32":null,"maybeInt32":0}`, `maybeInt32: the field is given as maybeInt32 and as maybe_int32, with different values`},
		{readKinds, `{"chosenString":"","chosenNull":null}`, `chosenNull: another field of oneof choice is already set`},
		{readKinds, inAny(`"known":{"timestamp":"noon"}`), `known.any.known.timestamp: "noon" is not a valid timestamp (RFC 3339)`},
		{readLegacy, `{"parts":[{"partId":1},{}]}`, `parts[1]: required field jsontest.Legacy.MainPart.part_id is not set`},
		{readLegacy, `{"[jsontest.counts]":[1,true]}`, `["[jsontest.counts]"][1]: true is not a valid int64`},
		{readKinds, `{"[jsontest.counts]":[]}`, `["[jsontest.counts]"]: the field does not extend jsontest.Kinds`},
		{readKinds, `{"AChild":{"AInt32":"x"},"aBool":7}`, `AChild.AInt32: "x" is not a valid int32`},
		{readKinds, `{"AChild":{"AInt32":[1}}`, `AChild.AInt32[0]: invalid JSON at byte 22: invalid character '}' after array element (expecting ',' or ']')`},
		{readKinds, `{"AInt32":1,"a-int32":2}`, `["a-int32"]: the field aInt32 is given in two spellings, with different values`},
		{readKinds, `{"chosenString":"","ChosenBytes":""}`, `ChosenBytes: another field of oneof choice is already set`},
		{readKinds, `{"known":{"duration":"1d"}}`, `known.duration: "1d" is not a valid duration (such as "1.5s" or "1h30m")`},
		{readKinds, `{"known":{"timestamp":"2026-03-01T09:30:00.161"}}`,
			`known.timestamp: "2026-03-01T09:30:00.161" has no time zone, so it could mean several instants; it needs Z or an offset such as +01:00`},
		{readType, `{"fields":[{"packed":1}]}`, `fields[0].packed: 1 is not a valid bool`},
	} {
		if err := c.read(c.text, true).err; err == nil || err.Error() != c.want {
			t.Errorf("%s: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestWritingErrorsGiveThePath(t *testing.T) {
	for want, m := range map[string]*testpb.Kinds{
		`children[1].strings[0]: "a\xff" is not valid UTF-8`: {ABool: true, Children: []*testpb.Kinds{{}, {Strings: []string{"a\xff"}}, {}}},
		`known.times.due: `:                 {Known: &testpb.Known{Times: map[string]*timestamppb.Timestamp{"due": {Nanos: -1}}}},
		`known.any: cannot unpack the Any `: {Known: &testpb.Known{Any: &anypb.Any{TypeUrl: "x/not.Linked"}}},
	} {
		if _, err := new(codec.Codec).EncodeJSON(m); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
