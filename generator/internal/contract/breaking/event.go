package breaking

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// compareEvent compares an old event with each new one that accepts its type or one of its aliases.
func (c *comparison) compareEvent(old *model.Event) {
	// successor still accepts the old type. retyped has the old event's message, whatever its type is now.
	successor, retyped := c.after.counterpart(old.Type, old), c.sameMessage(old)
	c.beginEvent(old, cmp.Or(successor, retyped))
	switch {
	case successor != nil:
		if !c.before.accepts(successor) {
			c.report(successor.PositionOf("type"), typeAliased, OldReceivers,
				"event type %q is now %q, with the old type as an alias", old.Type, successor.Type)
		}
	case retyped != nil:
		c.report(retyped.PositionOf("type"), typeChanged, sides(true, !c.before.accepts(retyped)),
			"event type %q of %s changed to %q", old.Type, old.Message.Desc.Name(), retyped.Type)
	case !old.Imported: // An imported event is part of a schema only for as long as a service receives it.
		c.removedEvent(old)
	}
	for _, name := range old.Types() {
		if now := c.after.counterpart(name, old); now != nil {
			c.beginEvent(old, now)
			c.compareSelector(old, now)
			c.compareAttributes(old, now)
			c.comparePayload(old, now)
		} else if successor != nil {
			c.beginEvent(old, successor)
			c.report(successor.PositionOf("aliases"), aliasRemoved, NewReceivers,
				"event %q no longer has the alias %q", successor.Type, name)
		}
	}
}

// accepts reports whether the version knows the type of an event of the other version.
func (v *version) accepts(other *model.Event) bool { return v.counterpart(other.Type, other) != nil }

func (c *comparison) removedEvent(old *model.Event) {
	if kept := c.after.messages[old.Message.Desc.FullName()]; kept != nil {
		c.reportAt(kept.Desc, eventRemoved, NewReceivers, "is no longer an event, so %q was removed", old.Label())
		return
	}
	message := fmt.Sprintf("event %q (%s) was removed", old.Label(), old.Message.Desc.Name())
	c.add(Finding{Position: old.Position, InOld: true, Rule: eventRemoved, Breaks: NewReceivers, Message: message})
}

// sameMessage returns the new event whose message has the old one's name, perhaps in another package.
func (c *comparison) sameMessage(old *model.Event) *model.Event {
	var moved *model.Event
	for _, now := range c.after.byMessage[old.Message.Desc.Name()] {
		if now.Message.Desc.FullName() == old.Message.Desc.FullName() {
			return now
		}
		if moved == nil && !c.before.accepts(now) {
			moved = now
		}
	}
	return moved
}

func (c *comparison) compareAttributes(old, now *model.Event) {
	template := func(at model.Position, attribute, effect string, before, after model.Template) {
		if !slices.EqualFunc(before.Parts, after.Parts, samePart) {
			c.report(at, templateChanged, bothSides,
				"%s of event %q changed from %s to %s, so %s", attribute, now.Type, quote(before), quote(after), effect)
		}
	}
	const misread = "receivers that filter on it or parse it get two forms"
	template(now.PositionOf("id"), "id", "a duplicate sent by the other version is not recognised", old.ID, now.ID)
	template(now.PositionOf("source"), "source", misread+", and miss duplicates", old.Source, now.Source)
	template(now.PositionOf("subject"), "subject", misread, old.Subject, now.Subject)
	template(now.PositionOf("partition_key"), "partition_key", "old and new events are no longer handled in order", old.Key(), now.Key())

	for _, x := range slices.Concat(now.Extensions, old.Extensions) {
		before, after := old.ExtensionNamed(x.Name), now.ExtensionNamed(x.Name)
		at := now.Position
		if after != nil {
			at = after.Position
		}
		// The messages name no event, so that a change to a file's defaults is reported once.
		wasRequired, isRequired := before != nil && before.Required, after != nil && after.Required
		switch {
		case isRequired && !wasRequired:
			c.report(at, extensionRequired, NewReceivers, "extension %q is now required", x.Name)
		case wasRequired && !isRequired:
			c.report(at, extensionOptional, OldReceivers, "extension %q is no longer required", x.Name)
		}
		if before == nil || after == nil {
			continue
		}
		c.report(at, extensionRetyped, sides(!acceptsKind(after.Kind, before.Kind), !acceptsKind(before.Kind, after.Kind)),
			"extension %q changed type from %v to %v", x.Name, before.Kind, after.Kind)
		if x.Name != model.PartitionKeyName && !before.Value.IsZero() && !after.Value.IsZero() {
			template(at, fmt.Sprintf("extension %q", x.Name), misread, before.Value, after.Value)
		}
	}
}

// samePart reports whether two parts of a template give the same text. Placeholders match if either their
// field names or their field numbers do, since a renamed or renumbered field gets a finding of its own.
func samePart(a, b model.Part) bool {
	sameNumber := func(x, y *protogen.Field) bool { return x.Desc.Number() == y.Desc.Number() }
	sameField := a.Path.String() == b.Path.String() || slices.EqualFunc(a.Path, b.Path, sameNumber)
	return a.Literal == b.Literal && a.Escaped == b.Escaped && sameField
}

func quote(template model.Template) string {
	if template.IsZero() {
		return "none"
	}
	return strconv.Quote(template.Text)
}

// acceptsKind reports whether a receiver that expects one kind of attribute takes every value of another.
func acceptsKind(expected, sent ceattr.Kind) bool {
	return expected == sent || expected == ceattr.KindString || (expected == ceattr.KindURIRef && sent == ceattr.KindURI)
}

func (c *comparison) comparePayload(old, now *model.Event) {
	if !c.compareMessage(messagePair{old: old.Payload, now: now.Payload, rulesApply: true}) {
		c.report(now.PositionOf("data_field"), fieldRetyped, bothSides,
			"the payload of event %q changed type from %s to %s",
			now.Type, old.Payload.Desc.FullName(), now.Payload.Desc.FullName())
	}
}
