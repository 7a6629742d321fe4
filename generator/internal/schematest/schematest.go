// Package schematest gives tests the model of a schema that they hold as text.
package schematest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Load returns the model of text, as the file a.proto. A mistake in it ends the test.
func Load(t testing.TB, text string) *model.Schema {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.proto"), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	request, err := compile.Request(t.Context(), []string{dir}, []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	schema, err := model.Load(request)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}
