package contract_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

// report is what testdata/driver prints.
type report struct {
	URL      string
	Outcomes []struct {
		Sent    [2]int
		Harm    [2]string
		Samples []struct {
			Event  json.RawMessage
			Broken []string
		}
	}
}

// startDriver generates both versions of every case into one program, which runs until the test ends.
func startDriver(t *testing.T, m *scratch.Module, schemas [2]*model.Schema) report {
	t.Helper()
	if err := os.CopyFS(filepath.Join(m.Dir, "driver"), os.DirFS("testdata/driver")); err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	table.WriteString("package main\n")
	for _, version := range versions {
		fmt.Fprintf(&table, "import %q\n", scratch.Path+"/"+version)
		m.Run(m.Plugin(), "generate", "--go-package-prefix", scratch.Path, "--opt", "paths=source_relative", version)
	}
	table.WriteString("var cases = [][2]version{\n")
	for i := range schemas[0].Files {
		table.WriteString("{")
		for side, version := range versions {
			event := schemas[side].Files[i].Events[0]
			fmt.Fprintf(&table, "bind(%[1]s.%[2]s{}.Data, %[1]s.%[3]s, %[1]s.%[4]s),", version, event.Names.Struct, event.Names.New, event.Names.Receive)
		}
		table.WriteString("},\n")
	}
	m.Write("driver/cases.go", table.String()+"}\n")
	// Unoptimised code compiles in half the time.
	m.Go("build", "-gcflags", scratch.Path+"/...=-N -l", "-ldflags", "-s -w", "-o", "driver.exe", "./driver")

	driver := m.Command(filepath.Join(m.Dir, "driver.exe"))
	driver.Stderr = os.Stderr
	input, err := driver.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := driver.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := driver.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = input.Close(), driver.Wait() }) // The test's context has killed it by then.
	var r report
	if err := json.NewDecoder(output).Decode(&r); err != nil {
		t.Fatal(err)
	}
	return r
}
