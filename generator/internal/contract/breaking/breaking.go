// Package breaking finds the changes between two versions of a schema that make
// one side refuse or misread the events of the other.
//
// It compares only what is sent: events by type, and payloads by structure, in both
// JSON and binary. The names of messages, enums and files do not matter.
package breaking

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// Compare returns the findings for a change from before to after, each once, in order of position.
func Compare(before, after *model.Schema) []Finding {
	c := &comparison{
		before:   newVersion(before),
		after:    newVersion(after),
		reported: map[findingKey]int{},
		visited:  map[messagePair]*step{},
		received: map[receiver][]*step{},
	}
	for _, event := range before.Events() {
		c.compareEvent(event)
	}
	c.addServicesToFindings()
	slices.SortStableFunc(c.findings, func(a, b Finding) int { return a.Position.Compare(b.Position) })
	return c.findings
}

// version is one of the two schemas.
type version struct {
	schema    *model.Schema
	rules     *constraint.Index
	byType    map[string][]*model.Event
	byMessage map[protoreflect.Name][]*model.Event
	messages  map[protoreflect.FullName]*protogen.Message
	// extensions are protobuf extension fields, by the message that they extend.
	extensions map[*protogen.Message][]*protogen.Field
}

func newVersion(schema *model.Schema) *version {
	v := &version{
		schema:     schema,
		rules:      constraint.NewIndex(schema),
		byType:     map[string][]*model.Event{},
		byMessage:  map[protoreflect.Name][]*model.Event{},
		messages:   map[protoreflect.FullName]*protogen.Message{},
		extensions: map[*protogen.Message][]*protogen.Field{},
	}
	for _, event := range schema.Events() {
		v.byMessage[event.Message.Desc.Name()] = append(v.byMessage[event.Message.Desc.Name()], event)
		for _, name := range event.Types() {
			v.byType[name] = append(v.byType[name], event)
		}
	}
	for _, message := range schema.Messages() {
		v.messages[message.Desc.FullName()] = message
	}
	for _, extension := range schema.ProtobufExtensions() {
		v.extensions[extension.Extendee] = append(v.extensions[extension.Extendee], extension)
	}
	return v
}

// comparison is the state of one call to [Compare].
type comparison struct {
	before, after *version
	findings      []Finding
	// reported maps each finding to its index in findings.
	reported map[findingKey]int
	// visited holds the pairs of messages that are already compared.
	visited map[messagePair]*step
	// current is the event or message that is being compared.
	current *step
	// received maps each service to the steps for the events that it receives.
	received map[receiver][]*step
}

// findingKey is what makes two findings the same.
type findingKey struct {
	position      model.Position
	rule, message string
	breaks        Side
}

// report adds a finding. It does nothing if breaks is zero, so callers need not check that a change is harmful.
// A finding that is reported twice is listed once.
func (c *comparison) report(at model.Position, rule Rule, breaks Side, format string, args ...any) {
	c.add(Finding{Position: at, Rule: rule, Breaks: breaks, Message: fmt.Sprintf(format, args...)})
}

func (c *comparison) add(finding Finding) {
	if finding.Breaks == 0 {
		return
	}
	key := findingKey{finding.Position, finding.Rule.ID, finding.Message, finding.Breaks}
	if _, known := c.reported[key]; !known {
		c.reported[key] = len(c.findings)
		c.findings = append(c.findings, finding)
	}
	c.current.findings = append(c.current.findings, c.reported[key])
}

// reportAt adds a finding about a declaration, and begins its message with that declaration's name.
func (c *comparison) reportAt(d protoreflect.Descriptor, rule Rule, breaks Side, format string, args ...any) {
	name := string(d.Name())
	for parent := d.Parent(); parent != d.ParentFile(); parent = parent.Parent() {
		name = string(parent.Name()) + "." + name
	}
	c.report(model.PositionOf(d), rule, breaks, "%s %s", name, fmt.Sprintf(format, args...))
}
