package contract_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

const (
	orderSchema = `syntax = "proto3";
package shop;
import "buf/validate/validate.proto";
import "cloudevents/options.proto";
import "money.proto";
message Ordered {
  option (cloudevents.event).type = "ordered";
  string code = 1 [(buf.validate.field).string.prefix = "10%"];
  Money total = 2;
}
`
	moneySchema = `syntax = "proto3";
package shop;
import "cloudevents/options.proto";
message Money { int64 cents = 1; }
message Paid { option (cloudevents.event).type = "paid"; }
`
)

var tightenedSchema = strings.Replace(orderSchema, "10%", "10%,", 1)

// execute runs the real binary in a directory of the module.
func execute(t *testing.T, m *scratch.Module, dir string, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errOut bytes.Buffer
	command := m.Command(m.Plugin(), args...)
	command.Dir, command.Stdout, command.Stderr = filepath.Join(m.Dir, dir), &out, &errOut
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return out.String(), errOut.String(), command.ProcessState.ExitCode()
}

// expect runs a command line, and looks for want in its output. An empty want means silence.
func expect(t *testing.T, m *scratch.Module, dir, line string, status int, want string) {
	t.Helper()
	stdout, stderr, got := execute(t, m, dir, strings.Fields(line)...)
	output := stdout + stderr
	if got != status || !strings.Contains(output, want) || want == "" && output != "" || (stderr != "") != (status == 2) {
		t.Errorf("%s: status %d and %q, want %d and %q", line, got, output, status, want)
	}
}

func TestBreakingAgainstADirectory(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("lib/money.proto", moneySchema)
	m.Write("old/order.proto", orderSchema)
	m.Write("moved/v2/bought.proto", "\uFEFF"+strings.NewReplacer("Ordered", "Bought", "\n", "\r\n").Replace(orderSchema))
	m.Write("aliased/order.proto", strings.Replace(orderSchema, `.type = "ordered"`, ` = {type: "bought" aliases: "ordered"}`, 1))
	m.Write("tight/order.proto", tightenedSchema)
	m.Write("wrong/order.proto", strings.Replace(orderSchema, `"ordered"`, `""`, 1))
	m.Write("empty/README", "")

	expect(t, m, ".", "breaking --against old -I lib moved", 0, "")
	expect(t, m, ".", "breaking --against old -I lib aliased", 0, "aliased/order.proto:7:33: notice: ")
	expect(t, m, ".", "breaking --against old -I lib empty", 1,
		`old/order.proto:7:3: error: event "ordered" (Ordered) was removed [event-removed]`)
	expect(t, m, ".", "breaking --against old -I lib tight", 1,
		`tight/order.proto:8:3: error: Ordered.code has its rules tightened: was prefix: "10%"; is now prefix: "10%," [rules-tightened]`+
			"\n    breaks: new receivers, on events from old senders or still in brokers\n    safe way: ")
	expect(t, m, ".", "breaking --against old -I lib --format json moved", 0, "[]\n")
	expect(t, m, ".", "breaking --against old -I lib wrong", 2, "order.proto:7:")
	expect(t, m, ".", "breaking --against wrong -I lib old", 2, "--against wrong: order.proto:7:")
	expect(t, m, ".", "breaking --against nowhere -I lib old", 2, "no such file or directory")
	expect(t, m, ".", "breaking --against empty -I lib old", 2, "no .proto files")
	expect(t, m, ".", "breaking --against old/order.proto -I lib old", 2, "not a descriptor set")
	expect(t, m, ".", "breaking --against old nowhere", 2, "no such directory")
	expect(t, m, ".", "breaking old", 2, "--against")

	findings := findingsOf(t, m, "--against", "tight", "-I", "lib", "old")
	if len(findings) != 1 {
		t.Fatalf("got %+v", findings)
	}
	f := findings[0]
	if f.File != "old/order.proto" || f.Line != 8 || f.Column != 3 || f.Rule != "rules-loosened" ||
		!slices.Equal(f.Breaks, []string{"old-receivers"}) {
		t.Errorf("got %+v", f)
	}
}

func TestBreakingComparesProtobufExtensions(t *testing.T) {
	t.Parallel()
	const schema = `syntax = "proto2"; import "cloudevents/options.proto";
message Noted { option (cloudevents.event).type = "noted"; extensions 10 to 20; }
extend Noted { optional string note = 10; }`
	m := scratch.New(t)
	m.Write("old/a.proto", schema)
	m.Write("new/a.proto", strings.Replace(schema, "string", "int32", 1))
	expect(t, m, ".", "breaking --against old new", 1, "a.proto:3:16: error: note changed type from string to int32")
}

func TestBreakingAgainstADescriptorSet(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("lib/money.proto", moneySchema)
	m.Write("same/order.proto", orderSchema)
	m.Write("tight/order.proto", tightenedSchema)
	same, lib := filepath.Join(m.Dir, "same"), filepath.Join(m.Dir, "lib")
	request, err := generator.Compile(t.Context(), generator.Input{Paths: []string{same}, ImportPaths: []string{same, lib}})
	if err != nil {
		t.Fatal(err)
	}
	files := request.GetProtoFile()
	bare := proto.CloneOf(files[len(files)-1])
	bare.SourceCodeInfo = nil
	slices.Reverse(files)
	for name, files := range map[string][]*descriptorpb.FileDescriptorProto{"whole.binpb": files, "bare.binpb": {bare}} {
		wire, err := proto.Marshal(&descriptorpb.FileDescriptorSet{File: files})
		if err != nil {
			t.Fatal(err)
		}
		m.Write(name, string(wire))
		expect(t, m, ".", "breaking -I lib same --against "+name, 0, "")
		expect(t, m, ".", "breaking -I lib tight --against "+name, 1, "tight/order.proto:8:3")
	}
}

func TestSchemaFileNamesDifferInMoreThanCase(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("a.proto", `syntax = "proto3"; import "cloudevents/options.proto";
message A { option (cloudevents.event).type = "a/paid"; }
message B { option (cloudevents.event).type = "a/Paid"; }
message C { option (cloudevents.event).type = "Refunded"; }`)
	expect(t, m, ".", "describe --format jsonschema --out out a.proto", 0, "")
	names, err := fs.Glob(os.DirFS(filepath.Join(m.Dir, "out")), "*")
	if want := []string{"Refunded.schema.json", "a%2F%50aid.schema.json", "a%2Fpaid.schema.json"}; !slices.Equal(names, want) {
		t.Errorf("wrote %q (%v), want %q", names, err, want)
	}
}

func TestDescribeCommand(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("money.proto", moneySchema)
	m.Write("order.proto", strings.Replace(orderSchema, `"ordered"`, `"../ordered"`, 1))
	m.Write("plain/a.proto", `syntax = "proto3"; message A {}`)

	expect(t, m, ".", "describe --format markdown order.proto", 0, "# Events of shop\n")
	expect(t, m, ".", "describe --format asyncapi --title Shop --api-version 2.1 order.proto", 0,
		`"title": "Shop",`+"\n"+`    "version": "2.1"`)
	expect(t, m, ".", "describe --format jsonschema plain", 2, "no event")
	expect(t, m, ".", "generate --opt describe=asyncapi,protocol=amqp order.proto", 2, "use http, nats or kafka")
	expect(t, m, ".", "describe --format yaml order.proto", 2, "asyncapi")
	expect(t, m, ".", "describe --format jsonschema --out out order.proto money.proto", 0, "")
	expect(t, m, ".", "generate --opt describe=asyncapi,describe=markdown --out out order.proto money.proto", 0, "")
	expect(t, m, ".", "generate --opt describe=html order.proto", 2, `cannot describe as "html"`)
	entries, err := os.ReadDir(filepath.Join(m.Dir, "out"))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if want := []string{"..%2Fordered.schema.json", "asyncapi.json", "events.md", "paid.schema.json"}; !slices.Equal(names, want) {
		t.Errorf("wrote %q (%v), want %q", names, err, want)
	}
}
