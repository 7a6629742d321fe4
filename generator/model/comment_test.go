package model_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/compile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/model"
)

func TestEveryStyleOfCommentGivesTheSameProse(t *testing.T) {
	const paragraphs = "One.\n\nTwo."
	for comment, want := range map[string]string{
		"// One.\n//\n// Two.":           paragraphs,
		"/// One.\n///\n/// Two.":        paragraphs,
		"/* One.\n\n   Two. */":          paragraphs,
		"/**\n * One.\n *\n * Two.\n */": paragraphs,
		"/** One. */":                    "One.",
		"//* one\n//* two":               "* one\n* two",
		"// / is the root":               "/ is the root",
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			dir := t.TempDir()
			text := `syntax = "proto3"; import "cloudevents/options.proto";` + "\n" + comment + "\n" + `message E { option (cloudevents.event).type = "e"; }`
			if err := os.WriteFile(filepath.Join(dir, "a.proto"), []byte(strings.ReplaceAll(text, "\n", newline)), 0o666); err != nil {
				t.Fatal(err)
			}
			request, err := compile.Tree{Dir: dir}.Request(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			schema, err := model.Load(request)
			if err != nil {
				t.Fatal(err)
			}
			if got := model.Prose(schema.Events()[0].Message.Comments); got != want {
				t.Errorf("%q with %q: got %q, want %q", comment, newline, got, want)
			}
		}
	}
}
