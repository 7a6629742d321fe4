package ceimpl

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Draft is an event under construction. Its methods fill in only the attributes
// that the caller's options have left empty.
type Draft struct {
	attributes *runtime.Attributes
	unresolved []unresolvedTemplate
	// pending has the extensions that are not in attributes yet. They are added
	// together, because each addition copies the whole set.
	pending      [4]ceattr.Extension
	pendingCount int
}

// unresolvedTemplate is an attribute whose template names an empty or unset field.
type unresolvedTemplate struct{ attribute, field string }

// Draft starts an event in a, and applies the caller's options to it.
func (s *Spec) Draft(a *runtime.Attributes, opts []runtime.EventOption) Draft {
	a.SpecVersion, a.Type = "1.0", s.Type
	a.DataContentType, a.DataSchema = string(s.Encoding), s.DataSchema
	for _, apply := range opts {
		apply(a)
	}
	return Draft{attributes: a}
}

// ID fills in the id.
func (d *Draft) ID(template ...Part) { d.fill(&d.attributes.ID, "id", template) }

// Source fills in the source.
func (d *Draft) Source(template ...Part) { d.fill(&d.attributes.Source, "source", template) }

// Subject fills in the subject.
func (d *Draft) Subject(template ...Part) { d.fill(&d.attributes.Subject, "subject", template) }

// Extension fills in an extension attribute.
func (d *Draft) Extension(name string, kind ceattr.Kind, template ...Part) {
	if _, ok := lookUp(d.attributes, name); ok {
		return
	}
	var text string
	if d.fill(&text, name, template); text != "" {
		if d.pendingCount == len(d.pending) {
			d.addPending()
		}
		d.pending[d.pendingCount] = ceattr.Extension{Name: name, Value: ceattr.Of(kind, text)}
		d.pendingCount++
	}
}

func (d *Draft) addPending() {
	d.attributes.Extensions.SetAll(d.pending[:d.pendingCount]...)
	d.pendingCount = 0
}

// Time fills in the time, if the payload has one.
func (d *Draft) Time(t *timestamppb.Timestamp) {
	if t != nil && d.attributes.Time.IsZero() {
		d.attributes.Time = t.AsTime()
	}
}

// Finish completes the attributes, and gives the event an id and a time unless it has them.
func (d *Draft) Finish() State {
	d.addPending()
	a := d.attributes
	// If the id's template is unresolved, the id stays empty and the event is invalid.
	// A random id would stop receivers from recognising duplicates.
	isID := func(t unresolvedTemplate) bool { return t.attribute == "id" }
	if a.ID == "" && !slices.ContainsFunc(d.unresolved, isID) {
		a.ID = uuid.Must(uuid.NewV7()).String() // crypto/rand never returns an error.
	}
	if a.Time.IsZero() {
		a.Time = time.Now().UTC()
	}
	if d.unresolved == nil {
		return State{}
	}
	return State{problems: &problems{unresolvedTemplates: d.unresolved}}
}

func (d *Draft) fill(target *string, attribute string, template []Part) {
	if *target != "" {
		return
	}
	for _, part := range template {
		if part.text == "" {
			d.unresolved = append(d.unresolved, unresolvedTemplate{attribute, part.field})
			return
		}
	}
	*target = render(template)
}

// checkTemplates reports the first unresolved template whose attribute the caller has not set since.
func (p *problems) checkTemplates(a *runtime.Attributes) error {
	if p == nil {
		return nil
	}
	for _, t := range p.unresolvedTemplates {
		var filled bool
		switch t.attribute {
		case "id":
			filled = a.ID != ""
		case "source":
			filled = a.Source != ""
		case "subject":
			filled = a.Subject != ""
		default:
			_, filled = lookUp(a, t.attribute)
		}
		if !filled {
			return fmt.Errorf("%s: its template needs {%s}, which was empty or unset when the event was made",
				t.attribute, t.field)
		}
	}
	return nil
}
