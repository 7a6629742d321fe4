package contract_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

const billingSchema = `syntax = "proto3";
package billing;
import "cloudevents/options.proto";
import "google/protobuf/empty.proto";
import "order.proto";
// Takes the money.
service Billing {
  option (cloudevents.consumer) = {};
  // Reserves the total.
  rpc Ordered(shop.Ordered) returns (google.protobuf.Empty);
}
`

func writeServices(m *scratch.Module, dir string) {
	m.Write(dir+"/buf.yaml", "version: v2\nmodules: [{path: shop}, {path: billing}]\n")
	m.Write(dir+"/shop/money.proto", moneySchema)
	m.Write(dir+"/shop/order.proto", orderSchema)
	m.Write(dir+"/billing/billing.proto", billingSchema)
}

func TestBreakingNamesServices(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	writeServices(m, "old")
	writeServices(m, "new")
	m.Write("new/shop/order.proto", tightenedSchema)
	expect(t, m, ".", "breaking --against old new", 1, "\n    services: billing.Billing\n")
	expect(t, m, ".", "breaking --against old new --format github", 1, "%0Aservices: billing.Billing%0A")
	expect(t, m, ".", "breaking --against old new --format json", 1, "\"services\": [\n      \"billing.Billing\"\n")
	expect(t, m, ".", "breaking --against old/shop new/shop --format json", 1, `"services": []`)

	// The service's own module is checked for the events that it imports, for as long as it receives them.
	expect(t, m, ".", "breaking --against old/billing new/billing", 1, "new/shop/order.proto:8:3: error: Ordered.code")
	m.Write("new/billing/billing.proto", strings.Replace(billingSchema, "rpc", "// rpc", 1))
	expect(t, m, ".", "breaking --against old/billing new/billing", 0, "")
}

func TestDescriptionsShowWhoReceivesWhat(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	writeServices(m, "api")
	catalogue := describe(t, m, "markdown", "api")
	for _, want := range []string{
		"Received by [billing.Billing](#billing.Billing).", "Received by no service of this schema.", `<a id="billing.Billing">`,
		"| [Ordered](#shop.Ordered) | `Ordered` | Reserves the total. |",
		"```mermaid\nflowchart LR\n", `event1(["Ordered<br>ordered"])`, `service0["billing.Billing"]`, "event1 --> service0\n```",
	} {
		if !bytes.Contains(catalogue, []byte(want)) {
			t.Errorf("no %s in\n%s", want, catalogue)
		}
	}

	const receive = "receive-billing.Billing.Ordered"
	for target, want := range map[string][]string{
		"api":         {receive, "send-shop.Ordered", "send-shop.Paid"},
		"api/billing": {receive},
	} {
		document := readAsyncAPI(t, describe(t, m, "asyncapi", target))
		if got := slices.Sorted(maps.Keys(document.Operations)); !slices.Equal(got, want) {
			t.Errorf("%s has the operations %q, want %q", target, got, want)
		}
		operation := document.Operations[receive]
		if operation.Action != "receive" || operation.Channel.Ref != "#/channels/shop.Ordered" ||
			len(document.Channels["shop.Ordered"].Messages) == 0 {
			t.Errorf("%s has %+v and %+v", target, operation, document.Channels)
		}
	}
}

func TestTheFlowOfALargeSchemaIsDrawnForEachService(t *testing.T) {
	t.Parallel()
	var schema, methods strings.Builder
	schema.WriteString(`syntax = "proto3"; import "cloudevents/options.proto"; message None {}`)
	for i := range 150 {
		fmt.Fprintf(&schema, "message E%d { option (cloudevents.event).type = \"e\\\"<%[1]d>`\"; }\n", i)
		fmt.Fprintf(&methods, "rpc On%d(E%[1]d) returns (None);\n", i)
	}
	for i := range 4 {
		fmt.Fprintf(&schema, "service S%d { option (cloudevents.consumer) = {}; %s }", i, &methods)
	}
	m := scratch.New(t)
	m.Write("a.proto", schema.String())
	catalogue := describe(t, m, "markdown", "a.proto")
	diagrams := bytes.Count(catalogue, []byte("```mermaid"))
	if diagrams != 4 || !bytes.Contains(catalogue, []byte(`(["E7<br>e#34;#60;7#62;#96;"])`)) {
		t.Errorf("%d diagrams, or a label is not escaped", diagrams)
	}
}
