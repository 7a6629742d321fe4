// Package scratch gives tests a Go module of their own to generate code into and run.
package scratch

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
)

// The paths of this project's module and of every scratch module.
const (
	Project = "github.com/protocgencloudevents/protoc-gen-cloudevents"
	Path    = "example.com/scratch"
)

// Module is a temporary module that depends on this checkout.
type Module struct {
	Dir string
	t   testing.TB
}

// Root returns the directory of this checkout.
func Root() string { return root() }

var root = sync.OnceValue(func() string {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", Project).Output()
	if err != nil {
		panic("scratch: cannot find the project's module: " + err.Error())
	}
	return strings.TrimSpace(string(dir))
})

// New returns an empty module. It has the project's own requirements, so building it downloads nothing new.
func New(t testing.TB) *Module {
	t.Helper()
	m := &Module{Dir: t.TempDir(), t: t}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(Root(), name))
		if err != nil {
			t.Fatal(err)
		}
		m.Write(name, string(content))
	}
	m.Go("mod", "edit", "-module", Path, "-require", Project+"@v0.0.0", "-replace", Project+"="+Root())
	return m
}

// Write creates or replaces a file, by its slash-separated name in the module.
func (m *Module) Write(name, content string) {
	m.t.Helper()
	path := filepath.Join(m.Dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		m.t.Fatal(err)
	}
}

// Generate writes Go code beside each .proto file or directory named, with the
// module as import root. A file without a go_package gets that of its directory.
func (m *Module) Generate(parameter string, targets ...string) error {
	m.t.Helper()
	paths := make([]string, len(targets))
	for i, target := range targets {
		paths[i] = filepath.Join(m.Dir, target)
	}
	files, err := generator.Generate(m.t.Context(),
		generator.Input{Paths: paths, ImportPaths: []string{m.Dir}},
		generator.GoOptions{Parameters: []string{"paths=source_relative", parameter}, PackagePrefix: Path})
	for name, content := range files {
		m.Write(name, content)
	}
	return err
}

// Go runs the go command in the module and returns its output. A failure ends the test.
func (m *Module) Go(args ...string) string {
	m.t.Helper()
	return m.Run("go", args...)
}

// Run runs a program in the module's directory and returns its output. A failure ends the test.
func (m *Module) Run(program string, args ...string) string {
	m.t.Helper()
	output, err := m.Command(program, args...).CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}

// Command prepares a program to run in the module's directory, until the test ends.
func (m *Module) Command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(m.t.Context(), program, args...)
	command.Dir = m.Dir
	command.Env = append(os.Environ(), "GOWORK=off")
	return command
}

// Plugin returns the path of the plugin's binary, built from this checkout.
func (m *Module) Plugin() string {
	m.t.Helper()
	path, err := buildPlugin()
	if err != nil {
		m.t.Fatalf("building the plugin: %v", err)
	}
	return path
}

var buildPlugin = sync.OnceValues(func() (string, error) {
	path, err := exec.Command("go", "-C", Root(), "tool", "-n", "protoc-gen-cloudevents").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(string(exit.Stderr))
	}
	return strings.TrimSpace(string(path)), err
})
