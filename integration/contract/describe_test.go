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
	catalogue := describe(t, m, "markdown", "marked.proto")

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
	if err := json.Unmarshal([]byte(curlArguments(t, catalogue)[0][4]), &event); err != nil || event.Type != markupRule ||
		event.Subject != markupRule {
		t.Errorf("the shell passed %+v: %v", event, err)
	}
	var document struct {
		Components struct {
			Messages map[string]struct{ Name, Description string }
		}
	}
	err := json.Unmarshal(describe(t, m, "asyncapi", "marked.proto"), &document)
	if got := document.Components.Messages["Marked"]; err != nil || got.Name != markupRule || got.Description != markup {
		t.Errorf("AsyncAPI has %+v: %v", got, err)
	}
}

func TestDescriptionsAreDeterministic(t *testing.T) {
	t.Parallel()
	m, changes := scratch.New(t), readChanges(t)
	writeChanges(m, changes[len(changes)-10:])
	for _, format := range []string{"asyncapi", "jsonschema", "markdown"} {
		if !bytes.Equal(describe(t, m, format, versions[1]), describe(t, m, format, versions[1])) {
			t.Errorf("%s differs between runs", format)
		}
	}
}

func TestCatalogueCanBeWorkedFrom(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("a.proto", `syntax = "proto3"; package shop; import "buf/validate/validate.proto"; import "cloudevents/options.proto";
import "google/protobuf/timestamp.proto";
// Sent when:
//  - paid
//  - shipped
message Done {
  option (cloudevents.event).type = "a";
  option (buf.validate.message).cel_expression = "this.end > this.start && this.currency in ['EUR', 'USD']";
  google.protobuf.Timestamp start = 1; google.protobuf.Timestamp end = 2; string currency = 3;
  double ratio = 4 [(buf.validate.field).double = {gt: 0, lte: 1}]; string email = 5 [(buf.validate.field).string.email = true];
  string account = 6 [(buf.validate.field).cel_expression = "this.startsWith('acct_')"]; int64 count = 7;
}`)
	catalogue := describe(t, m, "markdown", "a.proto")
	for _, want := range []string{
		"Sent when:\n- paid\n- shipped\n", "`shop.Done` in `a.proto`", "Timestamp (an RFC 3339 string)", "`ce-type`",
		`"end": "2025-`, `"ratio": 0.5`, `"email": "user1@example.com"`, `"account": "acct_`, `"count": "1"`,
	} {
		if !bytes.Contains(catalogue, []byte(want)) || bytes.Contains(catalogue, []byte("shape only")) {
			t.Fatalf("no %s, or no valid example, in\n%s", want, catalogue)
		}
	}

	// Without its formats, as most validators read it.
	lax := compileSchema(t, bytes.ReplaceAll(describe(t, m, "jsonschema", "a.proto"), []byte(`"format"`), []byte(`"$comment"`)))
	sample := curlArguments(t, catalogue)[0][4]
	for old, now := range map[string]string{
		"": "", `"time":"`: `"time":"at `, `"end":"`: `"end":"at `, `"count":"1`: `"count":"100000000000000000000`,
	} {
		if err := validate(t, lax, []byte(strings.Replace(sample, old, now, 1))); (err == nil) != (old == now) {
			t.Errorf("with %s: %v", now, err)
		}
	}
}

func TestAnImpossibleExampleSaysSo(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Write("a.proto", `syntax = "proto3"; import "buf/validate/validate.proto"; import "cloudevents/options.proto";
message Endless { option (cloudevents.event).type = "a"; Endless next = 1 [(buf.validate.field).required = true]; }
message Huge { option (cloudevents.event).type = "b"; repeated string all = 1 [(buf.validate.field).repeated.min_items = 1000000000]; }`)
	catalogue := describe(t, m, "markdown", "a.proto")
	if bytes.Count(catalogue, []byte("do not satisfy every rule")) != 2 || len(catalogue) > 1<<17 {
		t.Errorf("%d bytes: %.2000s", len(catalogue), catalogue)
	}
	if bytes.Contains(describe(t, m, "asyncapi", "a.proto"), []byte("examples")) {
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
	describe(t, m, "jsonschema", "--out", ".", "a.proto")
	schema := compileFile(t, m, "a.schema.json")
	for i, limits := range ranges {
		for range 30 {
			n := limits[r.IntN(2)]/(1+r.Int64N(2)*r.Int64N(10)) + number()>>r.IntN(64)
			for _, n := range []int64{n, limits[r.IntN(2)] + r.Int64N(3) - 1} {
				err := validate(t, schema,
					fmt.Appendf(nil, `{"specversion":"1.0","type":"a","id":"1","source":"/","data":{"f%d":"%d"}}`, i+1, n))
				if (err == nil) != (limits[0] <= n && n <= limits[1]) {
					t.Fatalf("%d in %v: %v", n, limits, err)
				}
			}
		}
	}
}
