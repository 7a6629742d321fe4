package cectl

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

const (
	ordersSchema = "../../examples/orders/proto"
	kindsSchema  = "testdata/kinds.proto"
)

var buildDirectory string

func TestMain(m *testing.M) {
	var err error
	if buildDirectory, err = os.MkdirTemp("", "cectl"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDirectory)
	m.Run()
}

var buildProgram = sync.OnceValues(func() (string, error) {
	path := filepath.Join(buildDirectory, "cectl")
	if output, err := exec.Command("go", "build", "-C", scratch.Root(), "-ldflags=-w", "-o", path, "./cmd/cectl").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building cectl: %w\n%s", err, output)
	}
	return path, nil
})

// output is a stream of a process that may still be running.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(text)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is one run of cectl. It gets none of the test's environment.
type process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr output
}

func cectl(t testing.TB, args ...string) *process {
	t.Helper()
	path, err := buildProgram()
	tt.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), tt.Patience)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, path, args...), t: t}
	p.Stdout, p.Stderr, p.Env = &p.stdout, &p.stderr, []string{"HOME=" + buildDirectory, "TERM=xterm"}
	return p
}

func (p *process) withInput(text string) *process {
	p.Stdin = strings.NewReader(text)
	return p
}

func (p *process) withEnv(variables ...string) *process {
	p.Env = append(p.Env, variables...)
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	if p.Process == nil {
		tt.Check(p.t, p.Start())
	}
	return p
}

// awaitNote starts the process and waits until it has written text to standard error.
func (p *process) awaitNote(text string) *process {
	p.t.Helper()
	p.start()
	tt.Eventually(p.t, "cectl says "+text, func() bool { return strings.Contains(p.stderr.String(), text) })
	return p
}

// exits waits for the process to end with a status.
func (p *process) exits(status int) *process {
	p.t.Helper()
	if _ = p.start().Wait(); p.ProcessState.ExitCode() != status {
		p.t.Fatalf("%q ended with %v, want status %d\nstdout: %.2000s\nstderr: %.2000s", p.Args[1:], p.ProcessState, status, &p.stdout, &p.stderr)
	}
	return p
}

// succeeds returns the standard output.
func (p *process) succeeds() string {
	p.t.Helper()
	return p.exits(0).stdout.String()
}

// fails wants a status, no data, and one line on standard error that has all the phrases.
func (p *process) fails(status int, phrases ...string) string {
	p.t.Helper()
	message := p.exits(status).stderr.String()
	if strings.Count(message, "\n") != 1 || p.stdout.String() != "" {
		p.t.Errorf("%q: want one line of error and no data, got\nstdout: %s\nstderr: %s", p.Args[1:], &p.stdout, message)
	}
	wantText(p.t, message, phrases...)
	return message
}

func wantText(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// decodeLines reads one JSON value from each line.
func decodeLines[T any](t testing.TB, text string) []T {
	t.Helper()
	var values []T
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatalf("the line %q: %v", line, err)
		}
		values = append(values, value)
	}
	return values
}

func sortedLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

func writeFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	tt.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
