package generator_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/jsonschema"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/markdown"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/schematest"
)

func TestDescriptionsKeepEventsOfOneTypeApart(t *testing.T) {
	schema := schematest.Load(t, preamble+`
message A { option (cloudevents.event) = {type: "t" selector: {attribute: "topic" equals: "a/1"}}; }
message B { option (cloudevents.event) = {type: "t" selector: {attribute: "topic" equals: "b"} extensions: {name: "topic"}}; }`)
	files, err := jsonschema.Files(schema)
	if err != nil {
		t.Fatal(err)
	}
	catalogue := string(markdown.Document(schema, "Events"))
	for name, topic := range map[string]string{"t@a%2F1.schema.json": "a/1", "t@b.schema.json": "b"} {
		var described struct {
			Required   []string
			Properties map[string]struct{ Enum []string }
		}
		if err := json.Unmarshal([]byte(files[name]), &described); err != nil {
			t.Fatalf("%s, among %v: %v", name, slices.Sorted(maps.Keys(files)), err)
		}
		if !slices.Contains(described.Required, "topic") || !slices.Equal(described.Properties["topic"].Enum, []string{topic}) {
			t.Errorf("%s does not demand its topic: %+v", name, described)
		}
		for _, want := range []string{"t (topic=" + topic + ")", "| `topic` | String | yes | `" + topic + "`", `"topic": "` + topic + `"`} {
			if !strings.Contains(catalogue, want) {
				t.Errorf("the catalogue lacks %s", want)
			}
		}
	}
}
