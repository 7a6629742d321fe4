//go:build interop

package cectl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

func TestInteropApacheKafka(t *testing.T) {
	t.Parallel()
	newTopic := kafkaTopics(kafkatest.StartApache(t), 2)
	t.Run("tail", func(t *testing.T) { testTailAndReplay(t, newTopic) })
	t.Run("repair", func(t *testing.T) { testRepair(t, newTopic(t)) })
}

func TestInteropPostgres(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, pgtest.Debian)
	url := server.NewDatabase(t)
	cectl(t, "status", url, "--topic", "orders").fails(1, "run cectl migrate")
	cectl(t, "migrate", url).succeeds()
	cectl(t, "migrate", url).succeeds()
	newTopic := postgresTopics(url)
	testBroker(t, newTopic)

	t.Run("PgBouncer", func(t *testing.T) {
		tp := newTopic(t)
		tp.url = server.StartPgBouncer(t, url, 2)
		testRepair(t, tp)
	})
	t.Run("printed migrations", func(t *testing.T) {
		url := server.NewDatabase(t)
		_, err := pgtest.Pool(t, url).Exec(t.Context(), cectl(t, "migrate", url, "--print").succeeds())
		tt.Check(t, err)
		cectl(t, "send", url, "--topic", "orders", "--schema", ordersSchema, "--type", "OrderCreated", "--example").succeeds()
	})
	t.Run("abandoned consumer", func(t *testing.T) {
		tp := newTopic(t)
		old := tp.run(t, "old", new(inbox))
		old.AwaitReady(t)
		old.Stop(t)
		tp.send(t, shipped(t, 1))
		_, err := pgtest.Pool(t, url).Exec(t.Context(), "UPDATE cloudevents.staged SET sent_at = now() - interval '3 days' WHERE topic = $1", tp.name)
		tt.Check(t, err)
		status := tp.cectl(t, "status", "-o", "text").exits(0)
		wantText(t, status.stdout.String()+status.stderr.String(), "3d00h", "delete-consumer")

		tp.cectl(t, "delete-consumer", "--consumer", "old").fails(2, "--yes")
		tp.cectl(t, "delete-consumer", "--consumer", "olde", "--yes").fails(1, `"old"`)
		wantText(t, tp.cectl(t, "delete-consumer", "--consumer", "old", "--yes").exits(0).stderr.String(), "backlog of 1 event")
		wantEqual(t, "the status", tp.cectl(t, "status").succeeds(), "")
	})
}

func TestInteropPostgresPassword(t *testing.T) {
	t.Parallel()
	rules := "local all all trust\nhost all postgres all trust\nhost all all all scram-sha-256\n"
	server := pgtest.Start(t, pgtest.Debian)
	url := server.NewDatabase(t)
	pool := pgtest.Pool(t, url)
	for _, statement := range []string{
		"CREATE ROLE oncall LOGIN SUPERUSER PASSWORD '" + password + "'",
		fmt.Sprintf("DO $$ BEGIN EXECUTE format('COPY (SELECT unnest(string_to_array(%%L, chr(10)))) TO %%L', '%s', current_setting('hba_file')); END $$", rules),
		"SELECT pg_reload_conf()",
	} {
		_, err := pool.Exec(t.Context(), statement)
		tt.Check(t, err)
	}
	as := func(userinfo string) string { return strings.Replace(url, "//postgres@", "//"+userinfo+"@", 1) }
	tt.Eventually(t, "the server asks for a password", func() bool { return cectl(t, "migrate", as("oncall")).Run() != nil })

	wantNoSecret(t, cectl(t, "migrate", as("oncall:"+escapedPassword)).exits(0))
	cectl(t, "migrate", as("oncall"), "--password-file", writeFile(t, password+"\r\n")).succeeds()
	cectl(t, "migrate", as("oncall")).withEnv("PGPASSWORD=" + password).succeeds()
	for _, wrong := range []string{as("oncall:" + token), as("oncall") + "&password=" + token} {
		p := cectl(t, "migrate", wrong)
		p.fails(1, "authentication failed")
		wantNoSecret(t, p)
	}
}

func postgresTopics(url string) func(testing.TB) *topic {
	return func(t testing.TB) *topic {
		name, pool := tt.UniqueName(), pgtest.Pool(t, url)
		db := cepg.Pgx(pool)
		sender, err := cepg.NewSender(db, name)
		tt.Check(t, err)
		return &topic{
			url: url, name: name, sender: sender, startsWithFirstEvent: true,
			consumer: func(group string) (*cedelivery.Consumer, error) {
				return cepg.NewConsumer(db, cepg.ConsumerConfig{Topic: name, Group: group, Policy: quietPolicy})
			},
			footprint: func() string {
				groups, err := cepg.Consumers(t.Context(), db, name)
				tt.Check(t, err)
				return fmt.Sprint(groups)
			},
		}
	}
}
