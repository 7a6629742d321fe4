package breaking_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/breaking"
)

func TestFindingsNameTheServicesThatTheyBreak(t *testing.T) {
	service := func(name string, events ...string) string {
		text := "service " + name + " { option (cloudevents.consumer) = {};"
		for _, event := range events {
			text += " rpc On" + event + "(" + event + ") returns (None);"
		}
		return text + " }\n"
	}
	const eventC = `message C { option (cloudevents.event).type = "c"; bool own = 1; }`
	const events = `
message A { option (cloudevents.event).type = "a"; Shared shared = 1; }
message B { option (cloudevents.event).type = "b"; Outer outer = 1; }
message Outer { Outer next = 1; repeated Shared shared = 2; }
message Shared { string code = 1 [(buf.validate.field).string.min_len = 2]; }
message None {}
` + eventC
	kept := service("OnlyA", "A") + service("OnlyB", "B")
	before := events + kept + service("Retired", "A", "C")
	after := events + kept + service("Added", "B")
	for _, test := range []struct {
		old, now string
		want     []string
	}{
		{"min_len = 2", "min_len = 3", []string{"Added", "OnlyA", "OnlyB"}},
		{"min_len = 2", "min_len = 1", []string{"OnlyA", "OnlyB", "Retired"}},
		{"next = 1", "next = 3", []string{"Added", "OnlyB"}},
		{`.type = "a"`, `.type = "z"`, []string{"OnlyA", "Retired"}},
		{`.type = "b"`, ` = {type: "z" aliases: "b"}`, []string{"OnlyB"}},
		{`.type = "c"`, ` = {type: "c" extensions: {name: "x" required: true}}`, nil},
		{eventC, "", []string{"Retired"}},
	} {
		findings := breaking.Compare(load(t, before), load(t, strings.Replace(after, test.old, test.now, 1)))
		if len(findings) != 1 || !slices.Equal(findings[0].Services, test.want) {
			t.Errorf("%q to %q: got %+v, want one finding for %q", test.old, test.now, findings, test.want)
		}
	}
}
