//go:build interop

package toolchain_test

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

// newcomer is a user's directory: a clone of the project, beside the README's program in a module that requires nothing.
type newcomer struct {
	t           *testing.T
	clone, shop string
}

func arrive(t *testing.T) newcomer {
	home := t.TempDir()
	n := newcomer{t, filepath.Join(home, "protoc-gen-cloudevents"), filepath.Join(home, "shop")}
	// The clone has the files as they are now, committed or not.
	n.shell(scratch.Root(), `mkdir "$1" && git ls-files -zco --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$1"`, n.clone)
	n.shell(n.clone, `git init -qb main && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm snapshot`)
	if err := os.CopyFS(n.shop, os.DirFS("testdata/quickstart")); err != nil {
		t.Fatal(err)
	}
	n.shell(n.shop, "go mod init example.com/shop")
	t.Setenv("GOBIN", filepath.Join(home, "bin"))
	t.Setenv("PATH", filepath.Join(home, "bin")+":"+os.Getenv("PATH"))
	return n
}

func (n newcomer) shell(dir, script string, args ...string) string {
	n.t.Helper()
	command := exec.CommandContext(n.t.Context(), "bash", append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		n.t.Fatalf("%s\n%v: %s", script, err, output)
	}
	return string(output)
}

// follow runs the shell block of a page that contains the given text.
func (n newcomer) follow(page, text string) {
	n.t.Helper()
	content, err := os.ReadFile(filepath.Join(n.clone, page))
	if err != nil {
		n.t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(content), -1) {
		if strings.Contains(block[1], text) {
			n.shell(n.shop, block[1])
			return
		}
	}
	n.t.Fatalf("%s has no commands with %q", page, text)
}

// exchange runs the program as two processes, and checks that the event arrives.
func (n newcomer) exchange() {
	n.t.Helper()
	n.shell(n.shop, "go mod tidy && go vet ./... && go build -o shop .")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		n.t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()

	receiver := exec.CommandContext(n.t.Context(), filepath.Join(n.shop, "shop"), "receive", address)
	printed, err := receiver.StdoutPipe()
	if err == nil {
		err = receiver.Start()
	}
	if err != nil {
		n.t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			connection.Close()
			break
		}
	}
	n.shell(n.shop, `./shop send "http://$1"`, address)
	if line, err := bufio.NewReader(printed).ReadString('\n'); line != "bill o-1 1250\n" {
		n.t.Errorf("the receiver printed %q (%v)", line, err)
	}
	if err := receiver.Process.Signal(os.Interrupt); err != nil || receiver.Wait() != nil {
		n.t.Errorf("the receiver did not stop cleanly: %v, %v", err, receiver.ProcessState)
	}
}

func (n newcomer) wantVersionOfClone() {
	n.t.Helper()
	want := "protoc-gen-cloudevents " + n.shell(n.clone, "git describe --always")
	if got := n.shell(n.shop, "protoc-gen-cloudevents --version"); got != want {
		n.t.Errorf("--version printed %q, want %q", got, want)
	}
}

func TestInteropInstallFromAClone(t *testing.T) {
	n := arrive(t)
	n.follow("README.md", "generate")
	n.wantVersionOfClone()
	n.exchange()
}

func TestInteropInstallFromAGitURLAndUseProtoc(t *testing.T) {
	n := arrive(t)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "gitconfig"))
	t.Setenv("REPOSITORY", "file://"+n.clone)
	t.Setenv("COMMIT", strings.TrimSpace(n.shell(n.clone, "git rev-parse HEAD")))
	// A user who began with a clone has these lines in go.mod.
	n.shell(n.shop, `go mod edit -require "$1@v0.0.0-00010101000000-000000000000" -replace "$1=$2"`, scratch.Project, "../no-longer-there")
	n.follow("docs/install.md", "dropreplace")
	n.follow("docs/install.md", "insteadOf")
	n.shell(n.shop, "cectl --version")
	n.follow("docs/commands.md", "--cloudevents_out")
	n.exchange()
}

func TestInteropInstallFromAnArchive(t *testing.T) {
	n := arrive(t)
	// An uncommitted file is not in the source archive, so it must not be in the plugin either.
	n.shell(n.clone, `echo 'package main; func init() { panic("uncommitted") }' > cmd/protoc-gen-cloudevents/draft.go`)
	// Without -trimpath, the build can use the cache that the other tests have filled.
	n.shell(n.clone, `make dist DISTFLAGS= PLATFORMS="$1" && cp dist/* "$2"`, runtime.GOOS+"/"+runtime.GOARCH, n.shop)
	// A file that only an earlier version had.
	n.shell(n.shop, `mkdir -p "$1" && echo 'package removed' > "$1/removed.go"`, "../protoc-gen-cloudevents-source/runtime")
	n.follow("docs/install.md", "sha256sum")
	n.wantVersionOfClone()
	n.shell(n.shop, `rm "$GOBIN"/* && make -C ../protoc-gen-cloudevents-source install`)
	n.wantVersionOfClone()
	n.shell(n.shop, "protoc-gen-cloudevents generate --opt module=example.com/shop orders.proto")
	n.exchange()
}
