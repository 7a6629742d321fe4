package breaking_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/breaking"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/schematest"
)

// load compiles a schema, whose lines keep their numbers.
func load(t *testing.T, text string) *model.Schema {
	t.Helper()
	const head = `syntax = "proto3"; import "buf/validate/validate.proto"; import "cloudevents/options.proto";`
	return schematest.Load(t, head+text)
}

func TestFindingsAreOnTheLineOfTheirOption(t *testing.T) {
	const old = `
option (cloudevents.defaults).source = "/old";
message A {
  option (cloudevents.event) = {
    subject: "old"
    type: "a.old"
    aliases: "a"
    partition_key: "key"
  };
}
message B { option (cloudevents.event).type = "b"; }
message C { option (cloudevents.event).type = "c"; }`
	now := strings.NewReplacer(
		`"a"`, `"a.old"`, "old", "new", `partition_key: "key"`, "",
		`option (cloudevents.event).type = "b";`, "", `message C { option (cloudevents.event).type = "c"; }`, "",
	).Replace(old)
	var got []string
	for _, f := range breaking.Compare(load(t, old), load(t, now)) {
		got = append(got, fmt.Sprint(f.Position.Line, " ", f.Rule.ID, " ", f.InOld))
	}
	want := []string{
		"2 template-changed false", "4 template-changed false", "5 template-changed false", "6 event-type-aliased false",
		"7 event-alias-removed false", "11 event-removed false", "12 event-removed true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestPatternsAreComparedByWhatTheyMatch(t *testing.T) {
	patterns := []string{
		`^[ab]+$`, `^(a|b)(a*b*)*$`, `^[a-z]{2,3}$`, `^[a-z]{3}$`, `(?i)^[A-B]+$`, `(?i)a`, `a`, `^a`, `\ba`, `(?m)^a$`, `.`, `^.*$`,
		`^[^-]*$`, `.?`,
	}
	texts := []string{""}
	for i := 0; len(texts[i]) < 4; i++ {
		for _, letter := range "abzA-\n" {
			texts = append(texts, texts[i]+string(letter))
		}
	}
	matched := make([][]bool, len(patterns))
	for i, pattern := range patterns {
		re := regexp.MustCompile(pattern)
		for _, text := range texts {
			matched[i] = append(matched[i], re.MatchString(text))
		}
	}

	// The field on line n+2 changes from one pattern to another.
	var fields [2]string
	want := make([]breaking.Side, len(patterns)*len(patterns))
	for n := range want {
		from, to := n/len(patterns), n%len(patterns)
		for side, i := range []int{from, to} {
			fields[side] += fmt.Sprintf("\nstring f%d = %[1]d [(buf.validate.field).string.pattern = %q];", n+1, patterns[i])
		}
		for i := range texts {
			if matched[from][i] && !matched[to][i] {
				want[n] |= breaking.NewReceivers
			} else if matched[to][i] && !matched[from][i] {
				want[n] |= breaking.OldReceivers
			}
		}
	}
	got := make([]breaking.Side, len(want))
	for _, f := range breaking.Compare(load(t, event(fields[0])), load(t, event(fields[1]))) {
		got[f.Position.Line-2] |= f.Breaks
	}
	for n := range want {
		if got[n] != want[n] {
			t.Errorf("from %s to %s: breaks %b, want %b", patterns[n/len(patterns)], patterns[n%len(patterns)], got[n], want[n])
		}
	}
}

func TestPatternsTooHardToCompareAreReported(t *testing.T) {
	const field = `string a = 1 [(buf.validate.field).string.pattern = "a%s{40}$"];`
	findings := breaking.Compare(load(t, event(fmt.Sprintf(field, "[ab]"))), load(t, event(fmt.Sprintf(field, "[a-c]"))))
	if len(findings) != 1 || findings[0].Breaks&breaking.OldReceivers == 0 {
		t.Errorf("got %v", findings)
	}
}

func TestTheSameRulesCanChangeTheirMeaning(t *testing.T) {
	const field = `string a = 1 [(buf.validate.field).string.min_len = 1];`
	findings := breaking.Compare(load(t, event(field)), load(t, event(field+`option (buf.validate.message).oneof = {fields: "a"};`)))
	if len(findings) != 1 || findings[0].Rule.ID != "rules-loosened" {
		t.Errorf("got %v", findings)
	}
}

func event(body string) string {
	return `message E { option (cloudevents.event).type = "e";` + body + "}"
}
