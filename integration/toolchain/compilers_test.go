//go:build interop

package toolchain_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

// The programs that setup.sh installs.
var (
	debianProtoc  = "/usr/bin/protoc"
	currentProtoc = filepath.Join(scratch.Root(), ".tools/protoc/bin/protoc")
	buf           = filepath.Join(scratch.Root(), ".tools/buf/node_modules/.bin/buf")
)

// workspace is a module with a copy of one of the project's directories, and both plugins on the PATH.
func workspace(t *testing.T, from string) *scratch.Module {
	t.Helper()
	m, bin := scratch.New(t), t.TempDir()
	if err := os.CopyFS(m.Dir, os.DirFS(filepath.Join(scratch.Root(), from))); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(m.Plugin(), filepath.Join(bin, "protoc-gen-cloudevents")); err != nil {
		t.Fatal(err)
	}
	m.Go("build", "-o", bin, "google.golang.org/protobuf/cmd/protoc-gen-go")
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	m.Run(m.Plugin(), "include", "include")
	return m
}

// takeOutput returns the files that our plugin wrote under dir, and empties it.
func takeOutput(t *testing.T, m *scratch.Module, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	root := filepath.Join(m.Dir, dir)
	err := filepath.WalkDir(root, func(path string, _ os.DirEntry, err error) error {
		if err != nil || !strings.Contains(filepath.Base(path), "_cloudevents") {
			return err
		}
		content, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, root)] = string(content)
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("no output in %s: %v", dir, err)
	}
	m.Run("sh", "-c", `rm -r "$1" && mkdir "$1"`, "sh", dir)
	return files
}

func wantSame(t *testing.T, way string, got, want map[string]string) {
	t.Helper()
	for name := range want {
		if got[name] != want[name] || len(got) != len(want) {
			t.Errorf("%s gives another %s, among %d files", way, name, len(got))
		}
	}
}

func TestInteropEveryWayGivesTheCommittedExample(t *testing.T) {
	m := workspace(t, "examples/orders")
	committed := takeOutput(t, m, "gen")
	for _, command := range [][]string{{debianProtoc, "@protoc.args"}, {currentProtoc, "@protoc.args"}, {buf, "generate"}} {
		m.Run(command[0], command[1:]...)
		wantSame(t, command[0], takeOutput(t, m, "gen"), committed)
	}
}

func TestInteropEveryWayAgreesOnAwkwardSchemas(t *testing.T) {
	m := workspace(t, "testdata/awkward")
	m.Run("sh", "-c", "mkdir proto && mv a b context data eventarc names runtime shared proto")
	m.Run(m.Plugin(), "generate", "-I", "proto", "--out", "gen", "--opt", "paths=source_relative",
		"--go-package-prefix", scratch.Path+"/gen", "proto")
	want := takeOutput(t, m, "gen")

	m.Write("buf.yaml", "version: v2\nmodules: [{path: proto}, {path: include}]\n")
	configuration := `version: v2
inputs: [{directory: proto}]
plugins:
  - {local: protoc-gen-go, out: gen, opt: paths=source_relative}
  - {local: protoc-gen-cloudevents, out: gen, opt: paths=source_relative}
managed:
  enabled: true
  override: [{file_option: go_package_prefix, value: ` + scratch.Path + `/gen}]
`
	m.Write("buf.gen.yaml", configuration)
	refusal, err := m.Command(buf, "generate").CombinedOutput()
	fix := regexp.MustCompile(`(?s)  disable:.*?validate\.proto\n`).Find(refusal)
	if err == nil || fix == nil {
		t.Fatalf("managed mode gave %v: %s", err, refusal)
	}
	// buf prints the answer for each directory, and those import different files.
	if forms := strings.Count(string(refusal), "disable:"); forms != strings.Count(string(refusal), string(fix)) {
		t.Errorf("the fix has several forms: %s", refusal)
	}
	configuration = strings.Replace(configuration, "protoc-gen-cloudevents,", "protoc-gen-cloudevents, strategy: all,", 1)
	m.Write("buf.gen.yaml", configuration)
	if refusal, _ := m.Command(buf, "generate").CombinedOutput(); strings.Count(string(refusal), "disable:") != 1 {
		t.Errorf("with strategy: all, want the fix once, got: %s", refusal)
	}
	m.Write("buf.gen.yaml", configuration+string(fix))
	m.Run(buf, "generate")
	m.Go("vet", "./gen/...")
	got := takeOutput(t, m, "gen")
	// Managed mode has its own idea of a package's name.
	packageClause := regexp.MustCompile(`(?m)^package .*`)
	for name := range got {
		got[name] = packageClause.ReplaceAllString(got[name], packageClause.FindString(want[name]))
	}
	wantSame(t, "buf", got, want)
}

func TestInteropEdition2024(t *testing.T) {
	m := workspace(t, "integration/toolchain/testdata/edition2024")
	m.Run(currentProtoc, "-I", ".", "-I", "include", "--go_out=paths=source_relative:.", "--cloudevents_out=paths=source_relative:.",
		"alarm.proto")
	m.Go("vet", ".")
	m.Go("test", ".")
}

func TestInteropEdition2024FromADescriptorSet(t *testing.T) {
	m := workspace(t, "integration/toolchain/testdata/edition2024")
	source, err := os.ReadFile(filepath.Join(m.Dir, "alarm.proto"))
	if err != nil {
		t.Fatal(err)
	}
	for _, keyword := range []string{"import", "import option"} {
		m.Write("alarm.proto", regexp.MustCompile(`(?m)^import( option)? "(buf|cloudevents)/`).ReplaceAllString(string(source),
			keyword+` "$2/`))
		m.Write("gen/.keep", "")
		m.Run(currentProtoc, "-I.", "-Iinclude", "--cloudevents_out=paths=source_relative:gen", "alarm.proto")
		want := takeOutput(t, m, "gen")
		m.Run(currentProtoc, "-I.", "-Iinclude", "-o", "whole.binpb", "--include_imports", "--include_source_info", "alarm.proto")
		m.Run(currentProtoc, "-I.", "-Iinclude", "-o", "bare.binpb", "--include_source_info", "alarm.proto")
		for _, set := range []string{"whole.binpb", "bare.binpb"} {
			m.Run(m.Plugin(), "generate", "--opt", "paths=source_relative", "--out", "gen", set)
			wantSame(t, set, takeOutput(t, m, "gen"), want)
			m.Run(m.Plugin(), "describe", "--format", "asyncapi", set)
		}
		m.Run(m.Plugin(), "breaking", "--against", "whole.binpb", "bare.binpb")
	}
}

func TestInteropMistakesReachTheUserAndNothingIsWritten(t *testing.T) {
	m := workspace(t, "integration/toolchain/testdata/mistakes")
	for _, protoc := range []string{debianProtoc, currentProtoc} {
		output, err := m.Command(protoc, "-I", ".", "-I", "include", "--go_out=.", "--cloudevents_out=.", "wrong.proto").CombinedOutput()
		if err == nil || !regexp.MustCompile(`(?s)wrong.proto:9:3: event Untyped.*wrong.proto:13:3: subject.*wrong.proto:14:\d+: .*code`).Match(output) {
			t.Errorf("%s gave %v: %s", protoc, err, output)
		}
	}
	if written := m.Run("find", ".", "-name", "*.go"); written != "" {
		t.Errorf("wrote %s", written)
	}
}
