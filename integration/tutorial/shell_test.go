//go:build interop

package tutorial_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// shell is one bash session, so that variables and background jobs last from one command to the next.
type shell struct {
	t       *testing.T
	input   io.Writer
	done    *bufio.Scanner
	outputs string
	count   int
}

// startShell starts a session that ends at the first command that fails, or else with the test.
func startShell(t *testing.T, dir string) *shell {
	bash := exec.Command("bash", "-e")
	bash.Dir = dir
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := bash.StdinPipe()
	tt.Check(t, err)
	done, err := bash.StdoutPipe()
	tt.Check(t, err)
	s := &shell{t: t, input: input, done: bufio.NewScanner(done), outputs: t.TempDir()}
	tt.Check(t, bash.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) // The group includes the background jobs.
		_ = bash.Wait()
	})
	return s
}

// run runs commands, and returns their standard output and standard error. Each call
// has a file of its own for those, which keeps a background job out of later calls.
func (s *shell) run(commands string) string {
	s.t.Helper()
	s.count++
	file := filepath.Join(s.outputs, fmt.Sprint(s.count))
	_, err := fmt.Fprintf(s.input, "{\n%s\n} </dev/null >'%s' 2>&1\necho done\n", commands, file)
	tt.Check(s.t, err)
	succeeded := s.done.Scan()
	output, err := os.ReadFile(file)
	if !succeeded || err != nil {
		s.t.Fatalf("this failed:\n%s\nIt printed:\n%s", commands, output)
	}
	return string(output)
}
