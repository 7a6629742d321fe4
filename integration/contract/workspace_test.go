package contract_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

// workspaceConfigs are ways to say that api/ has the modules proto and lib, and that proto/drafts is left out.
var workspaceConfigs = map[string]map[string]string{
	"v2": {"buf.yaml": "version: v2\nmodules:\n  - path: proto\n    excludes: [proto/drafts]\n  - path: lib\nlint: {use: [STANDARD]}\n"},
	"v2 with includes": {
		"buf.yaml": "version: v2\nmodules:\n  - {path: proto, includes: [proto/shop]}\n  - {path: ./lib/}\n",
	},
	"v1": {
		"buf.work.yaml":  "version: v1\ndirectories: [proto, lib]\n",
		"proto/buf.yaml": "version: v1\nbuild: {excludes: [drafts]}\n",
	},
	"v1beta1": {"buf.yaml": "version: v1beta1\nbuild: {roots: [proto, lib], excludes: [proto/drafts]}\n"},
}

func writeWorkspace(m *scratch.Module, dir string, config map[string]string) {
	for name, content := range config {
		m.Write(dir+"/"+name, content)
	}
	m.Write(dir+"/lib/money.proto", moneySchema)
	m.Write(dir+"/proto/shop/order.proto", orderSchema)
	m.Write(dir+"/proto/drafts/broken.proto", "not protobuf")
	m.Write(dir+"/scripts/stray.proto", "not protobuf")
}

func TestCommandsReadABufWorkspace(t *testing.T) {
	t.Parallel()
	for name, config := range workspaceConfigs {
		t.Run(name, func(t *testing.T) {
			m := scratch.New(t)
			writeWorkspace(m, "api", config)
			for _, place := range [][2]string{
				{".", "."}, {".", "api"}, {"api", "proto"}, {"api/proto/shop", "."}, {"api", "proto/shop/order.proto"},
			} {
				expect(t, m, place[0], "describe --format markdown "+place[1], 0, "`shop.Ordered` in `shop/order.proto`")
			}
			expect(t, m, "api", "generate --go-package-prefix example.com/gen --opt paths=source_relative --out gen proto", 0, "")
			if written, _ := filepath.Glob(filepath.Join(m.Dir, "api/gen/*")); len(written) != 1 || filepath.Base(written[0]) != "shop" {
				t.Errorf("wrote %q", written)
			}

			writeWorkspace(m, "old", config)
			m.Write("copy/shop/order.proto", orderSchema)
			m.Write("api/proto/shop/order.proto", tightenedSchema)
			for _, line := range []string{"--against old api", "--against old/proto api/proto", "--against copy api/proto"} {
				expect(t, m, ".", "breaking "+line, 1, "api/proto/shop/order.proto:8:3: error: Ordered.code")
			}
		})
	}
}

func TestAModuleCanBeASymbolicLink(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	writeWorkspace(m, "elsewhere", nil)
	m.Write("api/buf.yaml", workspaceConfigs["v2"]["buf.yaml"])
	links := map[string]string{"api/proto": "../elsewhere/proto", "api/lib": "../elsewhere/lib", "elsewhere/lib/loop": "."}
	for link, target := range links {
		if err := os.Symlink(target, filepath.Join(m.Dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, m, ".", "describe --format markdown api", 0, "`shop.Ordered` in `shop/order.proto`")
}

func TestAnImportPathNamesFilesBeforeTheWorkspaceDoes(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	writeWorkspace(m, "api", workspaceConfigs["v2"])
	expect(t, m, "api", "describe --format markdown -I . proto", 0, "in `proto/shop/order.proto`")
}

func TestADirectoryIsTheRootOfItsOwnImports(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("proto/money.proto", moneySchema)
	m.Write("proto/shop/order.proto", orderSchema)
	expect(t, m, ".", "describe --format markdown proto", 0, "in `shop/order.proto`")
	expect(t, m, ".", "describe --format markdown proto/shop", 2, `cannot find "money.proto"; it is in proto, so add -I proto`)
}

func TestMistakesInAWorkspace(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"version: v3":                              `buf.yaml: version "v3" is unknown`,
		"version: v2\nmodules: proto":              "buf.yaml: yaml: unmarshal errors:\n  line 2",
		"modules: [{path: proto}]":                 "buf.yaml: the key modules needs version: v2",
		"version: v2\nModules: [{path: proto}]":    "buf.yaml: line 2: write the key Modules as modules",
		"version: v2\nmodules: [{path: ../proto}]": `the path "../proto" leads out of the file's directory`,
		"version: v2\nmodules: [{path: proto, excludes: [proto/drafts]}, {path: lib, includes: [lib/v1]}]": "buf.yaml leaves lib/money.proto out",
	} {
		m := scratch.New(t)
		writeWorkspace(m, "api", map[string]string{"buf.yaml": config})
		expect(t, m, "api", "describe --format markdown proto", 2, want)
	}

	m := scratch.New(t)
	writeWorkspace(m, "api", map[string]string{"buf.yaml": "version: v2\nmodules: [{path: protos}, {path: lib}]"})
	expect(t, m, "api", "breaking --against . .", 2, "lists the module protos, which does not exist, and leaves out proto/")
}

// priceSchema imports a file of googleapis.
const priceSchema = `syntax = "proto3";
import "cloudevents/options.proto";
import "google/type/money.proto";
message Priced { option (cloudevents.event).type = "priced"; google.type.Money price = 1; }
`

const googleMoneySchema = `syntax = "proto3"; package google.type; option go_package = "example.com/money"; message Money { int64 units = 2; }`

func TestAMissingImportSaysWhereItComesFrom(t *testing.T) {
	m := scratch.New(t)
	m.Write("api/price.proto", priceSchema)
	expect(t, m, ".", "describe --format markdown api", 2,
		"`buf export buf.build/googleapis/googleapis -o third_party` and add -I third_party")

	m.Write("api/buf.yaml", "version: v2\ndeps: [buf.example/acme/types]\n")
	t.Setenv("PATH", t.TempDir())
	expect(t, m, ".", "describe --format markdown api", 2,
		"depends on buf.example/acme/types, and buf is not on the PATH. Install buf, or run `buf build api -o deps.binpb`")

	// The advice works, and a schema that imports nothing remote needs no buf.
	m.Write("deps/google/type/money.proto", googleMoneySchema)
	m.Write("deps.binpb", string(descriptorSetOf(t, m, "deps")))
	expect(t, m, ".", "describe --format markdown -I deps.binpb api", 0, "`units`")
	m.Write("api/price.proto", moneySchema)
	expect(t, m, ".", "describe --format markdown api", 0, "Paid")
}

// descriptorSetOf returns what protoc -o writes for a directory, with --include_imports.
func descriptorSetOf(t *testing.T, m *scratch.Module, dir string) []byte {
	t.Helper()
	request, err := generator.Compile(t.Context(), generator.Input{Paths: []string{filepath.Join(m.Dir, dir)}})
	if err != nil {
		t.Fatal(err)
	}
	wire, err := proto.Marshal(&descriptorpb.FileDescriptorSet{File: request.GetProtoFile()})
	if err != nil {
		t.Fatal(err)
	}
	return wire
}

func TestCommandsReadADescriptorSet(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("proto/money.proto", moneySchema)
	m.Write("proto/shop/order.proto", orderSchema)
	m.Write("proto/price.proto", priceSchema)
	m.Write("proto/google/type/money.proto", googleMoneySchema)
	set := descriptorSetOf(t, m, "proto")
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write(set); errors.Join(err, packer.Close()) != nil {
		t.Fatal(err)
	}
	m.Write("set.binpb", string(set))
	m.Write("set.binpb.gz", packed.String())
	m.Write("cut.binpb", string(set[:len(set)/2]))
	m.Write("misnamed.proto", string(set))

	want := describe(t, m, "markdown", "-I", "proto", "proto")
	for _, name := range []string{"set.binpb", "set.binpb.gz"} {
		if got := describe(t, m, "markdown", name); !bytes.Equal(got, want) {
			t.Errorf("%s gives another catalogue:\n%s", name, got)
		}
	}
	got := describe(t, m, "markdown", "set.binpb", "shop")
	if bytes.Contains(got, []byte("Priced")) || !bytes.Contains(got, []byte("Ordered")) {
		t.Errorf("the directory shop of the set gives\n%s", got)
	}
	expect(t, m, ".", "generate --go-package-prefix example.com/gen --opt paths=source_relative --out gen set.binpb", 0, "")
	for name, wanted := range map[string]bool{
		"shop/order_cloudevents.pb.go": true, "money.pb.go": true, "google": false, "buf": false, "cloudevents": false,
	} {
		if _, err := os.Stat(filepath.Join(m.Dir, "gen", name)); (err == nil) != wanted {
			t.Errorf("gen/%s: %v", name, err)
		}
	}

	m.Write("proto/shop/order.proto", tightenedSchema)
	m.Write("tight.binpb", string(descriptorSetOf(t, m, "proto")))
	expect(t, m, ".", "breaking --against set.binpb tight.binpb", 1, "shop/order.proto:8:3: error")
	expect(t, m, ".", "breaking --against proto tight.binpb", 0, "")

	for line, want := range map[string]string{
		"cut.binpb": "not a descriptor set", "go.mod": "not a descriptor set", "misnamed.proto": "NUL byte",
		"set.binpb none": "no file or directory none",
	} {
		_, stderr, status := execute(t, m, ".", strings.Fields("describe --format markdown "+line)...)
		if status != 2 || !strings.Contains(stderr, want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s: status %d and %.500q, want one line with %q", line, status, stderr, want)
		}
	}
}

func TestLineEndsDoNotMatter(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	schema := "// Money.\n" + strings.Replace(moneySchema, "message Paid", "// One line,\n// and another.\nmessage Paid", 1)
	m.Write("a.proto", schema)
	want := describe(t, m, "markdown", "a.proto")
	for _, lineEnd := range []string{"\r", "\r\n"} {
		m.Write("a.proto", strings.ReplaceAll(schema, "\n", lineEnd))
		if got := describe(t, m, "markdown", "a.proto"); !bytes.Equal(got, want) {
			t.Errorf("%q gives\n%s", lineEnd, got)
		}
	}
	m.Write("a.proto", strings.Replace(schema, "package", "\x00package", 1))
	expect(t, m, ".", "describe --format markdown a.proto", 2, "a.proto:3:1: the file has a NUL byte")
}

func TestGenerateSkipsAVendoredLibraryThatIsPublished(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("api/buf.yaml", "version: v2\nmodules: [{path: proto}, {path: vendor}]")
	m.Write("api/proto/price.proto", priceSchema)
	const published = "google.golang.org/genproto/googleapis/type/money"
	m.Write("api/vendor/google/type/money.proto", strings.Replace(googleMoneySchema, "example.com/money", published, 1))
	for arguments, wantWritten := range map[string]bool{
		".":                                false,
		"vendor":                           true,
		". vendor/google/type/money.proto": true,
		"--opt Mgoogle/type/money.proto=example.com/money .": true,
	} {
		out := t.TempDir()
		expect(t, m, "api", "generate --go-package-prefix example.com/gen --opt paths=source_relative --out "+out+" "+arguments, 0, "")
		if _, err := os.Stat(filepath.Join(out, "google/type/money.pb.go")); (err == nil) != wantWritten {
			t.Errorf("generate %s: money.pb.go is written: got %t, want %t", arguments, err == nil, wantWritten)
		}
	}
}
