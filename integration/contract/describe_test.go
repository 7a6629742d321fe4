package contract_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

const (
	// markup would be a list, a table cell, a script, a link and more, if it were not escaped.
	markup     = "1. a | b \\| <script>x</script> [c](d) *e* _f_ `g` &amp; ~~h~~ # ``` $(i) \"j\" 'k'"
	markupRule = "`|'$(true)\\"
)

var markupSchema = fmt.Sprintf(`syntax = "proto3";
import "buf/validate/validate.proto";
import "cloudevents/options.proto";
// %[1]s
message Marked {
  option (cloudevents.event) = {type: %[2]q subject: "{a}" extensions: {name: "x" description: %[1]q}};
  // %[1]s
  string a = 1 [(buf.validate.field).string.const = %[2]q];
  enum Kind { NONE = 0; } Kind kind = 2; repeated Marked more = 3;
}`, markup, markupRule)

func TestSchemaTextStaysText(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("marked.proto", markupSchema)
	schema := load(t, m, "marked.proto")
	catalogue := describe(t, schema, "markdown")

	var page bytes.Buffer
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	if err := markdown.Convert(catalogue, &page); err != nil {
		t.Fatal(err)
	}
	escape := strings.NewReplacer("&#34;", "&quot;", "&#39;", "'")
	for want, count := range map[string]int{
		"<td>" + escape.Replace(html.EscapeString(markup)) + "</td>": 3,
		"<p>" + escape.Replace(html.EscapeString(markup)) + "</p>":   1,
		"<td><code>" + markupRule + "</code></td>":                   2,
		`href="#Marked.Kind"`: 1,
		`id="Marked.Kind"`:    1,
	} {
		if got := strings.Count(page.String(), want); got != count {
			t.Errorf("%d times %s, want %d, in\n%s", got, want, count, &page)
		}
	}

	var event struct{ Type, Subject string }
	if err := json.Unmarshal([]byte(curlArguments(t, catalogue)[0][4]), &event); err != nil || event.Type != markupRule || event.Subject != markupRule {
		t.Errorf("the shell passed %+v: %v", event, err)
	}
	var document struct {
		Components struct {
			Messages map[string]struct{ Name, Description string }
		}
	}
	err := json.Unmarshal(describe(t, schema, "asyncapi"), &document)
	if got := document.Components.Messages["Marked"]; err != nil || got.Name != markupRule || got.Description != markup {
		t.Errorf("AsyncAPI has %+v: %v", got, err)
	}
}

func TestDescriptionsAreDeterministic(t *testing.T) {
	t.Parallel()
	m, changes := scratch.New(t), readChanges(t)
	schema := writeChanges(t, m, changes[len(changes)-10:])[1]
	for _, format := range []string{"asyncapi", "jsonschema", "markdown"} {
		if !bytes.Equal(describe(t, schema, format), describe(t, load(t, m, versions[1]), format)) {
			t.Errorf("%s differs between runs", format)
		}
	}
}

func TestAnImpossibleExampleSaysSo(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("a.proto", `syntax = "proto3"; import "buf/validate/validate.proto"; import "cloudevents/options.proto";
message Endless { option (cloudevents.event).type = "a"; Endless next = 1 [(buf.validate.field).required = true]; }
message Huge { option (cloudevents.event).type = "b"; repeated string all = 1 [(buf.validate.field).repeated.min_items = 1000000000]; }`)
	schema := load(t, m, "a.proto")
	if catalogue := describe(t, schema, "markdown"); bytes.Count(catalogue, []byte("do not satisfy every rule")) != 2 || len(catalogue) > 1<<17 {
		t.Errorf("%d bytes: %.2000s", len(catalogue), catalogue)
	}
	if bytes.Contains(describe(t, schema, "asyncapi"), []byte("examples")) {
		t.Error("AsyncAPI has an invalid example")
	}
}

func TestRangesOfInt64AreExact(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	number := func() int64 { return (r.Int64() >> r.IntN(64)) * (r.Int64N(2)*2 - 1) }
	ranges := make([][2]int64, 40)
	var fields strings.Builder
	for i := range ranges {
		a, b := number(), number()
		ranges[i] = [2]int64{min(a, b), max(a, b)}
		fmt.Fprintf(&fields, "optional int64 f%d = %[1]d [(buf.validate.field).int64 = {gte: %d, lte: %d}];\n", i+1, min(a, b), max(a, b))
	}
	m := scratch.New(t)
	m.Write("a.proto", `syntax = "proto3"; import "buf/validate/validate.proto"; import "cloudevents/options.proto";
message Ranged { option (cloudevents.event).type = "a";`+fields.String()+"}")
	files, err := generator.Description{Format: "jsonschema"}.Files(load(t, m, "a.proto"))
	if err != nil {
		t.Fatal(err)
	}
	schema := compileSchema(t, []byte(files["a.schema.json"]))
	for i, limits := range ranges {
		for range 30 {
			n := limits[r.IntN(2)]/(1+r.Int64N(2)*r.Int64N(10)) + number()>>r.IntN(64)
			for _, n := range []int64{n, limits[r.IntN(2)] + r.Int64N(3) - 1} {
				err := validate(t, schema, fmt.Appendf(nil, `{"specversion":"1.0","type":"a","id":"1","source":"/","data":{"f%d":"%d"}}`, i+1, n))
				if (err == nil) != (limits[0] <= n && n <= limits[1]) {
					t.Fatalf("%d in %v: %v", n, limits, err)
				}
			}
		}
	}
}
