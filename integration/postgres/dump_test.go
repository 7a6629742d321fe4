//go:build interop

package postgres

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

// leaveWorkOfEveryKind fills every table, as a system that is stopped in the middle of its work would.
// finishWorkOfEveryKind expects exactly this, also from dumps of earlier releases, so only add to both.
func leaveWorkOfEveryKind(t *testing.T, d *database) {
	q := d.openTopic(t, "orders", 4)
	q.mustExec(t, "CREATE TABLE effects (applied bigserial, number integer, key text)")
	tt.Send(t, q, tt.NewEvents(0, 10, tt.Keys(5))...)
	consumer := q.run(t, q.config(tt.Billing), cepg.Once(q.db, tt.Billing, runtime.HandlerFunc(func(ctx context.Context, e *runtime.Event) error {
		switch tt.NumberOf(e) {
		case 2:
			return runtime.RetryAfter(tt.ErrDown, time.Second)
		case 8, 9:
			return runtime.Permanent(errors.New("refused\x00"))
		}
		return applyEffect(ctx, e)
	})))
	tt.AwaitLetters(t, consumer.Consumer, 2)
	tt.AwaitBacklog(t, consumer.Consumer, 2)
	consumer.Stop(t)
	_, err := consumer.Resend(t.Context(), func(letter cedelivery.DeadLetter) bool { return letter.Event.ID == "8" })
	tt.Check(t, err)
	tt.Send(t, q, tt.NewEvent(0, "key0"), tt.NewEvent(10, "key0"))
	tt.Send(t, q.At(time.Now()), tt.NewEvent(11, "key1"))
	tt.Send(t, q.At(time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)), tt.NewEvent(99, "key1"))
	tt.Send(t, d.openTopic(t, "awkward", 1), awkwardEvents(t)...)
}

func finishWorkOfEveryKind(t *testing.T, d *database) {
	q := d.openTopic(t, "orders", 4)
	tt.Check(t, cepg.Migrate(t.Context(), q.db))
	cfg := q.config(tt.Billing)
	consumer, err := cepg.NewConsumer(q.db, cfg)
	tt.Check(t, err)
	tt.AwaitBacklog(t, consumer, 6)
	if letter := tt.AwaitLetters(t, consumer, 1)[0]; letter.Event.ID != "9" || letter.Cause != "refused\x00" || letter.Attempts != 1 ||
		letter.Time.IsZero() || !strings.HasSuffix(letter.Origin, "@10") {
		t.Errorf("the dead letter is %+v", letter)
	}
	tt.ResendAll(t, consumer, 1)
	tt.Send(t, q, tt.NewEvents(12, 20, tt.Keys(5))...)
	// A key has to stay in its partition, or events from before and after an upgrade could swap.
	if split := count(t, q.client, `(
		SELECT FROM (SELECT partition, attributes FROM cloudevents.events UNION ALL
			SELECT partition, attributes FROM cloudevents.staged WHERE topic = 'orders') e
		GROUP BY attributes->'extensions'->>'partitionkey' HAVING count(DISTINCT partition) > 1) split`); split > 0 {
		t.Errorf("%d keys have changed their partition", split)
	}

	ledger := tt.NewLedger(func(ctx context.Context, e *runtime.Event, _ int) error {
		if e.ID == "2" && cedelivery.Attempt(ctx) == 1 {
			t.Error("the attempts of event 2 were forgotten")
		}
		return cepg.Once(q.db, tt.Billing, applyEffect, cepg.WithInboxRetention(200*365*24*time.Hour)).Handle(ctx, e)
	})
	running := tt.Run(t, consumer, ledger)
	tt.AwaitBacklog(t, consumer, 0)
	running.Stop(t)
	effects := value[string](t, q.client, "SELECT count(*) || ' of ' || count(DISTINCT number) FROM effects")
	if effects != "20 of 20" || ledger.Count() != 15 || ledger.Duplicates() > 0 || count(t, q.client, "cloudevents.scheduled") != 1 {
		t.Errorf("got %s effects, after %d events with %d duplicates", effects, ledger.Count(), ledger.Duplicates())
	}

	awkward, got, want := d.openTopic(t, "awkward", 2), &recorder{}, awkwardEvents(t)
	awkward.run(t, awkward.config(tt.Billing), got)
	for i, e := range got.await(t, len(want)) {
		wantSameEvent(t, e, want[i])
	}
}

func dump(t *testing.T, d *database) []byte {
	script, err := exec.CommandContext(t.Context(), d.server.Build.Program(t, "pg_dump"), "--no-owner", d.url).Output()
	tt.Check(t, err)
	// Only recent versions of psql know these lines.
	return regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`).ReplaceAll(script, nil)
}

func restoreAndFinish(t *testing.T, server *pgtest.Server, script []byte) {
	restored := &database{server, pgxPool, server.NewDatabase(t)}
	psql(t, server, restored.url, script)
	finishWorkOfEveryKind(t, restored)
}

var saveDump = flag.String("savedump", "", "a new file for the dump that the restore test makes")

func testDumpAndRestore(t *testing.T, d *database, other *pgtest.Server) {
	leaveWorkOfEveryKind(t, d)
	// The old cluster's transaction ids can be before or after those of the new one.
	open(t, pgxPool, d.url, 1).mustExec(t, "UPDATE cloudevents.staged SET xid = (3 + number % 2 * 900000000)::text::xid8")
	script := dump(t, d)
	restoreAndFinish(t, other, script)
	if *saveDump != "" {
		tt.Check(t, os.WriteFile(*saveDump, script, 0o644))
	}
}

func testStoredDumps(t *testing.T, server *pgtest.Server) {
	paths, err := filepath.Glob("../../testdata/postgres/*.sql")
	if len(paths) == 0 {
		t.Fatal("there is no stored dump:", err)
	}
	for _, path := range paths {
		script, err := os.ReadFile(path)
		tt.Check(t, err)
		restoreAndFinish(t, server, script)
	}
}
