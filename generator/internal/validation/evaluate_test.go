package validation_test

import (
	"fmt"
	"strings"
	"testing"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/schematest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

func load(t *testing.T, syntax, text string) *model.Schema {
	t.Helper()
	const head = `; package p; import "buf/validate/validate.proto"; import "cloudevents/options.proto"; import "google/protobuf/timestamp.proto";`
	return schematest.Load(t, syntax+head+text)
}

func TestARuleCostsTheSameInALargerFile(t *testing.T) {
	const event = `message E%d {
  option (cloudevents.event).type = "e%[1]d";
  option (buf.validate.message).cel_expression = "this.kind == p.Kind.TWO";
  message Inner { repeated E%[1]d outer = 1 [(buf.validate.field).cel_expression = "size(this) < 2"]; }
  map<string, Inner> inner = 1; repeated E%[1]d own = 2; repeated google.protobuf.Timestamp times = 3; %s
}`
	for syntax, fields := range map[string]string{
		`syntax = "proto2"`: `optional Kind kind = 4 [default = ONE]; optional group Part = 5 { required bool set = 1; }`,
		`syntax = "proto3"`: `optional Kind kind = 4;`,
		`edition = "2023"`:  `Kind kind = 4; Inner part = 5 [features.message_encoding = DELIMITED];`,
	} {
		allocations := func(events int) float64 {
			var nested strings.Builder
			for i := range events {
				fmt.Fprintf(&nested, event, i, fields)
			}
			schema := load(t, syntax, "enum Kind { NONE = 0; ONE = 1; TWO = 2; } message All {"+nested.String()+"}")
			rules, next := schema.Rules, 0
			// The run that is not counted does what is done once for a schema.
			return testing.AllocsPerRun(1, func() {
				payload := schema.Events()[next].Payload
				next++
				if rules.Validate(dynamicpb.NewMessage(payload.Desc)) == nil || !rules.AlwaysHolds("size(this.own) == 0", payload, nil) {
					t.Errorf("%s: wrong verdict", syntax)
				}
			})
		}
		if few, many := allocations(2), allocations(300); many > 1.1*few {
			t.Errorf("%s: %v allocations for one of 2 messages, and %v for one of 300", syntax, few, many)
		}
	}
}

func TestARuleMayNameATypeThatNoFieldHas(t *testing.T) {
	schema := load(t, `syntax = "proto3"`, `enum Level { NONE = 0; HIGH = 1; }
message Low { option (cloudevents.event).type = "low"; option (buf.validate.message).cel_expression = "this.n < p.Level.HIGH"; int32 n = 1; }
message High { option (cloudevents.event).type = "high"; option (buf.validate.message).cel_expression = "this.n >= p.Level.HIGH"; int32 n = 1; }`)
	rules := schema.Rules
	for _, event := range schema.Events() {
		want, rule := event.Type == "low", validation.MessageCEL(event.Payload)[0].GetExpression()
		if err := rules.Validate(dynamicpb.NewMessage(event.Payload.Desc)); (err == nil) != want {
			t.Errorf("%s: %v", rule, err)
		}
		if got := rules.AlwaysHolds(rule, event.Payload, nil); got != want {
			t.Errorf("%s holds: %v", rule, got)
		}
	}
}

func TestAChainOfCELRulesTakesLinearWork(t *testing.T) {
	allocations := func(depth int) float64 {
		text := `message E { option (cloudevents.event).type = "e"; M0 first = 1; }`
		for i := range depth {
			text += fmt.Sprintf(`message M%d { option (buf.validate.message).cel_expression = "this.n == 0"; int32 n = 1; M%d next = 2; }`, i, (i+1)%depth)
		}
		schemas := []*model.Schema{load(t, `syntax = "proto3"`, text), load(t, `syntax = "proto3"`, text)}
		return testing.AllocsPerRun(1, func() { // It runs twice, and each run needs a schema whose rules are not yet compiled.
			if err := schemas[0].Rules.Validate(dynamicpb.NewMessage(schemas[0].Events()[0].Payload.Desc)); err != nil {
				t.Error(err)
			}
			schemas = schemas[1:]
		})
	}
	if short, long := allocations(30), allocations(300); long > 10*short {
		t.Errorf("%v allocations for a chain of 30 messages, and %v for one of 300", short, long)
	}
}

// The reader evaluates CEL itself, so it has to skip the same values as protovalidate.
func TestValidateAgreesWithProtovalidate(t *testing.T) {
	schema := load(t, `syntax = "proto3"`, `
message Inner { option (buf.validate.message).cel_expression = "this.n > 0"; int32 n = 1; }
message E {
  option (cloudevents.event).type = "e";
  option (buf.validate.message).oneof = {fields: ["a", "b"]};
  int32 a = 1 [(buf.validate.field).cel_expression = "this > 1"];
  optional int32 b = 2 [(buf.validate.field) = {cel_expression: "this != 0" int32: {lt: 5}}];
  repeated string list = 3 [(buf.validate.field).repeated.items = {ignore: IGNORE_IF_ZERO_VALUE cel_expression: "size(this) > 1"}];
  map<int32, Inner> map = 4 [(buf.validate.field) = {cel_expression: "!(7 in this)" map: {keys: {cel_expression: "this > 0"}}}];
  repeated Inner lax = 5 [(buf.validate.field).repeated.items.ignore = IGNORE_IF_ZERO_VALUE];
  Inner ignored = 6 [(buf.validate.field).ignore = IGNORE_ALWAYS];
  Inner inner = 7;
  google.protobuf.Timestamp at = 8 [(buf.validate.field).cel_expression = "this < now"];
}`)
	for text := range strings.SplitSeq(`|a: 1|a: 2|b: 0|b: 1|b: 5|a: 2 b: 1|list: ""|list: "a"|list: "ab"|map {key: 1 value {n: 1}}|`+
		`map {key: 0 value {n: 1}}|map {key: 7 value {n: 1}}|map {key: 1 value {}}|lax {}|lax {n: -1}|ignored {}|inner {}|inner {n: 1}|`+
		`at {seconds: 1}|at {seconds: 99999999999}`, "|") {
		message := dynamicpb.NewMessage(schema.Events()[0].Payload.Desc)
		if err := prototext.Unmarshal([]byte(text), message); err != nil {
			t.Fatal(err)
		}
		if got, want := schema.Rules.Validate(message), protovalidate.Validate(message); (got == nil) != (want == nil) {
			t.Errorf("{%s}: got %v, but protovalidate says %v", text, got, want)
		}
	}
}
