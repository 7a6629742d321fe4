package breaking

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
)

var sideNames = map[Side][]string{
	NewReceivers: {"new-receivers"},
	OldReceivers: {"old-receivers"},
	bothSides:    {"new-receivers", "old-receivers"},
}

var sideTexts = map[Side]string{
	NewReceivers: "new receivers, on events from old senders or still in brokers",
	OldReceivers: "old receivers, on events from new senders",
	bothSides:    "new and old receivers, each on the other version's events",
}

func (f Finding) severity() string {
	if f.IsBreaking() {
		return "error"
	}
	return "notice"
}

// explanation returns the lines that follow the message.
func (f Finding) explanation() []string {
	var services []string
	if len(f.Services) > 0 {
		services = []string{"services: " + strings.Join(f.Services, ", ")}
	}
	if !f.IsBreaking() {
		return append([]string{f.Rule.SafeWay}, services...)
	}
	return slices.Concat([]string{"breaks: " + sideTexts[f.Breaks]}, services, []string{"safe way: " + f.Rule.SafeWay})
}

// WriteText writes the findings in the style of a compiler's errors.
func WriteText(w io.Writer, findings []Finding) error {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "%v: %s: %s [%s]\n", f.Position, f.severity(), f.Message, f.Rule.ID)
		for _, line := range f.explanation() {
			fmt.Fprintf(&text, "    %s\n", line)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// WriteJSON writes the findings as one array.
func WriteJSON(w io.Writer, findings []Finding) error {
	type record struct {
		File     string   `json:"file"`
		Line     int      `json:"line"`
		Column   int      `json:"column"`
		Severity string   `json:"severity"`
		Rule     string   `json:"rule"`
		Message  string   `json:"message"`
		Breaks   []string `json:"breaks"`
		Services []string `json:"services"`
		SafeWay  string   `json:"safe_way"`
	}
	records := make([]record, len(findings))
	for i, f := range findings {
		records[i] = record{
			File: f.Position.File, Line: f.Position.Line, Column: f.Position.Column,
			Severity: f.severity(), Rule: f.Rule.ID, Message: f.Message, SafeWay: f.Rule.SafeWay,
			Breaks: sideNames[f.Breaks], Services: append([]string{}, f.Services...), // An empty list must not be null.
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(records)
}

// The escapes of GitHub's workflow commands.
var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// WriteGitHub writes the findings as annotations for GitHub Actions, which
// needs their files named from the root of the repository.
func WriteGitHub(w io.Writer, findings []Finding) error {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "::%s file=%s,line=%d,col=%d,title=%s::%s\n", f.severity(), escapeProperty.Replace(f.Position.File),
			f.Position.Line, f.Position.Column, f.Rule.ID, escapeData.Replace(f.Message+"\n"+strings.Join(f.explanation(), "\n")))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
