package jetstream

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// documentedPermissions are those of docs/jetstream.md, for a consumer that also
// creates what it needs and resends its own dead letters.
func documentedPermissions(t *testing.T) []string {
	page, err := os.ReadFile("../../docs/jetstream.md")
	tt.Check(t, err)
	_, section, _ := strings.Cut(string(page), "## Permissions")
	section, _, _ = strings.Cut(section, "\n## ")
	var subjects []string
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "| `") {
			subjects = append(subjects, strings.Split(line, "`")[1])
		}
	}
	return subjects
}

// restrictedTopic is the stream ORDERS for consumers that may publish only to some subjects.
func restrictedTopic(t *testing.T, allowed []string) *topic {
	list, err := json.Marshal(allowed)
	tt.Check(t, err)
	s := natstest.StartWith(t, fmt.Sprintf(`
		authorization {users: [{user: admin}, {user: billing, password: test, permissions: {publish: %s, subscribe: "_INBOX.>"}}]}
		no_auth_user: admin`, strings.ReplaceAll(string(list), `\u003e`, ">")))
	n := newTopic(t, s.URL(), jetstream.StreamConfig{Name: "ORDERS"})
	return n.at(strings.Replace(s.URL(), "://", "://billing:test@", 1))
}

func TestAccess(t *testing.T) {
	t.Parallel()
	tt.Suite[[]string]{
		"the documented permissions suffice": func(t *testing.T, allowed []string) { roundTripLetter(t, restrictedTopic(t, allowed)) },
		"no STREAM.NAMES":                    testMissingPermission("$JS.API.STREAM.NAMES", "$JS.API.STREAM.NAMES"),
		"no dead-letter subjects":            testMissingPermission("_DEADLETTER.ORDERS.billing.*", "_DEADLETTER.ORDERS.billing.dead"),
		"another account":                    testOtherAccount,
	}.Run(t, "users", documentedPermissions)
}

func testMissingPermission(missing, named string) func(*testing.T, []string) {
	return func(t *testing.T, allowed []string) {
		n := restrictedTopic(t, slices.DeleteFunc(allowed, func(subject string) bool { return subject == missing }))
		tt.WantError(t, n.refusal(t, billing), fmt.Sprintf("Permissions Violation for Publish to %q", named))
	}
}

func testOtherAccount(t *testing.T, _ []string) {
	s := natstest.StartWith(t, `
		accounts {
			SHOP {
				users: [{user: shop}], jetstream: enabled
				exports: [{service: "$JS.API.>", response_type: stream}, {service: "$JS.ACK.>"}, {service: "_DEADLETTER.>"}]
			}
			BILLING {
				users: [{user: billing, password: test}]
				imports: [
					{service: {account: SHOP, subject: "$JS.API.>"}, to: "shop.API.>"}
					{service: {account: SHOP, subject: "$JS.ACK.>"}}
					{service: {account: SHOP, subject: "_DEADLETTER.>"}}
				]
			}
			AUDIT {
				users: [{user: audit, password: test}]
				imports: [{service: {account: SHOP, subject: "$JS.API.>"}, to: "shop.API.>"}]
			}
		}
		no_auth_user: shop`)
	n := newTopic(t, s.URL(), jetstream.StreamConfig{})
	n.apiPrefix = "shop.API"
	as := func(user string) *topic { return n.at(strings.Replace(s.URL(), "://", "://"+user+":test@", 1)) }
	roundTripLetter(t, as("billing"))
	tt.WantError(t, as("audit").refusal(t, "audit"), "an import of that subject")
}
