package pgtest

import (
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// serverUser returns whom to run a server as, or nil for the current user. Neither server runs as root.
func serverUser(t testing.TB) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	tt.Check(t, err)
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// serverDirectory is like t.TempDir, whose parent only the current user can enter.
func serverDirectory(t testing.TB) string {
	dir, err := os.MkdirTemp("", "pgtest")
	tt.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if owner := serverUser(t); owner != nil {
		tt.Check(t, os.Chown(dir, int(owner.Uid), int(owner.Gid)))
	}
	return dir
}

func serverCommand(t testing.TB, dir, program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = dir
	command.SysProcAttr = &syscall.SysProcAttr{Credential: serverUser(t)}
	endWithParent(command.SysProcAttr)
	return command
}

type process struct {
	command *exec.Cmd
	logPath string
	ended   chan struct{}
}

func startProcess(t testing.TB, command *exec.Cmd) *process {
	p := &process{command: command, logPath: filepath.Join(command.Dir, "log"), ended: make(chan struct{})}
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	tt.Check(t, err)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	tt.Check(t, command.Start())
	go func() { _ = command.Wait(); close(p.ended) }()
	return p
}

func (p *process) awaitConnections(t testing.TB, url string) {
	t.Helper()
	tt.Eventually(t, "the server takes connections", func() bool {
		select {
		case <-p.ended:
			log, _ := os.ReadFile(p.logPath)
			t.Fatalf("%s has ended:\n%s", p.command.Path, log)
		default:
		}
		conn, err := pgx.Connect(context.Background(), url)
		return err == nil && conn.Close(context.Background()) == nil
	})
}

func (p *process) end(signal os.Signal) {
	if p != nil {
		_ = p.command.Process.Signal(signal) // It may have ended already.
		<-p.ended
	}
}
