//go:build interop

package postgres

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

var schemaSuite = tt.Suite[*database]{
	"processes migrate at once":         testConcurrentMigration,
	"a missing schema has an error":     testMissingSchema,
	"a newer schema has an error":       testNewerSchema,
	"another tool applies the files":    testOwnMigrationTool,
	"a role with the documented rights": testDocumentedGrants,
}

func testConcurrentMigration(t *testing.T, d *database) {
	url := d.server.NewDatabase(t)
	var workers []*worker
	for range 4 {
		workers = append(workers, startWorker(t, "-job", "migrate", "-database", url))
	}
	tt.Check(t, cepg.Migrate(t.Context(), open(t, d.driver, url, 1).db))
	for _, w := range workers {
		<-w.ended
		if !w.command.ProcessState.Success() {
			t.Error("a process could not migrate")
		}
	}
	awaitCount(t, open(t, d.driver, url, 1), "cloudevents.migrations", 1)
}

// wantAllRefused checks every way to use the database.
func wantAllRefused(t *testing.T, q *topic, cause error) {
	ctx := t.Context()
	wantIs(t, q.Send(ctx, ordered(0)), cause)
	tx := q.begin(t, q.Sender)
	wantIs(t, tx.Send(ctx, ordered(0)), cause)
	tt.Check(t, tx.commit()) // The caller's transaction is still usable.
	wantIs(t, cepg.Consume(ctx, q.db, &recorder{}, q.config(tt.Billing)), cause)
	wantIs(t, cepg.Relay(ctx, q.db, q, q.config(tt.Billing)), cause)
	_, err := cepg.Resend(ctx, q.db, q.config(tt.Billing), nil)
	wantIs(t, err, cause)
	_, err = cepg.Topics(ctx, q.db)
	wantIs(t, err, cause)
	for _, err := range cepg.Tail(ctx, q.db, cepg.TailConfig{Topic: q.Topic}) {
		wantIs(t, err, cause)
	}
	if err := cepg.Once(q.db, tt.Billing, &recorder{}).Handle(ctx, ordered(0)); !errors.Is(err, cause) || runtime.IsPermanent(err) {
		t.Errorf("Once returned %v, want %v, to be retried", err, cause)
	}
}

func testMissingSchema(t *testing.T, d *database) {
	q := d.newTopic(t)
	tt.Send(t, q, ordered(0))
	q.mustExec(t, "DROP SCHEMA cloudevents CASCADE")
	wantAllRefused(t, q, cepg.ErrNotMigrated)
	tt.Check(t, cepg.Migrate(t.Context(), q.db))
	tt.Send(t, q, ordered(0))

	q.mustExec(t, "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
	tt.WantError(t, cepg.Migrate(t.Context(), open(t, d.driver, d.server.URL("latin"), 1).db), "need a database with the encoding UTF8")
}

func testNewerSchema(t *testing.T, d *database) {
	q := d.newTopic(t)
	q.mustExec(t, "INSERT INTO cloudevents.migrations (version, compatible_with) VALUES (998, 1)")
	tt.Check(t, cepg.Migrate(t.Context(), q.db))
	tt.Send(t, q, ordered(0))
	consumer := q.run(t, q.config(tt.Billing), &recorder{})

	q.mustExec(t, "INSERT INTO cloudevents.migrations (version) VALUES (999)")
	wantAllRefused(t, d.openTopic(t, q.Topic, 2), cepg.ErrSchemaTooNew)
	tt.WantError(t, cepg.Migrate(t.Context(), q.db), "version 999")
	_, err := consumer.Status(t.Context())
	wantIs(t, err, cepg.ErrSchemaTooNew)
	wantIs(t, consumer.Wait(), cepg.ErrSchemaTooNew)
}

func psql(t *testing.T, server *pgtest.Server, url string, script []byte) {
	t.Helper()
	command := exec.CommandContext(t.Context(), server.Build.Program(t, "psql"), "-X", "-1", "-v", "ON_ERROR_STOP=1", "-f", "-", url)
	command.Stdin = bytes.NewReader(script)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("psql: %v\n%s", err, output)
	}
}

func testOwnMigrationTool(t *testing.T, d *database) {
	d.url = d.server.NewDatabase(t)
	names, err := fs.Glob(cepg.Migrations, "*")
	tt.Check(t, err)
	for _, name := range names {
		script, err := fs.ReadFile(cepg.Migrations, name)
		tt.Check(t, err)
		psql(t, d.server, d.url, script)
	}
	testEverydayUse(t, d)
}

func testDocumentedGrants(t *testing.T, d *database) {
	page, err := os.ReadFile("../../docs/postgres.md")
	tt.Check(t, err)
	grants := regexp.MustCompile(`(?m)^GRANT .*;$`).FindAll(page, -1)
	psql(t, d.server, d.url, slices.Concat([]byte("CREATE ROLE app LOGIN;"), bytes.Join(grants, nil)))
	d.url = strings.Replace(d.url, "postgres@", "app@", 1)
	testEverydayUse(t, d)
}
