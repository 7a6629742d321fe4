package generator_test

import (
	"go/format"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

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
			m.Go("test", "-tags", test.tags, ".", "./levels")
		})
	}
}

func TestAnImportMayHaveAnotherAPILevelThanItSeems(t *testing.T) {
	t.Parallel()
	m := awkwardModule(t, "", "levels")
	if err := m.Generate("default_api_level=API_OPAQUE", "foreign"); err != nil {
		t.Fatal(err)
	}
	m.Go("test", "./levels")
}

func TestOutputIsBuiltWhereItsMessagesAre(t *testing.T) {
	m := awkwardModule(t, "", "odd/platform")
	for name, want := range map[string]string{"push_plan9": "plan9", "job_aix_ppc64_test": "aix && ppc64"} {
		source := read(t, filepath.Join(m.Dir, "odd/platform", name+"_cloudevents.pb.go"))
		if !strings.Contains(source, "\n//go:build "+want+"\n") {
			t.Errorf("%s lacks the constraint %s:\n%s", name, want, source)
		}
	}
}

func TestADeprecatedEventIsMarked(t *testing.T) {
	source := read(t, filepath.Join(awkwardModule(t, "", "odd/plain").Dir, "odd/plain/no_package_cloudevents.pb.go"))
	if marks := strings.Count(source, "//\n// Deprecated: "); marks != 2 {
		t.Errorf("got %d marks, want one on the struct and one on the constructor", marks)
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

func TestOutputDoesNotDependOnTheOtherFilesOrOnHowItIsSaved(t *testing.T) {
	together := awkwardModule(t, "", ".")
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	for name, saveAs := range map[string]encoding.Encoding{
		"shared/added": encoding.Nop, "names/import": encoding.Nop, "shared/removed": utf16,
	} {
		alone := awkwardModule(t, "", name+".proto")
		schema := read(t, filepath.Join(alone.Dir, name+".proto"))
		saved, err := saveAs.NewEncoder().String("\uFEFF" + strings.ReplaceAll(schema, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		alone.Write(name+".proto", saved)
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
