package validators_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

const (
	importRules = `import "buf/validate/validate.proto";`
	nonEmpty    = `[(buf.validate.field).string.min_len = 1]`
)

func proto3(name, body string) string {
	return fmt.Sprintf("syntax = \"proto3\";\npackage %s;\n%s\n", name, body)
}

// writePayload writes a package whose event carries the message Data, declared by body in a file of its own.
func writePayload(m *scratch.Module, name, body string) {
	m.Write(name+"/data.proto", proto3(name, body))
	m.Write(name+"/event.proto", eventOn(name, name+"/data.proto", "Data"))
}

func TestProtovalidateIsLinkedOnlyWhereRulesAreOrMayCome(t *testing.T) {
	m := scratch.New(t)
	m.Write("dep/dep.proto", proto3("dep", `message Address { string city = 1; } enum Kind { KIND_NONE = 0; }`))
	m.Write("google/type/money.proto", proto3("google.type", `message Money { int64 units = 1; }`))
	writePayload(m, "plain", `import "dep/dep.proto"; import "google/type/money.proto"; import "google/protobuf/struct.proto";
		message Data { Data next = 1; dep.Kind kind = 2; google.type.Money price = 3; google.protobuf.Struct extra = 4; }`)
	writePayload(m, "unreached", importRules+`message Data { string s = 1; } message Other { string s = 1 `+nonEmpty+`; }`)
	writePayload(m, "ruled", importRules+`message Data { map<string, Other> others = 1; } message Other { string s = 1 `+nonEmpty+`; }`)
	writePayload(m, "dependent", `import "dep/dep.proto"; message Data { repeated dep.Address addresses = 1; }`)
	generate(t, m, "", ".")
	for name, want := range map[string]bool{"plain": false, "unreached": false, "ruled": true, "dependent": true} {
		linked := m.Go("list", "-deps", "./"+name)
		for _, library := range []string{"buf.build/go/protovalidate\n", "cel-go/"} {
			if strings.Contains(linked, library) != want {
				t.Errorf("package %s links %q: got %t, want %t", name, library, !want, want)
			}
		}
	}
}

// pgvOptions and pgvValidator stand in for protoc-gen-validate, which this module does not
// depend on. The tests in integration/conformance use the real one.
const (
	pgvOptions = `syntax = "proto2"; package validate; import "google/protobuf/descriptor.proto";
		extend google.protobuf.FieldOptions { optional FieldRules rules = 1071; }
		message FieldRules { optional StringRules string = 14; }
		message StringRules { optional uint64 min_len = 2; }`
	pgvValidator = `package legacy
		import "errors"
		var ErrNoName = errors.New("no name")
		func (m *Item) ValidateAll() error { return m.Validate() }
		func (m *Item) Validate() error { if m.GetName() == "" { return ErrNoName }; return nil }`
)

func TestRequirePGVCompilesOnlyWithTheValidators(t *testing.T) {
	m := scratch.New(t)
	m.Write("validate/validate.proto", pgvOptions)
	writePayload(m, "legacy", `import "validate/validate.proto";
		message Data { repeated Item items = 1; }
		message Item { string name = 1 [(validate.rules).string.min_len = 1]; }`)
	generate(t, m, "require_pgv=true", ".")
	output, err := m.Command("go", "build", "./legacy").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "(*Item).ValidateAll undefined") {
		t.Errorf("without the validator, the build gave %v: %s", err, output)
	}
	m.Write("legacy/validator.go", pgvValidator)
	m.Go("build", "./legacy")
}

// The cases share one module, as each run of the go command takes seconds.
func TestSchemasThatChangeOrHide(t *testing.T) {
	m := scratch.New(t)
	m.Write("dep/dep.proto", proto3("dep", `message Address { string city = 1; }`))
	writePayload(m, "hadnone", `import "dep/dep.proto"; message Data { dep.Address address = 1; }`)
	writePayload(m, "hadsome", importRules+`import "dep/dep.proto"; message Data { dep.Address address = 1 [(buf.validate.field).required = true]; }`)
	writePayload(m, "stale", `message Data { map<string, Inner> inner = 1; } message Inner { string s = 1; }`)
	writePayload(m, "grown", `message Data { string s = 1; }`)

	writePayload(m, "broken", importRules+`message Data { string s = 1 [(buf.validate.field).string.max_len = 1]; }`)
	writePayload(m, "dividing", importRules+`message Data { int32 n = 1 [(buf.validate.field).cel_expression = "10 / this > 1"]; }`)

	m.Write("validate/validate.proto", pgvOptions)
	m.Write("legacy/validator.go", pgvValidator)
	writePayload(m, "legacy", `import "validate/validate.proto";
		message Data { Item one = 1; repeated Item list = 2; map<string, Item> by_name = 3; map<string, string> labels = 4; }
		message Item { string name = 1 [(validate.rules).string.min_len = 1]; }`)

	m.Write("vendored/internal/secret.proto", proto3("vendored.internal", importRules+`message Secret { string s = 1 `+nonEmpty+`; }`))
	m.Write("vendored/box.proto",
		proto3("vendored", `import "vendored/internal/secret.proto"; message Box { repeated internal.Secret secrets = 1; }`))
	m.Write("boxed/event.proto", eventOn("boxed", "vendored/box.proto", "vendored.Box"))
	m.Write("wellknown/event.proto", eventOn("wellknown", "google/protobuf/struct.proto", "google.protobuf.Struct"))
	generate(t, m, "", ".")

	// Only the messages are generated again, not the events that carry them.
	m.Write("dep/dep.proto", proto3("dep", importRules+`message Address { string city = 1; string zip = 2 `+nonEmpty+`; }`))
	m.Write("stale/data.proto",
		proto3("stale", importRules+`message Data { map<string, Inner> inner = 1; } message Inner { string s = 1 `+nonEmpty+`; }`))
	m.Write("grown/data.proto", proto3("grown", `message Data { string s = 1; string added = 2; }`))
	m.Write("broken/data.proto", proto3("broken", importRules+`message Data { string s = 1 [(buf.validate.field).int32.gt = 1]; }`))
	generate(t, m, "", "dep", "stale/data.proto", "grown/data.proto", "broken/data.proto")

	copyInto(t, m, "changed", "testdata/changed_test.go")
	m.Go("test", "./changed")
}
