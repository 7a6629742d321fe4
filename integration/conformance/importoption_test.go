//go:build interop

package conformance_test

import (
	"path/filepath"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

// With "import option", protoc-gen-go links neither the rules' types nor the package of a predefined rule.
func TestInteropRulesBehindImportOption(t *testing.T) {
	m := scratch.New(t)
	copyInto(t, m, "short/short.proto", "badge/badge.proto", "badge/badge_test.go")
	m.Run(m.Plugin(), "include", "include")
	m.Go("build", "-o", ".", "google.golang.org/protobuf/cmd/protoc-gen-go")
	m.Run(filepath.Join(scratch.Root(), ".tools/protoc/bin/protoc"), "-I", ".", "-I", "include",
		"--plugin=protoc-gen-go=./protoc-gen-go", "--go_out=paths=source_relative:.",
		"--plugin=protoc-gen-cloudevents="+m.Plugin(), "--cloudevents_out=paths=source_relative:.",
		"short/short.proto", "badge/badge.proto")
	m.Go("test", "./badge")
}
