package generator_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

const preamble = `syntax = "proto3"; package p; import "cloudevents/options.proto"; import "buf/validate/validate.proto";` + "\n"

// event is a schema whose line 2 declares an event with the given options.
func event(options string) string {
	return preamble + `message E { option (cloudevents.event) = {` + options + `};
  string order_id = 1; repeated string tags = 2; map<string, string> labels = 3; Inner inner = 4; bool flag = 5;
  message Inner { double ratio = 1; }
}
`
}

func TestMistakesGiveTheirPositionAndFix(t *testing.T) {
	second := func(options string) string {
		return `message F { option (cloudevents.event) = {` + options + `}; string order_id = 1; }`
	}
	const topicA = ` selector: {attribute: "topic" equals: "a"}`
	foreignOption := func(field, value string) string {
		return `syntax = "proto3"; import "google/protobuf/descriptor.proto";
extend google.protobuf.MessageOptions { ` + field + ` = 74391; } message M { option (note) = ` + value + `; string text = 1; }`
	}
	m := scratch.New(t)
	m.Write("a_cloudevents.proto", `syntax = "proto3";`)
	m.Write("other/b.proto", `syntax = "proto3"; import public "other/c.proto"; option go_package = "example.com/b";`)
	m.Write("other/c.proto", `syntax = "proto3"; package q; message EEvent {}`)
	for _, test := range []struct{ schema, want string }{
		{event(``), `2:\d+: event E has no type; add one`},
		{event(`type: " t"`), `2:\d+: type: .* space`},
		{event(`type: "a\nb"`), `2:\d+: type: .* control character`},
		{event(`type: "t" aliases: "t"`), `2:\d+: "t" is listed twice`},
		{event(`type: "t"`) + second(`type: "t"`), `6:\d+: duplicate type "t": p.E \(a.proto:2:\d+\)`},
		{event(`type: "t"`) + second(`type: "u" aliases: "t"`), `6:\d+: duplicate type "t"`},
		{event(`type: "t"`+topicA) + second(`type: "t"`+topicA), `6:\d+: duplicate type "t": .* both select topic "a"`},
		{event(`type: "t"`+topicA) + second(`type: "t"`), `6:\d+: duplicate type "t": .* give both a selector on topic`},
		{event(`type: "t"`+topicA) + second(`type: "t" selector: {attribute: "table" equals: "b"}`), `6:\d+: .* could match both`},
		{event(`type: "t" selector: {attribute: "topic"}`), `2:\d+: selector: it needs an attribute and a value`},
		{event(`type: "t" selector: {attribute: "id" equals: "a"}`), `2:\d+: selector: cannot select on "id"`},
		{event(`type: "t" extensions: {name: "topic" value: "{order_id}"}` + topicA), `2:\d+: selector: it sets topic .* remove one`},
		{event(`type: "t" extensions: {name: "topic" type: ATTRIBUTE_TYPE_INTEGER}` + topicA),
			`2:\d+: selector: "a" is not a valid Integer`},
		{event(`type: "t" subject: "{nope}"`), `2:\d+: subject: .* no field "nope"; use one of order_id, tags`},
		{event(`type: "t" subject: "{orderId}"`), `2:\d+: .* write order_id`},
		{event(`type: "t" id: "{tags}"`), `2:\d+: id: .* is repeated`},
		{event(`type: "t" partition_key: "{labels}"`), `2:\d+: partition_key: .* is a map`},
		{event(`type: "t" subject: "{inner}"`), `2:\d+: .* name a scalar or enum field`},
		{event(`type: "t" subject: "{order_id.x}"`), `2:\d+: .* has no field "x"`},
		{event(`type: "t" subject: "{order_id"`), `2:\d+: .* unmatched \{`},
		{event(`type: "t" subject: "{}"`), `2:\d+: .* is empty`},
		{event(`type: "t" source: "my shop"`), `2:\d+: source: .* not a valid URI-reference`},
		{event(`type: "t" source: "/é/{order_id}"`), `2:\d+: source: .* not a valid URI-reference`},
		{event(`type: "t" dataschema: "/schemas/1"`), `2:\d+: dataschema: .* needs a scheme`},
		{event(`type: "t" time_field: "order_id"`), `2:\d+: time_field: .* name a google.protobuf.Timestamp`},
		{event(`type: "t" data_field: "order_id"`), `2:\d+: data_field: .* name a singular message field`},
		{event(`type: "t" data_field: "inner" subject: "{order_id}"`), `2:\d+: .* Inner has no field "order_id"`},
		{event(`type: "t" source: "/s" id: "same"`), `2:\d+: id: .* duplicate of the first`},
		{event(`type: "t" source: "/s/{flag}" id: "order_id"`), `2:\d+: id: .* write "\{order_id\}"`},
		{event(`type: "t" partition_key: "inner.ratio"`), `2:\d+: partition_key: .* write "\{inner.ratio\}"`},
		{event(`type: "t" source: "/s" id: "{order_id}"`) + second(`type: "u" source: "/s" id: "{order_id}"`), `6:\d+: id .* duplicates`},
		{event(`type: "t" extensions: {name: "tenant_id"}`), `2:\d+: .* a-z .* call it "tenantid"`},
		{event(`type: "t" extensions: {name: "source"}`), `2:\d+: .* reserved`},
		{event(`type: "t" extensions: {name: "data"}`), `2:\d+: .* reserved`},
		{event(`type: "t" extensions: [{name: "a"}, {name: "a"}]`), `2:\d+: .* declared twice`},
		{event(`type: "t" extensions: {name: "n" type: ATTRIBUTE_TYPE_INTEGER value: "ten"}`), `2:\d+: .* not a valid Integer`},
		{event(`type: "t" extensions: {name: "n" type: ATTRIBUTE_TYPE_INTEGER value: "{inner.ratio}"}`), `2:\d+: .* not a valid Integer`},
		{event(`type: "t" extensions: {name: "encode"}`), `2:\d+: the accessor Encode .* go_name`},
		{event(`type: "t" extensions: [{name: "a"}, {name: "b" go_name: "SetA"}]`), `2:\d+: the accessor SetA .* extension "a"`},
		{event(`type: "t" go_name: "lower"`), `2:\d+: go_name "lower" is not an exported`},
		{event(`type: "t"`) + `enum EEventType { X = 0; }`,
			`2:\d+: the Go name EEventType of event p.E clashes with that of p.EEventType \(a.proto:6:1\); set go_name`},
		{event(`type: "t"`) + second(`type: "u" go_name: "E"`), `6:\d+: the Go name EEvent of event p.F clashes with that of event p.E`},
		{event(`type: "t"`) + `option (cloudevents.defaults).source = "/{nope}";`, `6:\d+: source: .* E has no field "nope"`},
		{preamble + `message E { option (cloudevents.event).type = "t";` + "\n" + `string a = 1 [(buf.validate.field).string.pattern = "("]; }`, `3:\d+: .* field a`},
		{preamble + `message E { option (cloudevents.event).type = "t";` + "\n" + `strin a = 1; }`, `3:1: .* unknown type strin`},
		{event(`type: "t" encoding: 7`), `2:\d+: encoding 7 is unknown`},
		{event(`type: "t" extensions: {name: "b" type: ATTRIBUTE_TYPE_BOOLEAN value: "is-{order_id}"}`), `2:\d+: .* not a valid Boolean`},
		{event(`type: "t" extensions: {name: "j" go_name: "MarshalJSON"}`), `2:\d+: the accessor MarshalJSON .* go_name`},
		{event(`type: "t" extensions: [{name: "error" required: true}, {name: "as"}]`), `2:\d+: the accessor As .* go_name`},
		{event(`type: "t" partition_key: "{order_id}" extensions: {name: "partitionkey" type: ATTRIBUTE_TYPE_BOOLEAN}`),
			`2:\d+: .* remove its type`},
		{event(`type: "t" source: "/s" id: "{order_id}"`) + second(`type: "u" source: "/s" id: "{ order_id }"`), `6:\d+: id .* duplicates`},
		{preamble + `option (cloudevents.defaults).extensions = {name: "A"};`, `2:\d+: .* call it "a"`},
		{event(`type: "t"`) + `option (cloudevents.defaults).source = "a b";`, `6:\d+: source: .* not a valid URI-reference`},
		{event(`type: "t" source: "/s"`) + `option (cloudevents.defaults).source = "/{x";`, `6:\d+: source: .* unmatched`},
		{event(`type: "t"`) + `import public "other/b.proto";`, `2:\d+: the Go name EEvent .* q.EEvent \(other/c.proto:1:\d+\)`},
		{event(`type: "t"`) + `import "a_cloudevents.proto";`,
			`2:\d+: .* a_cloudevents.pb.go, which a_cloudevents.proto also writes; rename`},
		{foreignOption(`string note`, `"not a message"`), `2:\d+: option note has the number 74391, as cloudevents.event does`},
		{foreignOption(`M note`, `{text: "t"}`), `2:\d+: option note has the number 74391`},
		{strings.Replace(preamble, "proto3", "proto2", 1) + `message E { option (cloudevents.event).type = "t"; map<int32, F> f = 1; }
message F { optional string a_b = 1; optional int32 aB = 2; }`, `3:38: field aB has the JSON name "aB", as a_b does; .* json_name`},
		{`syntax = "proto3"; message E { option (cloudevents.event).type = "t"; }`, `1:\d+: .* add import "cloudevents/options.proto";`},
		{`syntax = "proto3"; message E { bool a = 1 [(buf.validate.field).required = true]; }`,
			`1:\d+: .* add import "buf/validate/validate.proto";`},
		{preamble + `import "gone.proto";`, `2:\d+: cannot find "gone.proto"`},
	} {
		m.Write("a.proto", test.schema)
		if err := m.Generate("", "a.proto"); err == nil || !regexp.MustCompile(`^a\.proto:`+test.want+`[^\n]*$`).MatchString(err.Error()) {
			t.Errorf("%s\ngot  %v\nwant %s", test.schema, err, test.want)
		}
	}
}

func TestLookAlikesOfMistakesGenerate(t *testing.T) {
	m := scratch.New(t)
	for _, schema := range []string{
		event(`type: "t" source: "/s/{order_id}" id: "created" partition_key: "all"`),
		strings.Replace(preamble, "proto3", "proto2", 1) +
			`message E { option (cloudevents.event) = {type: "t" encoding: ENCODING_PROTOBUF};
  optional string a_b = 1; optional int32 aB = 2; }`,
	} {
		m.Write("a.proto", schema)
		if err := m.Generate("", "a.proto"); err != nil {
			t.Errorf("%s\ngot %v", schema, err)
		}
	}
}

func TestAllMistakesComeInOneRun(t *testing.T) {
	m := scratch.New(t)
	m.Write("a.proto", event(`source: "a b" subject: "{x}{y}" extensions: {name: "A"}`))
	m.Write("b.proto", preamble+`message G { option (cloudevents.event) = {}; int32 n = 1 [(buf.validate.field).string.min_len = 1]; }`)
	err := m.Generate("", ".")
	if err == nil || strings.Count(err.Error(), "a.proto:") != 5 || strings.Count(err.Error(), "b.proto:") != 2 {
		t.Errorf("got %v", err)
	}
}

func TestOneMistakeDoesNotHideAnother(t *testing.T) {
	m := scratch.New(t)
	m.Write("a.proto", event(`type: "t" data_field: "nope" source: "a b" subject: "{x}" extensions: {name: "A" value: "{"}`))
	if err := m.Generate("", "."); err == nil || strings.Count(err.Error(), "a.proto:") != 4 {
		t.Errorf("got %v", err)
	}
}

func TestAMistakeInTheDefaultsIsReportedOnce(t *testing.T) {
	m := scratch.New(t)
	m.Write("a.proto", event(`type: "t"`)+`option (cloudevents.defaults).source = "}/{";`)
	if err := m.Generate("", "."); err == nil || strings.Count(err.Error(), "a.proto:") != 2 {
		t.Errorf("got %v", err)
	}
}

func TestAnotherEncodingIsAMistakeOnlyInStrings(t *testing.T) {
	m := scratch.New(t)
	m.Write("a.proto", strings.Replace(event(`type: "t"`), "message E", "// caf\xe9\nmessage E", 1))
	if err := m.Generate("", "."); err != nil {
		t.Error(err)
	}
	m.Write("a.proto", event("type: \"caf\xe9\""))
	wantError(t, m.Generate("", "."), "a.proto:2:49: the string is not UTF-8")
}

// protoc passes such a string on, and Go refuses the whole request for it.
func TestPluginPlacesAnOptionThatIsNotUTF8(t *testing.T) {
	m := scratch.New(t)
	m.Write("a.proto", event(`type: "caf?"`))
	request, err := compile.Request(t.Context(), []string{m.Dir}, []string{m.Dir})
	if err != nil {
		t.Fatal(err)
	}
	wire, err := proto.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	response, err := generator.Serve(bytes.Replace(wire, []byte("caf?"), []byte("caf\xe9"), 1))
	if err != nil || !strings.HasPrefix(response.GetError(), "a.proto:2:1: an option of p.E cannot be read") {
		t.Errorf("got %v, %v", response, err)
	}
}

func TestUnknownParameterIsRefused(t *testing.T) {
	m := scratch.New(t)
	m.Write("a.proto", event(`type: "t"`))
	wantError(t, m.Generate("path=source_relative", "a.proto"), `unknown parameter "path"`)
}
