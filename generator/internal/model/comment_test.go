package model_test

import (
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/schematest"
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
			text := `syntax = "proto3"; import "cloudevents/options.proto";` + "\n" + comment + "\n" + `message E { option (cloudevents.event).type = "e"; }`
			schema := schematest.Load(t, strings.ReplaceAll(text, "\n", newline))
			if got := model.Prose(schema.Events()[0].Message.Comments); got != want {
				t.Errorf("%q with %q: got %q, want %q", comment, newline, got, want)
			}
		}
	}
}
