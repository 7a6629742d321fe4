package scratch

import (
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/compile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/model"
)

// Schema returns the model of text, as the file a.proto. A mistake in it ends the test.
func Schema(t testing.TB, text string) *model.Schema {
	t.Helper()
	m := &Module{Dir: t.TempDir(), t: t}
	m.Write("a.proto", text)
	request, err := compile.Tree{Dir: m.Dir}.Request(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	schema, err := model.Load(request)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}
