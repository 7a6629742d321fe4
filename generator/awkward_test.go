package generator_test

import (
	"go/format"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

func awkwardModule(t *testing.T, parameter string, targets ...string) *scratch.Module {
	t.Helper()
	m := scratch.New(t)
	if err := os.CopyFS(m.Dir, os.DirFS("../testdata/awkward")); err != nil {
		t.Fatal(err)
	}
	if err := m.Generate(parameter, targets...); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestAwkwardSchemasCompileAtEveryAPILevel(t *testing.T) {
	for name, test := range map[string]struct{ parameter, tags string }{
		"open":             {"", ""},
		"hybrid":           {"default_api_level=API_HYBRID", ""},
		"hybrid as opaque": {"default_api_level=API_HYBRID", "protoopaque"},
		"opaque":           {"default_api_level=API_OPAQUE,apilevelMa/v1/part.proto=API_OPEN", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := awkwardModule(t, test.parameter, ".")
			m.Go("vet", "-tags", test.tags, "./...")
			if name == "open" {
				m.Go("test", ".")
			}
		})
	}
}

func TestOutputIsGofmtClean(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(awkwardModule(t, "", ".").Dir, "*", "*_cloudevents*.go"))
	golden, _ := filepath.Glob("../testdata/golden/*/*_cloudevents*.go")
	if len(paths) == 0 || len(golden) == 0 {
		t.Fatal("found no generated files")
	}
	for _, path := range append(paths, golden...) {
		source := read(t, path)
		if formatted, err := format.Source([]byte(source)); err != nil || string(formatted) != source {
			t.Errorf("gofmt would change %s (%v)", path, err)
		}
	}
}

func TestOutputDoesNotDependOnTheOtherFilesOrOnLineEndings(t *testing.T) {
	together := awkwardModule(t, "", ".")
	for _, name := range []string{"shared/added", "names/import"} {
		alone := awkwardModule(t, "", name+".proto")
		schema := read(t, filepath.Join(alone.Dir, name+".proto"))
		alone.Write(name+".proto", "\uFEFF"+strings.ReplaceAll(schema, "\n", "\r\n"))
		if err := alone.Generate("", name+".proto"); err != nil {
			t.Fatal(err)
		}
		for _, suffix := range []string{"_cloudevents.pb.go", "_cloudevents_codec.pb.go"} {
			if read(t, filepath.Join(alone.Dir, name+suffix)) != read(t, filepath.Join(together.Dir, name+suffix)) {
				t.Errorf("%s%s differs", name, suffix)
			}
		}
	}
	if extra, _ := filepath.Glob(filepath.Join(together.Dir, "shared", "item_*")); len(extra) > 0 {
		t.Errorf("a file without events gave %v", extra)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
