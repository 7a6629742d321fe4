package contract_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

// versions name the directories and Go packages of the old and the new schemas.
var versions = [2]string{"before", "after"}

// change is one case of testdata/changes.txt, which explains the notation.
type change struct {
	name    string
	sources [2]string
	// bodies are equal for sources that differ only in their comments and in the names of their case and version.
	bodies [2]string
	// file is the import name of the new version.
	file string
}

var wellKnownImports = map[string]string{
	"Timestamp": "timestamp", "Duration": "duration", "Empty": "empty", "Any": "any", "FieldMask": "field_mask",
	"Struct": "struct", `\w+(32|64|Bytes)Value`: "wrappers",
}

func readChanges(t *testing.T) []change {
	t.Helper()
	text, err := os.ReadFile("testdata/changes.txt")
	if err != nil {
		t.Fatal(err)
	}
	var changes []change
	for i, section := range strings.Split(string(text), "\n== ")[1:] {
		title, diff, _ := strings.Cut(section, "\n")
		diff, _, _ = strings.Cut(diff, "\n\n")
		name, want, _ := strings.Cut(title, " //")
		c := change{name: name, file: fmt.Sprintf("after/case%03d.proto", i)}
		for side := range versions {
			c.sources[side] = source(i, side, want, diff)
			c.bodies[side] = incidental.ReplaceAllString(c.sources[side], "")
		}
		changes = append(changes, c)
	}
	return changes
}

var (
	eventLine  = regexp.MustCompile(`(?m)^event (.*?)( // .*)?$`)
	incidental = regexp.MustCompile(`(?m) //.*|^package .*|[cC]ase\d+`)
)

func source(index, side int, want, diff string) string {
	syntax, outside, body := `syntax = "proto3";`, "", ""
	for line := range strings.Lines(diff + "\n") {
		if line[0] != ' ' && line[0] != "-+"[side] {
			continue
		}
		switch rest, isOutside := strings.CutPrefix(line[1:], "file "); {
		case !isOutside:
			body += rest
		case strings.HasPrefix(rest, "syntax"), strings.HasPrefix(rest, "edition"):
			syntax = rest
		default:
			outside += rest
		}
	}
	if !eventLine.MatchString(body) {
		body += "event type: \"$\"\n"
	}
	imports := `import "buf/validate/validate.proto"; import "cloudevents/options.proto";`
	for name, file := range wellKnownImports {
		if regexp.MustCompile(`google\.protobuf\.` + name).MatchString(body) {
			imports += fmt.Sprintf(` import "google/protobuf/%s.proto";`, file)
		}
	}
	body = eventLine.ReplaceAllString(body, "option (cloudevents.event) = {$1};$2")
	text := fmt.Sprintf("%s\npackage %s;\n%s\n%smessage Case%d { //%s\n%s}\n", syntax, versions[side], imports, outside, index, want, body)
	unique := fmt.Sprint("case", index)
	number := fmt.Sprint(50000 + 2*index + side)
	return strings.NewReplacer("@", "(buf.validate.field)", `"$`, `"`+unique, "_$", "_"+unique, "#", number).Replace(text)
}

// writeChanges writes both versions of the cases into the module.
func writeChanges(m *scratch.Module, changes []change) {
	for side, version := range versions {
		for _, c := range changes {
			m.Write(version+"/"+filepath.Base(c.file), c.sources[side])
		}
	}
}

// wanted returns the findings that the case's comments ask for, each as "line rule side".
func (c change) wanted() []string {
	var findings []string
	for i, line := range strings.Split(c.sources[1], "\n") {
		for _, want := range strings.Split(line, " // want ")[1:] {
			findings = append(findings, fmt.Sprint(i+1, " ", want))
		}
	}
	slices.Sort(findings)
	return findings
}
