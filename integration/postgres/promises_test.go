//go:build interop

package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// TestInteropPromises runs each scenario in a database of its own, on both
// versions of the server and with each driver.
func TestInteropPromises(t *testing.T) {
	t.Parallel()
	debian, v18 := pgtest.Start(t, pgtest.Debian), pgtest.Start(t, pgtest.V18)
	on := func(server *pgtest.Server, d driver) func(*testing.T) *database {
		return func(t *testing.T) *database { return newDatabase(t, server, d) }
	}
	all := tt.Suite[*database]{}
	for _, suite := range []tt.Suite[*database]{sendingSuite, groupSuite, onceSuite, schemaSuite, poolSuite} {
		maps.Copy(all, suite)
	}
	all.Run(t, "18 with pgx", on(v18, pgxPool))
	all.Run(t, "Debian with lib-pq", on(debian, libPQ))
	sendingSuite.Run(t, "Debian with pgx under database-sql", on(debian, pgxStdlib))
	relaySuite.Run(t, "relay", on(debian, pgxPool))
	processSuite.Run(t, "processes", on(v18, pgxPool))
	t.Run("a dump is restored into a new cluster", func(t *testing.T) { testDumpAndRestore(t, newDatabase(t, debian, pgxPool), v18) })
	t.Run("stored dumps", func(t *testing.T) { testStoredDumps(t, debian); testStoredDumps(t, v18) })
	t.Run("the orders example", func(t *testing.T) { testOrdersExample(t, debian) })
}

// recorder is a handler that keeps what it gets, in order.
type recorder struct {
	mu     sync.Mutex
	events []*runtime.Event
}

func (r *recorder) Handle(_ context.Context, e *runtime.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
	return nil
}

func (r *recorder) await(t *testing.T, count int) (events []*runtime.Event) {
	t.Helper()
	tt.Eventually(t, fmt.Sprint(count, " events have arrived"), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		events = slices.Clone(r.events)
		return len(events) >= count
	})
	return events
}

// want waits for as many events as there are numbers, and checks that they are those, in that order.
func (r *recorder) want(t *testing.T, numbers ...int) {
	t.Helper()
	var got []int
	for _, e := range r.await(t, len(numbers)) {
		got = append(got, tt.NumberOf(e))
	}
	if !slices.Equal(got, numbers) {
		t.Fatalf("got the events %v, want %v", got, numbers)
	}
}

// ordered returns an event whose key is that of all others from this function.
func ordered(number int) *runtime.Event { return tt.NewEvent(number, "one") }

func count(t testing.TB, c *client, table string) int {
	t.Helper()
	return value[int](t, c, "SELECT count(*) FROM "+table)
}

func awaitCount(t testing.TB, c *client, table string, want int) {
	t.Helper()
	tt.Eventually(t, fmt.Sprint(table, " has ", want, " rows"), func() bool { return count(t, c, table) == want })
}

func wantIs(t *testing.T, err, cause error) {
	t.Helper()
	if !errors.Is(err, cause) {
		t.Errorf("got the error %v, want %v", err, cause)
	}
}
