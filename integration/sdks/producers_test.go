package sdks_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

// TestProducers generates code for the events of clouds and frameworks, and runs the test beside their schema.
func TestProducers(t *testing.T) {
	m := scratch.New(t)
	if err := os.CopyFS(filepath.Join(m.Dir, "producers"), os.DirFS("testdata/producers")); err != nil {
		t.Fatal(err)
	}
	if err := m.Generate("", "producers"); err != nil {
		t.Fatal(err)
	}
	m.Go("test", "-vet=off", "./producers")
}
