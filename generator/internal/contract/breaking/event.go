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

// event compares an old event with each new one that accepts its type or one of its aliases.
func (c *comparison) event(old *model.Event) {
	successor := c.after.counterpart(old.Type, old)
	withNewType := c.sameMessage(old)
	c.beginEvent(old, cmp.Or(successor, withNewType))
	switch {
	case successor != nil:
		if c.before.counterpart(successor.Type, successor) == nil {
			c.report(successor.PositionOf("type"), typeAliased, OldReceivers, "event type %q is now %q, with the old type as an alias", old.Type, successor.Type)
		}
	case withNewType != nil:
		c.report(withNewType.PositionOf("type"), typeChanged, sides(true, c.before.counterpart(withNewType.Type, withNewType) == nil),
			"event type %q of %s changed to %q", old.Type, old.Message.Desc.Name(), withNewType.Type)
	case !old.Imported: // An imported event is part of a schema only for as long as a service receives it.
		c.removedEvent(old)
	}
	for _, name := range old.Types() {
		if now := c.after.counterpart(name, old); now != nil {
			c.beginEvent(old, now)
			c.selector(old, now)
			c.attributes(old, now)
			c.payload(old, now)
		} else if successor != nil {
			c.beginEvent(old, successor)
			c.report(successor.PositionOf("aliases"), aliasRemoved, NewReceivers, "event %q no longer has the alias %q", successor.Type, name)
		}
	}
}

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
		if moved == nil && c.before.counterpart(now.Type, now) == nil {
			moved = now
		}
	}
	return moved
}

func (c *comparison) attributes(old, now *model.Event) {
	template := func(at model.Position, attribute, effect string, before, after model.Template) {
		if !slices.EqualFunc(before.Parts, after.Parts, samePart) {
			c.report(at, templateChanged, both, "%s of event %q changed from %s to %s, so %s", attribute, now.Type, quote(before), quote(after), effect)
		}
	}
	const misread = "receivers that filter on it or parse it get two forms"
	template(now.PositionOf("id"), "id", "a duplicate sent by the other version is not recognised", old.ID, now.ID)
	template(now.PositionOf("source"), "source", misread+", and miss duplicates", old.Source, now.Source)
	template(now.PositionOf("subject"), "subject", misread, old.Subject, now.Subject)
	template(now.PositionOf("partition_key"), "partition_key", "old and new events are no longer handled in order", old.Key(), now.Key())

	for _, x := range slices.Concat(now.Extensions, old.Extensions) {
		before, after := extensionNamed(old, x.Name), extensionNamed(now, x.Name)
		at := now.Position
		if after != nil {
			at = after.Position
		}
		// The messages name no event, so that a change to a file's defaults is reported once.
		switch was, is := before != nil && before.Required, after != nil && after.Required; {
		case is && !was:
			c.report(at, extensionRequired, NewReceivers, "extension %q is now required", x.Name)
		case was && !is:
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

// samePart matches placeholders by field name or by number, since a change to either is reported for the field itself.
func samePart(a, b model.Part) bool {
	return a.Literal == b.Literal && a.Escaped == b.Escaped && (a.Path.String() == b.Path.String() ||
		slices.EqualFunc(a.Path, b.Path, func(x, y *protogen.Field) bool { return x.Desc.Number() == y.Desc.Number() }))
}

func quote(template model.Template) string {
	if template.IsZero() {
		return "none"
	}
	return strconv.Quote(template.Text)
}

func extensionNamed(event *model.Event, name string) *model.Extension {
	if i := slices.IndexFunc(event.Extensions, func(x *model.Extension) bool { return x.Name == name }); i >= 0 {
		return event.Extensions[i]
	}
	return nil
}

// acceptsKind reports whether a receiver that expects one kind of attribute takes every value of another.
func acceptsKind(expected, sent ceattr.Kind) bool {
	return expected == sent || expected == ceattr.KindString || expected == ceattr.KindURIRef && sent == ceattr.KindURI
}

func (c *comparison) payload(old, now *model.Event) {
	if !c.message(messagePair{old.Payload, now.Payload, true}) {
		c.report(now.PositionOf("data_field"), fieldRetyped, both, "the payload of event %q changed type from %s to %s",
			now.Type, old.Payload.Desc.FullName(), now.Payload.Desc.FullName())
	}
}
