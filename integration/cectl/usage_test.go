package cectl

import (
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestWrongUsageExitsWithTwo(t *testing.T) {
	t.Parallel()
	url, _ := startReceiver(t)
	for line, phrase := range map[string]string{
		"":                                     "expected one of",
		"stauts":                               `did you mean "status"`,
		"status":                               "URL",
		"status localhost:9092 --topic t":      "kafka://",
		"status kafka://BROKER":                "--topic",
		"status kafka://BROKER/orders":         "--topic",
		"status URL":                           "does not apply to HTTP",
		"migrate nats://BROKER":                "does not apply to NATS",
		"tail URL --from yesterday":            "--from",
		"tail URL --count 0":                   "--count",
		"tail URL --creds a.creds":             "--creds does not apply",
		"send URL":                             "--example",
		"send URL --example":                   "--schema",
		"send URL --example -d {}":             "--example",
		"send URL --events a --type t":         "--type",
		"send URL -s a --type t -d 1 --attr x": "NAME=VALUE",
		"check a.json":                         "--schema",
		"dead list nats://BROKER --topic t":    "--consumer",
		"dead resend nats://BROKER -t t -c c --all --id 1": "--all",
		"dead resend nats://BROKER -t t -c c --id 1 -d {}": "--schema",
	} {
		line = strings.NewReplacer("URL", url, "BROKER", strings.TrimPrefix(url, "http://")).Replace(line)
		cectl(t, strings.Fields(line)...).fails(2, phrase, "--help")
	}
}

func TestEveryCommandHasExamples(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"", "send", "tail", "check", "status", "dead", "dead list", "dead show", "dead resend", "dead discard", "migrate", "delete-consumer",
	} {
		wantText(t, cectl(t, strings.Fields(command+" --help")...).succeeds(), "Example", "    cectl "+command)
	}
}

// loopbackPort returns an address where nobody answers. A silent one accepts connections, and a closed one refuses them.
func loopbackPort(t *testing.T, silent bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	tt.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	if !silent {
		tt.Check(t, listener.Close())
	}
	return listener.Addr().String()
}

func TestAnUnreachableServerGetsOneLine(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "nats", "kafka", "postgres"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			send := func(address string, args ...string) *process {
				if scheme != "http" {
					args = append(args, "--topic", "orders")
				}
				url := scheme + "://oncall:" + escapedPassword + "@" + address
				return cectl(t, append([]string{"send", url, "--events", "-"}, args...)...).withInput(eventLine(1))
			}
			closed, silent := loopbackPort(t, false), loopbackPort(t, true)
			refused, ignored := send(closed), send(silent, "--timeout", "300ms")
			refused.fails(1, scheme+"://"+closed, "connection refused")
			ignored.fails(1, scheme+"://"+silent, "no answer within 300ms")
			wantNoSecret(t, refused)
			wantNoSecret(t, ignored)
		})
	}
}

func TestThePluginLinksNoBroker(t *testing.T) {
	t.Parallel()
	packages, err := exec.Command("go", "list", "-C", scratch.Root(), "-deps", "./cmd/protoc-gen-cloudevents").Output()
	tt.Check(t, err)
	for _, client := range []string{"nats-io", "franz-go", "jackc"} {
		if strings.Contains(string(packages), client) {
			t.Errorf("the plugin links %s", client)
		}
	}
}

func TestAURLMayListSeveralServers(t *testing.T) {
	t.Parallel()
	for _, tp := range []*topic{natsTopics(natstest.Start(t))(t), kafkaTopics(kafkatest.StartFake(t), 1)(t)} {
		tp.url = strings.Replace(tp.url, "://", "://"+loopbackPort(t, false)+",", 1)
		tp.cectl(t, "send", "--events", "-").withInput(eventLine(1)).succeeds()
	}
}
