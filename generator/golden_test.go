package generator_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile"
)

//go:generate go tool protoc-gen-cloudevents generate -I ../testdata --out ../testdata --opt paths=source_relative ../testdata/golden

var update = flag.Bool("update", false, "rewrite the golden files")

// TestGolden compares the output with what is committed. The other tests of this package import and run that.
func TestGolden(t *testing.T) {
	const root = "../testdata"
	request, err := compile.Request(t.Context(), []string{root}, []string{root + "/golden"})
	if err != nil {
		t.Fatal(err)
	}
	request.Parameter = proto.String("paths=source_relative")
	response := generator.PluginWithMessages(request)
	if response.Error != nil {
		t.Fatal(response.GetError())
	}
	for _, file := range response.GetFile() {
		path := filepath.Join(root, file.GetName())
		if *update {
			if err := os.WriteFile(path, []byte(file.GetContent()), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		if committed, err := os.ReadFile(path); err != nil || string(committed) != file.GetContent() {
			t.Errorf("%s is stale; run go test ./generator -run Golden -update", path)
		}
	}
	if committed, _ := filepath.Glob(root + "/golden/*/*.go"); len(committed) != len(response.GetFile()) {
		t.Errorf("%d files are committed, but %d were generated", len(committed), len(response.GetFile()))
	}
}
