package main_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

const pingSchema = `syntax = "proto3";
package ping.v1;
import "buf/validate/validate.proto";
import "cloudevents/options.proto";
option go_package = "example.com/scratch/gen/pingv1";
message Pinged {
  option (cloudevents.event).type = "ping";
  string host = 1 [(buf.validate.field).string.hostname = true];
}
`

// execute runs the real binary in the module.
func execute(t *testing.T, m *scratch.Module, args ...string) (output string, status int) {
	t.Helper()
	text, err := m.Command(m.Plugin(), args...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(text), exit.ExitCode()
	} else if err != nil {
		t.Fatal(err)
	}
	return string(text), 0
}

func goFiles(t *testing.T, m *scratch.Module) []string {
	t.Helper()
	var files []string
	err := fs.WalkDir(os.DirFS(m.Dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") {
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestGenerateNamesFilesAsProtocDoes(t *testing.T) {
	for args, prefix := range map[string]string{
		"proto/v1/ping.proto": "example.com/scratch/gen/pingv1/",
		"-I proto --opt paths=source_relative proto/v1/ping.proto":    "v1/",
		"-Iproto --opt=paths=source_relative --out o v1/ping.proto":   "o/v1/",
		"--proto_path=proto --opt module=example.com/scratch proto":   "gen/pingv1/",
		"-I proto --opt Mv1/ping.proto=a.example/b;c,paths=import v1": "a.example/b/",
	} {
		m := scratch.New(t)
		m.Write("proto/v1/ping.proto", pingSchema)
		// The copies that include writes are imports, and get no Go code of their own.
		for _, command := range []string{"include proto", "generate " + args} {
			if output, status := execute(t, m, strings.Fields(command)...); status != 0 || output != "" {
				t.Fatalf("%s: status %d: %s", command, status, output)
			}
		}
		want := []string{prefix + "ping.pb.go", prefix + "ping_cloudevents.pb.go", prefix + "ping_cloudevents_codec.pb.go"}
		if got := goFiles(t, m); !slices.Equal(got, want) {
			t.Errorf("generate %s wrote %v, want %v", args, got, want)
		}
	}
}

func TestStatusAndMessage(t *testing.T) {
	m := scratch.New(t)
	m.Write("good.proto", pingSchema)
	m.Write("bad.proto", strings.NewReplacer("ping.v1", "bad", "Pinged", "Bad", `.type = "ping"`, " = {}").Replace(pingSchema))
	m.Write("far/away.proto", strings.Replace(pingSchema, "example.com/scratch/gen", "../..", 1))
	m.Write("blank.proto", "// What protoc sees of a file with CR line ends.")
	m.Write("new/edition.proto", `edition = "2024";`)
	m.Write("odd/a,b=c.proto", strings.Replace(pingSchema, "option go_package", "// ", 1))
	m.Write("odd/untyped.proto", `syntax = "proto3"; import "cloudevents/options.proto"; message M { option (cloudevents.event) = {}; }`)
	for _, test := range []struct {
		args, want string
		status     int
	}{
		{"--help", "generate", 0},
		{"--version", "protoc-gen-cloudevents ", 0},
		{"generate --help", "--proto_path", 0},
		{"", "--help", 2},
		{"frobnicate", "--help", 2},
		{"generate", "file-or-dir", 2},
		{"generate missing.proto", "missing.proto: no such file", 2},
		{"generate -I far good.proto", "not under any import path", 2},
		{"generate good.proto bad.proto", "bad.proto:7:3: event Bad has no type", 2},
		{"generate odd", "odd/a,b=c.proto:2:1: the file has no Go import path", 2},
		{"generate odd", "event M has no type", 2},
		{"describe --format markdown odd/a,b=c.proto", "Pinged", 0},
		{"generate blank.proto", "if its lines end in CR", 2},
		{"generate far", "would be written outside", 2},
		{"generate new", "for edition 2024, run the plugin from protoc or buf", 2},
	} {
		if output, status := execute(t, m, strings.Fields(test.args)...); status != test.status || !strings.Contains(output, test.want) {
			t.Errorf("%q: status %d: %s\nwant status %d and %q", test.args, status, output, test.status, test.want)
		}
	}
	if files := goFiles(t, m); len(files) > 0 {
		t.Errorf("failed runs wrote %v", files)
	}
}

func TestPluginExplainsInputThatIsNoRequest(t *testing.T) {
	m := scratch.New(t)
	command := m.Command(m.Plugin())
	command.Stdin = strings.NewReader(pingSchema)
	if output, err := command.CombinedOutput(); err == nil || !bytes.Contains(output, []byte("not a request from protoc")) {
		t.Errorf("got %v: %s", err, output)
	}
}
