package contract_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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
func startDriver(t *testing.T, m *scratch.Module, changes []change) report {
	t.Helper()
	if err := os.CopyFS(filepath.Join(m.Dir, "driver"), os.DirFS("testdata/driver")); err != nil {
		t.Fatal(err)
	}
	m.CopyInternal("randompb")
	generateCases(m, changes)
	// Optimising, debug information and the compiler's garbage collection would be most of this test's time.
	build := m.Command("go", "build", "-gcflags", scratch.Path+"/...=-N -l -c=1 -dwarf=false",
		"-ldflags", "-s -w", "-o", "driver.exe", "./driver")
	build.Env = append(build.Env, "GOGC=off", "GOMEMLIMIT=1GiB")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	driver := m.Command(filepath.Join(m.Dir, "driver.exe"))
	driver.Env, driver.Stderr = append(driver.Env, "GOGC=400"), os.Stderr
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

// generateCases writes the Go code of the cases, and the driver's table of them.
// To save compiling, an old version borrows the code of an equal schema if there is one.
func generateCases(m *scratch.Module, changes []change) {
	bindings := map[string]string{}
	table := make([][2]string, len(changes))
	for side, version := range slices.Backward(versions[:]) {
		args := []string{"generate", "--go-package-prefix", scratch.Path, "--opt", "paths=source_relative"}
		for i, c := range changes {
			if side == 1 || bindings[c.bodies[side]] == "" {
				args = append(args, version+"/"+filepath.Base(c.file))
				bindings[c.bodies[side]] = fmt.Sprintf(`bind("case%[2]d", %[1]s.Case%[2]dEvent{}.Data, %[1]s.NewCase%[2]dEvent, %[1]s.ReceiveCase%[2]d)`, version, i)
			}
			table[i][side] = bindings[c.bodies[side]]
		}
		m.Run(m.Plugin(), args...)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "package main\nimport (%q; %q)\nvar cases = [][2]version{\n", scratch.Path+"/"+versions[0],
		scratch.Path+"/"+versions[1])
	for _, row := range table {
		fmt.Fprintf(&text, "{%s, %s},\n", row[0], row[1])
	}
	m.Write("driver/cases.go", text.String()+"}\n")
}
