//go:build interop

package postgres

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// workerDirectory is where the program in ./worker is built. TestMain makes and removes it.
var workerDirectory string

var buildWorker = sync.OnceValues(func() (string, error) {
	program := filepath.Join(workerDirectory, "worker")
	if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", program, "./worker").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w:\n%s", err, output)
	}
	return program, nil
})

// worker is a running process of that program.
type worker struct {
	command *exec.Cmd
	output  tt.Log
	ended   chan struct{}
}

func startWorker(t *testing.T, flags ...string) *worker {
	program, err := buildWorker()
	tt.Check(t, err)
	w := &worker{command: exec.Command(program, flags...), ended: make(chan struct{})}
	w.command.Stdout, w.command.Stderr = &w.output, os.Stderr
	_, err = w.command.StdinPipe()
	tt.Check(t, errors.Join(err, w.command.Start()))
	go func() { _ = w.command.Wait(); close(w.ended) }()
	t.Cleanup(w.kill)
	return w
}

// startJob starts a worker on the topic.
func (q *topic) startJob(t *testing.T, job string, flags ...string) *worker {
	return startWorker(t, append([]string{"-job", job, "-database", q.URL, "-topic", q.Topic}, flags...)...)
}

// startApplier starts a worker that kills itself before the commit of one event, and after that of another.
func (q *topic) startApplier(t *testing.T, before, after int, flags ...string) *worker {
	marks := t.TempDir()
	t.Cleanup(func() {
		if kills, err := os.ReadDir(marks); len(kills) != 2 {
			t.Errorf("the handler was killed at %v, want twice; error %v", kills, err)
		}
	})
	kills := []string{"-marks", marks, "-kill-before-commit", strconv.Itoa(before), "-kill-after-commit", strconv.Itoa(after)}
	return q.startJob(t, "apply", append(kills, flags...)...)
}

func (w *worker) signal(signal syscall.Signal) { _ = w.command.Process.Signal(signal) }

func (w *worker) kill() {
	w.signal(syscall.SIGKILL)
	<-w.ended
}

// restartIfEnded returns w, or a new process with its job.
func (w *worker) restartIfEnded(t *testing.T) *worker {
	select {
	case <-w.ended:
		return startWorker(t, w.command.Args[1:]...)
	default:
		return w
	}
}
