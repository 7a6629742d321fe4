// Package pgtest runs PostgreSQL and PgBouncer on loopback for tests.
// The script integration/postgres/setup.sh installs them.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/testport"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// Build is an installation of PostgreSQL.
type Build string

const (
	// Debian is the system's package, which is version 15 on Debian 12.
	Debian Build = "debian"
	// V18 is conda-forge's version 18.
	V18 Build = "18"
)

// Program returns the path of one of the build's programs, such as pg_dump.
func (b Build) Program(t testing.TB, name string) string {
	t.Helper()
	pattern := "/usr/lib/postgresql/*/bin/" + name
	if b == V18 {
		module, err := exec.Command("go", "env", "GOMOD").Output()
		tt.Check(t, err)
		pattern = filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), "../.tools/postgres18/bin", name)
	}
	found, _ := filepath.Glob(pattern)
	if len(found) == 0 {
		t.Fatalf("there is no %s; run integration/postgres/setup.sh", pattern)
	}
	path, err := filepath.EvalSymlinks(slices.Max(found))
	tt.Check(t, err)
	return path
}

// Server is a cluster of its own, which ends with the test that started it.
type Server struct {
	Build Build

	dir       string
	port      int
	settings  []string
	process   *process
	databases atomic.Int64
}

// Start creates and starts a cluster. Each setting has the form name=value. Unless
// one says otherwise the server does not wait for the disk, which it needs only if
// the whole machine crashes.
func Start(t testing.TB, build Build, settings ...string) *Server {
	t.Helper()
	s := &Server{Build: build, dir: serverDirectory(t), port: testport.Free(t)}
	s.settings = append([]string{
		"listen_addresses=127.0.0.1", fmt.Sprint("port=", s.port), "unix_socket_directories=", "max_connections=300", "fsync=off",
	}, settings...)
	initdb := serverCommand(t, s.dir, build.Program(t, "initdb"), "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	t.Cleanup(func() { s.Crash(t) })
	s.Start(t)
	return s
}

// Start brings a stopped server back, on the same port and with its data.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	args := []string{"-D", "data"}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	s.process = startProcess(t, serverCommand(t, s.dir, s.Build.Program(t, "postgres"), args...))
	s.process.awaitConnections(t, s.URL("postgres"))
}

// Stop shuts the server down cleanly, without waiting for its clients.
func (s *Server) Stop(testing.TB) { s.process.end(syscall.SIGINT) }

// Crash ends the server at once, so that it has to recover when it starts.
func (s *Server) Crash(testing.TB) { s.process.end(syscall.SIGQUIT) }

// URL returns the address of a database. Further parameters can be added after "&".
func (s *Server) URL(database string) string { return address(s.port, database) }

func address(port int, database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", port, database)
}

// NewDatabase creates an empty database, and returns its URL. It may be called concurrently.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", s.databases.Add(1))
	conn, err := pgx.Connect(t.Context(), s.URL("postgres"))
	tt.Check(t, err)
	defer conn.Close(context.Background())
	_, err = conn.Exec(t.Context(), "CREATE DATABASE "+name)
	tt.Check(t, err)
	return s.URL(name)
}

// Pool opens a pool that is closed with the test.
func Pool(t testing.TB, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), url)
	tt.Check(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// StartPgBouncer puts PgBouncer in transaction mode before a database of the
// server, with so many server connections. It returns the URL to use instead.
func (s *Server) StartPgBouncer(t testing.TB, url string, connections int) string {
	t.Helper()
	config, err := pgx.ParseConfig(url)
	tt.Check(t, err)
	dir, port := serverDirectory(t), testport.Free(t)
	tt.Check(t, os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), fmt.Appendf(nil, `
[databases]
%s = host=127.0.0.1 port=%d user=postgres

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
max_client_conn = 500
server_round_robin = 1
ignore_startup_parameters = extra_float_digits
`, config.Database, s.port, port, connections), 0o644))
	bouncer := startProcess(t, serverCommand(t, dir, "/usr/sbin/pgbouncer", "pgbouncer.ini"))
	t.Cleanup(func() { bouncer.end(syscall.SIGKILL) })
	bouncer.awaitConnections(t, address(port, config.Database))
	return address(port, config.Database)
}
