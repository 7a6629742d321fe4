package contract_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

// sideNames are those of testdata/changes.txt, by the receivers that break.
var sideNames = map[string]string{"new-receivers": "new", "old-receivers": "old", "new-receivers old-receivers": "both"}

// finding is an element of what breaking prints as JSON.
type finding struct {
	File, Rule, Severity, Message string
	Line, Column                  int
	Breaks                        []string
}

func findingsOf(t *testing.T, m *scratch.Module, args ...string) []finding {
	t.Helper()
	stdout, stderr, _ := execute(t, m, ".", append([]string{"breaking", "--format", "json"}, args...)...)
	var findings []finding
	if err := json.Unmarshal([]byte(stdout), &findings); err != nil {
		t.Fatalf("%v: %s%s", err, stdout, stderr)
	}
	return findings
}

// latent are the rules whose harm an exchange of payloads cannot show: it is in what attributes mean, or needs a third version.
var latent = []string{"template-changed", "event-alias-removed", "field-removed", "enum-value-removed", "reserved-reused"}

func TestCasesAgainstGeneratedCode(t *testing.T) {
	t.Parallel()
	m, changes := scratch.New(t), readChanges(t)
	writeChanges(m, changes)
	findings := map[string][]finding{}
	for _, f := range findingsOf(t, m, "--against", versions[0], versions[1]) {
		findings[f.File] = append(findings[f.File], f)
	}

	t.Run("breaking gives each verdict on its line", func(t *testing.T) {
		for _, c := range changes {
			var got []string
			for _, f := range findings[c.file] {
				got = append(got, fmt.Sprint(f.Line, " ", f.Rule, " ", sideNames[strings.Join(f.Breaks, " ")]))
			}
			if slices.Sort(got); !slices.Equal(got, c.wanted()) {
				t.Errorf("%s: got %q, want %q\n%v", c.name, got, c.wanted(), findings[c.file])
			}
		}
		for file, stray := range findings {
			if !strings.HasPrefix(file, versions[1]) {
				t.Errorf("findings outside the cases: %v", stray)
			}
		}
		if same := findingsOf(t, m, "--against", versions[1], versions[1]); len(same) > 0 {
			t.Errorf("the cases differ from themselves: %v", same)
		}
	})

	report := startDriver(t, m, changes)
	t.Run("the verdicts are what exchanging events shows", func(t *testing.T) {
		for i, c := range changes {
			for sender, side := range []string{"new-receivers", "old-receivers"} {
				var reported, observable bool
				for _, f := range findings[c.file] {
					reported = reported || slices.Contains(f.Breaks, side)
					observable = observable || slices.Contains(f.Breaks, side) && !slices.Contains(latent, f.Rule)
				}
				switch harm := report.Outcomes[i].Harm[sender]; {
				case report.Outcomes[i].Sent[sender] == 0 && !strings.Contains(c.name, "example"):
					t.Errorf("%s: no random payload was valid", c.name)
				case harm != "" && !reported:
					t.Errorf("%s: missed that %s receivers break: %s", c.name, sideNames[side], harm)
				case harm == "" && observable:
					t.Errorf("%s: false alarm for %s receivers", c.name, sideNames[side])
				}
			}
		}
	})
	t.Run("a JSON Schema validator agrees with the rules", func(t *testing.T) { checkJSONSchemas(t, m, changes, report) })
	t.Run("a receiver takes each curl line", func(t *testing.T) {
		if sent := sendCurlLines(t, describe(t, m, "markdown", versions[1]), report.URL); sent != len(changes) {
			t.Errorf("%d curl lines for %d events", sent, len(changes))
		}
	})
}

// describe runs the binary, as compiling a schema here would be ten times slower under the race detector.
func describe(t *testing.T, m *scratch.Module, format string, args ...string) []byte {
	t.Helper()
	stdout, stderr, status := execute(t, m, ".", append([]string{"describe", "--format", format}, args...)...)
	if status != 0 {
		t.Fatal(stderr)
	}
	return []byte(stdout)
}

// inexpressible matches the ids of rules that JSON Schema cannot check, or only in part. CEL rules have short ids here.
var inexpressible = regexp.MustCompile(`^(timestamp\.|duration\.|string\.(max_bytes|uri|uri_ref|hostname|address|ip|ipv6|ip_prefix|host_and_port)$|.$|.*\bthis\b)`)

func expressible(rule string, event []byte) bool {
	return !inexpressible.MatchString(rule) && (rule != "repeated.unique" || !bytes.Contains(event, []byte(`"NaN"`)))
}

func checkJSONSchemas(t *testing.T, m *scratch.Module, changes []change, report report) {
	describe(t, m, "jsonschema", "--out", "schemas", versions[1])
	whole := compileSchema(t, describe(t, m, "jsonschema", versions[1]))
	var accepted, refused int
	for i := range changes {
		own := compileFile(t, m, fmt.Sprintf("schemas/case%d.*json", i))
		for j, sample := range report.Outcomes[i].Samples {
			err := validate(t, own, sample.Event)
			switch {
			case len(sample.Broken) == 0 && err != nil:
				t.Errorf("%s: refused %s: %v", changes[i].name, sample.Event, err)
			case len(sample.Broken) == 0:
				accepted++
			case err != nil:
				refused++
			case slices.ContainsFunc(sample.Broken, func(rule string) bool { return expressible(rule, sample.Event) }):
				t.Errorf("%s: accepted %s, which breaks %q", changes[i].name, sample.Event, sample.Broken)
			}
			if j == 0 || j == len(report.Outcomes[i].Samples)-1 {
				if wholeErr := validate(t, whole, sample.Event); (wholeErr == nil) != (err == nil) {
					t.Errorf("%s: the schema for all events differs on %s: %v", changes[i].name, sample.Event, wholeErr)
				}
			}
		}
	}
	if t.Logf("accepted %d valid events, refused %d invalid ones", accepted, refused); accepted < 1000 || refused < 500 {
		t.Error("too few samples")
	}
}

// compileFile compiles the one file that a glob matches.
func compileFile(t *testing.T, m *scratch.Module, glob string) *validator.Schema {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(m.Dir, glob))
	if len(paths) != 1 {
		t.Fatalf("%s matches %q: %v", glob, paths, err)
	}
	text, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	return compileSchema(t, text)
}

func compileSchema(t *testing.T, text []byte) *validator.Schema {
	t.Helper()
	document, err := validator.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	compiler := validator.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("urn:events", document); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("urn:events")
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return schema
}

func validate(t *testing.T, schema *validator.Schema, event []byte) error {
	t.Helper()
	value, err := validator.UnmarshalJSON(bytes.NewReader(event))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(value)
}

// curlArguments has a real shell split the catalogue's curl lines.
func curlArguments(t *testing.T, catalogue []byte) [][]string {
	t.Helper()
	lines := regexp.MustCompile("(?m)^```sh\n(curl .*)$").FindAllSubmatch(catalogue, -1)
	script := `curl() { printf '%s\t' "$@"; echo; }` + "\n"
	for _, line := range lines {
		script += string(line[1]) + "\n"
	}
	shell := exec.CommandContext(t.Context(), "sh")
	shell.Stdin = strings.NewReader(script)
	output, err := shell.Output()
	if err != nil {
		t.Fatal(err)
	}
	var calls [][]string
	for line := range strings.Lines(string(output)) {
		args := strings.Split(strings.TrimSuffix(line, "\t\n"), "\t")
		if len(args) != 5 || args[1] != "-H" || args[3] != "--data-binary" {
			t.Fatalf("unexpected arguments %q", args)
		}
		calls = append(calls, args)
	}
	return calls
}

func sendCurlLines(t *testing.T, catalogue []byte, url string) int {
	t.Helper()
	calls := curlArguments(t, catalogue)
	for _, args := range calls {
		response, err := http.Post(url, strings.TrimPrefix(args[2], "Content-Type: "), strings.NewReader(args[4]))
		if err != nil {
			t.Fatal(err)
		}
		problem, _ := io.ReadAll(response.Body)
		if response.Body.Close(); response.StatusCode != http.StatusNoContent {
			t.Errorf("%s: %s: %s", args[4], response.Status, problem)
		}
	}
	return len(calls)
}
