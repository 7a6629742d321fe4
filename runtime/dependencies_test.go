package runtime_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const project = "github.com/protocgencloudevents/protoc-gen-cloudevents"

func listDependencies(t *testing.T, format string, packages ...string) []string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps", "-f", format}, packages...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return slices.Compact(slices.Sorted(strings.FieldsSeq(string(output))))
}

func TestRuntimeImportsNeitherTheGeneratorNorTheOptions(t *testing.T) {
	// cenats reads the aliases in linked schemas, to refuse a filter that would hide a renamed event.
	const allowed = project + "/runtime/cenats>" + project + "/proto/cloudevents"
	for _, edge := range listDependencies(t, "{{$from := .ImportPath}}{{range .Imports}}{{$from}}>{{.}} {{end}}", "./...") {
		from, to, _ := strings.Cut(edge, ">")
		if strings.HasPrefix(to, project) && !strings.HasPrefix(to, project+"/runtime") && edge != allowed {
			t.Errorf("%s imports %s", from, to)
		}
	}
}

func TestGeneratedCodeAndHTTPLinkFewModules(t *testing.T) {
	got := listDependencies(t, "{{with .Module}}{{.Path}}{{end}}", "./cehttp", "../testdata/golden/opaque")
	want := []string{
		"github.com/cenkalti/backoff/v5", "github.com/go-json-experiment/json", "github.com/google/uuid", project, "google.golang.org/protobuf",
	}
	if !slices.Equal(got, want) {
		t.Errorf("a program without rules links %v, want %v", got, want)
	}
}
