//go:build interop

package tutorial_test

import (
	"fmt"
	"go/format"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/testport"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestInteropTutorial(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(scratch.Root(), "docs/tutorial.md"))
	tt.Check(t, err)
	server := pgtest.Start(t, pgtest.Debian)
	address := fmt.Sprint("127.0.0.1:", testport.Free(t))
	database := server.NewDatabase(t)
	databaseAsPrinted, _, _ := strings.Cut(strings.Replace(database, "postgres@", "", 1), "?")
	// The clone, the database and the port are all that differs from the page.
	onThisMachine := strings.NewReplacer(
		"../protoc-gen-cloudevents", "'"+scratch.Root()+"'",
		"postgres://postgres@localhost/shop", "'"+database+"'",
		"postgres://localhost/shop", databaseAsPrinted,
		"127.0.0.1:8080", address,
	)

	r := newReader(t, server, address)
	for _, b := range blocksOf(onThisMachine.Replace(string(page))) {
		switch b.language {
		case "go", "proto":
			r.save(b)
		case "diff":
			r.edit(b)
		case "sh":
			r.shell.run(b.text)
		case "console":
			for _, e := range b.exchanges() {
				r.compare(e)
			}
		default:
			t.Fatalf("the test does not know what to do with a %q block:\n%s", b.language, b.text)
		}
	}
}

// reader follows the page in a directory that is empty at first.
type reader struct {
	t             *testing.T
	dir           string
	shell         *shell
	ordersAddress string
}

func newReader(t *testing.T, server *pgtest.Server, ordersAddress string) reader {
	bin, psql := t.TempDir(), server.Build.Program(t, "psql")
	t.Setenv("GOBIN", bin)
	t.Setenv("PATH", strings.Join([]string{bin, filepath.Dir(psql), os.Getenv("PATH")}, ":"))
	t.Setenv("LC_ALL", "C")
	t.Setenv("TZ", "UTC")
	for _, name := range []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"} {
		t.Setenv(name, "test@example.com")
	}

	dir := t.TempDir()
	r := reader{t, dir, startShell(t, dir), ordersAddress}
	// The page shows what these two print on a terminal.
	r.shell.run(`cectl() { command cectl --output text "$@"; }; curl() { command curl --no-progress-meter --noproxy '*' "$@"; }`)
	return r
}

func (r reader) save(b block) {
	if b.file == "" {
		r.t.Fatalf("the page does not name a file for:\n%s", b.text)
	}
	if b.language == "go" {
		if formatted, err := format.Source([]byte(b.text)); err != nil || string(formatted) != b.text {
			r.t.Errorf("gofmt would change %s (error: %v)", b.file, err)
		}
	}
	path := filepath.Join(r.dir, b.file)
	tt.Check(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	tt.Check(r.t, os.WriteFile(path, []byte(b.text), 0o644))
}

func (r reader) edit(b block) {
	content, err := os.ReadFile(filepath.Join(r.dir, b.file))
	tt.Check(r.t, err)
	before, after := b.change()
	if count := strings.Count(string(content), before); count != 1 {
		r.t.Fatalf("%s has these lines %d times, want once:\n%s", b.file, count, before)
	}
	b.text = strings.Replace(string(content), before, after, 1)
	r.save(b)
}

// onlyReads matches the commands that can be repeated until billing has caught up.
var onlyReads = regexp.MustCompile(`^(psql .*'SELECT|cectl status|cectl dead list)`)

func (r reader) compare(e exchange) {
	if strings.HasPrefix(e.command, "curl ") {
		tt.Eventually(r.t, "orders is listening", func() bool {
			connection, err := net.Dial("tcp", r.ordersAddress)
			return err == nil && connection.Close() == nil
		})
	}
	for deadline := time.Now().Add(tt.Patience); ; time.Sleep(50 * time.Millisecond) {
		got := r.shell.run(e.command)
		if withoutTimes(got) == withoutTimes(e.output) {
			return
		}
		if !onlyReads.MatchString(e.command) || time.Now().After(deadline) {
			r.t.Fatalf("$ %s\n%s\nbut the page shows:\n%s", e.command, got, e.output)
		}
	}
}

var timeOrAge = regexp.MustCompile(` *\b(\d{4}-\d\d-\d\d[T ][\d:.]+Z?|(\d+m)?\d+m?s)\b`)

// withoutTimes leaves out what differs from one run to the next, with the spaces that align it.
func withoutTimes(output string) string {
	return timeOrAge.ReplaceAllString(strings.TrimSpace(output), " TIME")
}
