//go:build interop

package contract_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

// tool returns the path of something that a setup.sh installs.
func tool(name string) string { return filepath.Join(scratch.Root(), ".tools", name) }

const keyedSchema = `syntax = "proto3"; import "cloudevents/options.proto";
message Keyed { option (cloudevents.event) = {type: "keyed" partition_key: "{id}" encoding: ENCODING_PROTOBUF}; string id = 1; }`

func TestInteropAsyncAPIParserAcceptsTheDocument(t *testing.T) {
	t.Parallel()
	m, changes := scratch.New(t), readChanges(t)
	for _, c := range changes {
		m.Write(c.file, c.sources[1])
	}
	m.Write("after/marked.proto", markupSchema)
	writeServices(m, "services")
	m.Write("services/shop/keyed.proto", keyedSchema)
	documents := map[string]int{"all/asyncapi.json": len(changes) + 1}
	m.Run(m.Plugin(), "describe", "--format", "asyncapi", "--out", "all", "after")
	for _, protocol := range []string{"http", "nats", "kafka"} {
		m.Run(m.Plugin(), "describe", "--format", "asyncapi", "--protocol", protocol, "--out", protocol, "services")
		documents[protocol+"/asyncapi.json"] = 3
	}

	script, err := filepath.Abs("testdata/parse.cjs")
	if err != nil {
		t.Fatal(err)
	}
	node := m.Command("node", slices.AppendSeq([]string{script}, maps.Keys(documents))...)
	node.Env, node.Stderr = append(node.Env, "NODE_PATH="+tool("asyncapi/node_modules")), os.Stderr
	output, err := node.Output()
	if err != nil {
		t.Fatal(err)
	}
	var parsed map[string]struct{ Problems, Messages []string }
	must(t, json.Unmarshal(output, &parsed))
	for name, events := range documents {
		// Each event has a message for each of the two modes.
		if got := parsed[name]; len(got.Problems) > 0 || len(got.Messages) != 2*events {
			t.Errorf("%s: %d messages for %d events, with errors and warnings %q", name, len(got.Messages), events, got.Problems)
		}
	}
}

func TestInteropProtocAndBuf(t *testing.T) {
	t.Parallel()
	protoc, buf := tool("protoc/bin/protoc"), tool("buf/node_modules/.bin/buf")
	m := scratch.New(t)
	m.Write("proto/money.proto", moneySchema)
	m.Write("proto/sub/order.proto", orderSchema)
	m.Write("tight/money.proto", moneySchema)
	m.Write("tight/order.proto", tightenedSchema)
	m.Run(m.Plugin(), "include", "proto")

	m.Run(protoc, "-Iproto", "-o", "bare.binpb", "sub/order.proto", "money.proto")
	m.Run(protoc, "-Iproto", "-o", "whole.binpb", "--include_imports", "--include_source_info", "sub/order.proto")
	m.Run(buf, "build", "proto", "-o", "image.binpb")
	m.Run(buf, "build", "proto", "-o", "small.binpb", "--exclude-imports", "--exclude-source-info")
	for _, set := range []string{"bare", "whole", "image", "small"} {
		expect(t, m, ".", "breaking proto --against "+set+".binpb", 0, "")
		expect(t, m, ".", "breaking tight --against "+set+".binpb", 1, "tight/order.proto:8:3")
	}

	m.Write("buf.gen.yaml", `version: v2
plugins:
  - local: `+m.Plugin()+`
    out: by-buf
    strategy: all
    opt: [describe=asyncapi, describe=jsonschema, describe=markdown]
`)
	m.Run(buf, "generate", "proto")
	m.Write("by-protoc/.keep", "")
	m.Run(protoc, "-Iproto", "--plugin=protoc-gen-cloudevents="+m.Plugin(),
		"--cloudevents_out=describe=asyncapi,describe=jsonschema,describe=markdown:by-protoc", "money.proto", "sub/order.proto")
	for _, format := range []string{"asyncapi", "jsonschema", "markdown"} {
		m.Run(m.Plugin(), "describe", "--format", format, "--out", "by-command", "-I", "proto", "proto")
	}
	m.Run("diff", "-r", "by-command", "by-buf")
	m.Run("diff", "-r", "-x", ".keep", "by-command", "by-protoc")
}

func TestInteropBreakingAgainstARevision(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Run("git", "init", "-q")
	m.Write("api/lib/money.proto", moneySchema)
	commitAll(m)
	m.Write("api/a%b/order.proto", orderSchema)
	commitAll(m)
	expect(t, m, "api", "breaking --against git:HEAD -I lib a%b", 0, "")

	m.Write("api/a%b/order.proto", tightenedSchema)
	m.Write("api/lib/money.proto", strings.Replace(moneySchema, "int64", "string", 1))
	m.Write("gen/README", "")
	status := m.Run("git", "status", "--porcelain")
	stdout, stderr, got := execute(t, m, "api", "breaking", "--against", "git:HEAD~1", "-I", "lib", "a%b")
	if got != 0 || stdout != "" || !strings.Contains(stderr, "every event counts as new") {
		t.Errorf("against a revision without the directory: status %d, %q and %q", got, stdout, stderr)
	}
	expect(t, m, ".", "breaking --against git:HEAD gen", 2, "gen has no .proto file, now or at git:HEAD")
	expect(t, m, "api/a%b", "breaking --against git:HEAD -I ../lib .", 1, "../lib/money.proto:4:17: error: Money.cents changed type")
	expect(t, m, ".", "breaking --against git:HEAD -I api/lib api", 1, "api/lib/money.proto:4:17")
	expect(t, m, "api", "breaking --against git:HEAD -I lib --format github a%b", 1,
		`::error file=api/a%25b/order.proto,line=8,col=3,title=rules-tightened::Ordered.code has its rules tightened: was prefix: "10%25"; is now prefix: "10%25,"%0Abreaks: `)
	expect(t, m, "api", "breaking --against git:nothing -I lib a%b", 2, `no revision "nothing"`)
	expect(t, m, "api", "breaking --against git:--all -I lib a%b", 2, `no revision "--all"`)
	if after := m.Run("git", "status", "--porcelain"); after != status {
		t.Errorf("the work tree changed from %q to %q", status, after)
	}
}
