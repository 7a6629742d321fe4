//go:build interop

package postgres

import (
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/pgtest"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func TestInteropSharedSuiteOnPgx(t *testing.T) {
	t.Parallel()
	tt.RunBroker(t, newDatabase(t, pgtest.Start(t, pgtest.V18), pgxPool))
}

func TestInteropSharedSuiteOnLibPQ(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, pgtest.Start(t, pgtest.Debian), libPQ)
	tt.RunQueue(t, func(t *testing.T) tt.Queue { return db.NewTopic(t) })
}

func TestInteropChaos(t *testing.T) {
	t.Parallel()
	tt.RunChaos(t, newDatabase(t, pgtest.Start(t, pgtest.Debian), pgxStdlib))
}
