package breaking_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/breaking"
)

func TestEventsOfOneTypeAreComparedBySelector(t *testing.T) {
	message := func(name, options, field string) string {
		return fmt.Sprintf("message %s { option (cloudevents.event) = {type: \"t\" %s}; %s f = 1; }\n", name, options, field)
	}
	topic := func(value string) string { return `selector: {attribute: "topic" equals: "` + value + `"}` }
	a, b, plain := message("A", topic("a"), "string"), message("B", topic("b"), "bool"), message("A", "", "string")
	const changed = "event-selector-changed "
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"reordered":        {a + b, b + a, nil},
		"sibling added":    {a, a + b, nil},
		"message renamed":  {a + b, message("C", topic("a"), "string") + b, nil},
		"sibling removed":  {a + b, a, []string{"event-removed new"}},
		"payload changed":  {a + b, a + message("B", topic("b"), "string"), []string{"field-type-changed both"}},
		"value changed":    {a + b, message("A", topic("c"), "string") + b, []string{changed + "both"}},
		"selector added":   {plain, a, []string{changed + "new"}},
		"selector removed": {a, plain, []string{changed + "old"}},
		"already sent":     {message("A", `extensions: {name: "topic" value: "a"}`, "string"), a, nil},
	} {
		var got []string
		for _, f := range breaking.Compare(load(t, c.before), load(t, c.after)) {
			got = append(got, f.Rule.ID+" "+[]string{"", "new", "old", "both"}[f.Breaks])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
