package codecs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

const (
	open   = "default_api_level=API_OPEN"
	hybrid = "default_api_level=API_HYBRID"
	opaque = "default_api_level=API_OPAQUE"
)

// TestGeneratedCode builds one module, because each run of the go command takes seconds.
// What runs in it is testdata/module.
func TestGeneratedCode(t *testing.T) {
	m := module{scratch.New(t), t}
	if err := os.CopyFS(m.Dir, os.DirFS("testdata/module")); err != nil {
		t.Fatal(err)
	}
	m.CopyInternal("differential", "randompb")
	for name, level := range map[string]string{"open": open, "hybrid": hybrid, "opaque": opaque} {
		m.schemas(name, true)
		m.generate(level, name)
	}

	// Messages of another Go package, whose API level the plugin may be told wrongly.
	for name, level := range map[string]struct{ actual, told string }{
		"openlib": {open, opaque}, "opaquelib": {opaque, open}, "knownlib": {opaque, opaque},
	} {
		m.schemas(name, false)
		m.generate(level.actual, name)
		m.Write("uses"+name+"/event.proto", strings.ReplaceAll(m.read("uses.proto.in"), "LIB", name))
		m.generate(level.told, "uses"+name)
	}

	// Imports that gain a field, ahead of the others, after the code that uses them was generated.
	m.generate(open, "newer", "dependency")
	for _, name := range []string{"newer/sibling.proto", "dependency/money.proto"} {
		m.Write(name, strings.Replace(m.read(name), "// Added: ", "", 1))
		m.generate(open, name)
	}

	m.countDispatches("open", "hybrid", "opaque", "usesopenlib", "usesknownlib", "newer")
	m.Go("vet", "./...")
	m.Go("test", ".", "./hybrid")
	m.Go("test", "-tags", "protoopaque", "./hybrid")
}

func TestCodeOfTheFirstReleaseSaysToRegenerateIt(t *testing.T) {
	m := scratch.New(t)
	m.Write("old/old_cloudevents.pb.go", strings.ReplaceAll(`package old

import (
	"RUNTIME/ceimpl"
	"RUNTIME/ceimpl/norules"
	"RUNTIME/ceimpl/pbjson"
)

const _ = ceimpl.IsAtLeastVersion1

var _, _ = pbjson.WriteString, norules.Validator{}
`, "RUNTIME", scratch.Project+"/runtime"))
	output, err := m.Command("go", "build", "./old").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "regenerateThisFile") {
		t.Errorf("%v: %s", err, output)
	}
}

type module struct {
	*scratch.Module
	t *testing.T
}

func (m module) read(name string) string { return read(m.t, filepath.Join(m.Dir, name)) }

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func (m module) generate(parameter string, targets ...string) {
	m.t.Helper()
	if err := m.Generate(parameter, targets...); err != nil {
		m.t.Fatal(err)
	}
}

// schemas copies the test schemas into a package of their own.
func (m module) schemas(name string, withEvents bool) {
	dropped := regexp.MustCompile(`option (go_package|\(cloudevents.event\)).*`)
	if withEvents {
		dropped = regexp.MustCompile(`option go_package.*`)
	}
	for _, path := range []string{"../../../../internal/testpb/kinds.proto", "../../../../internal/testpb/legacy.proto", "testdata/edition.proto"} {
		m.Write(name+"/"+filepath.Base(path), strings.ReplaceAll(dropped.ReplaceAllString(read(m.t, path), ""), "jsontest", name))
	}
}

// countDispatches makes generated code note in Dispatched which types it has read,
// since no result shows whether the fast path was taken.
func (m module) countDispatches(packages ...string) {
	for _, name := range packages {
		paths, _ := filepath.Glob(filepath.Join(m.Dir, name, "*_codec.pb.go"))
		for _, path := range paths {
			m.Write(name+"/"+filepath.Base(path), strings.ReplaceAll(read(m.t, path), "switch d.Field() {", "Dispatched[typeName(m)] = true\nswitch d.Field() {"))
		}
		m.Write(name+"/dispatched.go", fmt.Sprintf(m.read("dispatched.go.in"), name))
	}
}
