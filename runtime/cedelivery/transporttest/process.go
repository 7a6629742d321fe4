package transporttest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// process is the test's side of a consumer process.
type process struct {
	command *exec.Cmd
	input   io.Closer
	output  io.Reader
	ended   chan struct{}
}

func startProcess(t *testing.T, order childOrder) *process {
	text, err := json.Marshal(order)
	Check(t, err)
	command := exec.Command(os.Args[0], fmt.Sprint("-transporttest.log=", *showLog))
	// The race detector otherwise waits for a second before a process exits.
	command.Env = append(os.Environ(), childVariable+"="+string(text), "GORACE=atexit_sleep_ms=0")
	command.Stderr = os.Stderr
	p := &process{command: command, ended: make(chan struct{})}
	p.input, err = command.StdinPipe()
	Check(t, err)
	p.output, err = command.StdoutPipe()
	Check(t, err)
	Check(t, command.Start())
	go func() { _ = command.Wait(); close(p.ended) }()
	t.Cleanup(p.kill)
	return p
}

// kill ends the process with SIGKILL.
func (p *process) kill() {
	_ = p.command.Process.Kill()
	<-p.ended
}

// stop has the process drain and exit.
func (p *process) stop(t *testing.T) {
	_ = p.input.Close()
	Eventually(t, "the consumer process has exited", p.hasEnded)
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// readNumber returns the one number that the process prints.
func (p *process) readNumber(t *testing.T) (number int) {
	defer time.AfterFunc(Patience, p.kill).Stop()
	_, err := fmt.Fscanln(p.output, &number)
	Check(t, err)
	return number
}

// journal is one file to which all consumer processes append, so that it has
// their events in the order in which they were handled.
type journal struct {
	path    string
	reader  *bufio.Reader
	partial string
}

func newJournal(t *testing.T) *journal {
	file, err := os.Create(filepath.Join(t.TempDir(), "journal"))
	Check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return &journal{path: file.Name(), reader: bufio.NewReader(file)}
}

// copyTo records the journal's new lines in l.
func (j *journal) copyTo(t *testing.T, l *Ledger) {
	for {
		text, err := j.reader.ReadString('\n')
		if j.partial += text; err != nil {
			return
		}
		id, key, _ := strings.Cut(strings.TrimSuffix(j.partial, "\n"), " ")
		number, err := strconv.Atoi(id)
		Check(t, err)
		l.Record(number, key)
		j.partial = ""
	}
}
