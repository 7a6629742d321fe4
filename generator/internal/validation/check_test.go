package validation_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/schematest"
)

// ruleHeader takes one line, so that case i stands on line i+2.
const ruleHeader = `edition = "2023"; import "buf/validate/validate.proto"; import "cloudevents/options.proto"; ` +
	`import "google/protobuf/duration.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; ` +
	`message Plain { int32 n = 1; } enum Colour { RED = 0; } ` +
	`extend buf.validate.StringRules { ` +
	`  int32 good = 1001 [(buf.validate.predefined).cel = {expression: "size(this) < rule && rules.min_len < 9u"}]; ` +
	`  bool bad = 1002 [(buf.validate.predefined).cel = {expression: "this > 1"}]; }` + "\n"

func onField(declared, rules string) string {
	return fmt.Sprintf("%s f = 1 [(buf.validate.field) = {%s}];", declared, rules)
}

func onMessage(rules string) string {
	return "option (buf.validate.message) = {" + rules + "}; int32 a = 1; int32 b = 2;"
}

// Each case is the body of an event, with a pattern for the whole of what is reported, or none if it compiles.
var ruleCases = []struct{ body, want string }{
	{onField("int32", `string: {min_len: 1}`), `field f does not compile: string rules do not fit its type; write int32 instead`},
	{onField("sint32", `int32: {}`), `write sint32 instead`},
	{onField("Colour", `int32: {gt: 0}`), `write enum instead`},
	{onField("Plain", `timestamp: {}`), `put rules on the fields of Plain instead`},
	{onField("repeated string", `string: {uuid: true}`), `write repeated instead, or repeated.items.string for each item`},
	{onField("repeated string", `repeated: {items: {repeated: {}}}`), `write repeated.items.string instead`},
	{onField("map<string, int32>", `map: {keys: {int32: {}} values: {string: {}}}`),
		`write map.keys.string instead\n.*write map.values.int32 instead`},
	{onField("map<string, int32>", `repeated: {}`), `write map instead`},
	{onField("google.protobuf.Int32Value", `int64: {}`), `write int32 instead`},
	{onField("google.protobuf.Timestamp", `duration: {}`), `write timestamp instead`},
	{onField("repeated google.protobuf.StringValue", `repeated: {unique: true items: {string: {[good]: 1}}}`), ``},
	{onField("repeated Plain", `repeated: {unique: true}`), `repeated.unique cannot compare a Plain; write a rule such as`},
	{onField("repeated google.protobuf.Timestamp", `repeated: {unique: true}`), `cannot compare a google.protobuf.Timestamp`},
	{onField("repeated Plain", `repeated: {unique: false} cel_expression: "this.map(item, item.n).unique()"`), ``},
	{onField("int32", `ignore: IGNORE_ALWAYS string: {}`), ``},

	{onField("string", `string: {pattern: "(?=a)"}`), `string.pattern: .*unsupported Perl syntax.*; write it in RE2 syntax`},
	{onField("repeated bytes", `repeated: {items: {bytes: {pattern: "["}}}`), `repeated.items.bytes.pattern: .*missing closing`},
	{onField("google.protobuf.StringValue", `string: {pattern: "a\n("}`), `string.pattern: .*missing closing`},
	{onField("google.protobuf.Timestamp", `timestamp: {lt: {seconds: 300000000000}}`), `timestamp.lt: .*years 1 to 9999`},
	{onField("google.protobuf.Timestamp", `timestamp: {gt: {seconds: -62135596801}}`), `timestamp.gt: .*years 1 to 9999`},
	{onField("google.protobuf.Timestamp", `timestamp: {gte: {seconds: -62135596800} lte: {seconds: 253402300799 nanos: 999999999}}`), ``},
	{onField("google.protobuf.Timestamp", `timestamp: {within: {seconds: 10000000000}}`), ``},
	{onField("google.protobuf.Duration", `duration: {lte: {seconds: 315576000000}}`), `duration.lte: .*292 years`},
	{onField("google.protobuf.Duration", `duration: {not_in: [{}, {seconds: -10000000000}]}`), `duration.not_in: .*292 years`},
	{onField("google.protobuf.Duration", `duration: {lt: {seconds: 9000000000 nanos: -1} example: {seconds: 10000000000}}`), ``},
	{onField("double", `double: {gt: nan lt: inf in: [nan]}`), ``},

	{onField("string", `cel_expression: "this >"`), `Syntax error.*; correct the expression "this >"`},
	{onField("string", `cel: {id: "no expression"}`), `Syntax error`},
	{onField("string", `cel_expression: "this > 1"`), `no matching overload`},
	{onField("int32", `cel_expression: "this > 1"`), ``},
	{onField("int32", `cel_expression: ["this + 1", "that"]`), `of type int, not bool or string.*\n.*undeclared reference to 'that'`},
	{onField("string", `cel_expression: "this.matches('(')"`), `missing closing`},
	{onField("string", `cel_expression: "rule == this"`), `undeclared reference to 'rule'`},
	{onField("google.protobuf.Duration", `cel_expression: "this < duration('1 day')"`), `conversion`},
	{onField("google.protobuf.Timestamp", `cel_expression: "this < now"`), ``},
	{onField("google.protobuf.StringValue", `cel_expression: "this.isEmail()"`), ``},
	{onField("Plain", `cel_expression: "this.n == Colour.RED"`), ``},
	{onField("Colour", `cel_expression: "this == Colour.RED"`), `undeclared reference to 'Colour'`},
	{onField("repeated Plain", `cel_expression: "this.all(p, p.n > 0)" repeated: {items: {cel_expression: "this.m > 0"}}`),
		`undefined field 'm'`},
	{onField("map<string, Plain>", `cel_expression: "this.all(k, this[k].n > size(k))" map: {keys: {cel_expression: "this != ''"}}`), ``},
	{onField("string", `string: {[good]: 1}`), ``},
	{onField("string", `string: {[bad]: true}`), `no matching overload.* in bad`},

	{onMessage(`cel_expression: "this.a < this.b"`), ``},
	{onMessage(`cel_expression: "this.c"`), `message E\d+ does not compile: undefined field 'c'`},
	{onMessage(`oneof: {}`), `has no fields; name some`},
	{onMessage(`oneof: {fields: ["a", "a", "B"]}`), `has "a" twice; remove one\n.*no field "B"; write b`},
	// A rule that fails at run time on an empty message hides nothing.
	{onMessage(`cel_expression: "1 / this.a > 0"`) + ` string s = 3 [(buf.validate.field).int32.gt = 0];`, `write string instead`},
}

func TestRulesThatDoNotCompileAreReported(t *testing.T) {
	schema := ruleHeader
	for i, c := range ruleCases {
		schema += fmt.Sprintf("message E%d { option (cloudevents.event) = {type: \"e%[1]d\"}; %s }\n", i, c.body)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "rules.proto"), []byte(schema), 0o666); err != nil {
		t.Fatal(err)
	}
	request, err := compile.Request(t.Context(), []string{dir}, []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	_, err = model.Load(request)
	problems, _ := errors.AsType[model.Problems](err)
	reported := map[int][]string{}
	for _, problem := range problems {
		reported[problem.Position.Line-2] = append(reported[problem.Position.Line-2], problem.Message)
	}

	files, err := protodesc.NewFiles(&descriptorpb.FileDescriptorSet{File: request.GetProtoFile()})
	if err != nil {
		t.Fatal(err)
	}
	validator, err := protovalidate.New(protovalidate.WithExtensionTypeResolver(dynamicpb.NewTypes(files)))
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range ruleCases {
		got := strings.Join(reported[i], "\n")
		if (got == "") != (c.want == "") || !regexp.MustCompile(c.want).MatchString(got) ||
			strings.Count(got, "\n") != strings.Count(c.want, `\n`) {
			t.Errorf("%s\n got: %s\nwant: %s", c.body, got, c.want)
		}
		descriptor, _ := files.FindDescriptorByName(protoreflect.FullName(fmt.Sprint("E", i)))
		message := dynamicpb.NewMessage(descriptor.(protoreflect.MessageDescriptor))
		if divisor := message.Descriptor().Fields().ByName("a"); divisor != nil {
			message.Set(divisor, protoreflect.ValueOfInt32(1))
		}
		if list := message.Descriptor().Fields().ByName("f"); list != nil && list.IsList() {
			message.Mutable(list).List().Append(message.NewField(list).List().NewElement())
		}
		verdict := validator.Validate(message)
		_, refused := errors.AsType[*protovalidate.CompilationError](verdict)
		if _, failed := errors.AsType[*protovalidate.RuntimeError](verdict); (refused || failed) != (c.want != "") {
			t.Errorf("%s\nprotovalidate disagrees: %v", c.body, verdict)
		}
	}
}

func TestPGVRulesGiveOneWarningWithTheirPosition(t *testing.T) {
	schema := schematest.Load(t,
		`syntax = "proto2"; package validate; import "cloudevents/options.proto"; import "google/protobuf/descriptor.proto";
extend google.protobuf.FieldOptions { optional FieldRules rules = 1071; } message FieldRules { optional string any_rule = 100; }
message E { option (cloudevents.event).type = "e"; optional Inner inner = 1; }
message Inner {
  optional string a = 1 [(rules).any_rule = "x"];
  optional string b = 2 [(rules).any_rule = "x"];
}`)
	const want = "a.proto:5:3: warning: validate.Inner.a has protoc-gen-validate rules."
	if len(schema.PGVWarnings) != 1 || !strings.HasPrefix(schema.PGVWarnings.Error(), want) {
		t.Errorf("got %q, want one warning that begins with %q", schema.PGVWarnings, want)
	}
}
