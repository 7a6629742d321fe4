//go:build interop

package postgres

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
)

func testOrdersExample(t *testing.T, server *pgtest.Server) {
	url := server.NewDatabase(t)
	example := exec.CommandContext(t.Context(), "go", "-C", "../..", "run", "./examples/orders", "-transport", "postgres", "-address", url)
	output, err := example.CombinedOutput()
	if err != nil || bytes.Count(output, []byte("billing: received")) != 4 {
		t.Fatalf("%v, and it printed:\n%s", err, output)
	}
	c := open(t, pgxPool, url, 1)
	if orders, entries := count(t, c, "orders"), count(t, c, "billing_entries JOIN orders ON id = order_id"); orders != 2 || entries != 4 {
		t.Errorf("there are %d orders and %d billing entries, want 2 and 4", orders, entries)
	}
}
