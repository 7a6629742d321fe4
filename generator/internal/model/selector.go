package model

import (
	"cmp"
	"fmt"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// readSelector reads the selector, and makes its value the template of the attribute that it names.
// The event's templates and extensions have to be read first.
func (r *eventReader) readSelector(event *Event, own eventAnnotation) {
	options := own.options.GetSelector()
	if options == nil {
		return
	}
	at, name, equals := own.at("selector"), options.GetAttribute(), options.GetEquals()
	if name == "" || equals == "" {
		r.fail(at, `selector: it needs an attribute and a value, such as {attribute: "topic" equals: "orders"}`)
		return
	}
	event.Selector = runtime.Selector{Attribute: name, Equals: equals}
	value := Template{Text: equals, Parts: []Part{{Literal: equals}}}

	// replaced is the value that the schema gives the attribute elsewhere, which must not conflict with the selector.
	kind, replaced := ceattr.KindString, Template{}
	switch name {
	case "source":
		if own.options.GetSource() != "" { // A selector overrides the file's default.
			replaced = event.Source
		}
		kind, event.Source = ceattr.KindURIRef, value
	case "subject":
		replaced, event.Subject = event.Subject, value
	case "dataschema":
		replaced = Template{Text: event.DataSchema, Parts: []Part{{Literal: event.DataSchema}}}
		kind, event.DataSchema = ceattr.KindURI, equals
	default:
		if err := ceattr.CheckExtensionName(name); err != nil {
			r.fail(at, "selector: cannot select on %q: %v; name an extension, or source, subject or dataschema", name, err)
			return
		}
		if name == PartitionKeyName {
			replaced = event.PartitionKey
		}
		if x := event.ExtensionNamed(name); x != nil {
			if !x.Value.IsZero() {
				replaced = x.Value
			}
			kind, x.Value = x.Kind, value
		} else {
			event.SelectorExtension = &Extension{
				Name: name, Required: true, Value: value, Position: at.position(),
				Description: "Tells this event from others of its type.",
			}
		}
	}
	if err := kind.Check(equals); err != nil {
		r.fail(at, "selector: %v", err)
	}
	if !replaced.IsZero() && (!replaced.IsConstant() || replaced.Parts[0].Literal != equals) {
		r.fail(at, "selector: it sets %s to %q, but the schema also gives that attribute the value %q; remove one",
			name, equals, replaced.Text)
	}
}

// adviceToTellApart says how to make receivers tell apart two events that share a type.
// It returns "" if their selectors already do.
func adviceToTellApart(first, second *Event) string {
	a, b := first.Selector, second.Selector
	name := second.Message.Desc.Name()
	switch {
	case !first.HasSelector() && !second.HasSelector():
		return fmt.Sprintf("give %s a type of its own, or give each a selector", name)
	case !first.HasSelector() || !second.HasSelector():
		return fmt.Sprintf("give %s a type of its own, or give both a selector on %s", name, cmp.Or(a.Attribute, b.Attribute))
	case a.Attribute != b.Attribute:
		return fmt.Sprintf("one event could match both selectors, so select on %s in %s too", a.Attribute, name)
	case a.Equals == b.Equals:
		return fmt.Sprintf("both select %v, so give %s another value", a, name)
	}
	return ""
}
