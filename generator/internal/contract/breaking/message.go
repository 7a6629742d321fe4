package breaking

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

// messagePair is the old and the new message at the same place in a payload.
type messagePair struct {
	old, now *protogen.Message
	// rulesApply is false below a field whose rules are always ignored.
	rulesApply bool
}

// fieldSet finds fields as a decoder does.
type fieldSet struct {
	all      []*protogen.Field
	byNumber map[protoreflect.FieldNumber]*protogen.Field
	// byKey has each field under both its JSON name and its protobuf name.
	byKey map[string]*protogen.Field
}

func (v *version) fields(message *protogen.Message) fieldSet {
	set := fieldSet{
		all:      slices.Concat(message.Fields, v.extensions[message]),
		byNumber: map[protoreflect.FieldNumber]*protogen.Field{},
		byKey:    map[string]*protogen.Field{},
	}
	for _, field := range set.all {
		set.byNumber[field.Desc.Number()], set.byKey[field.Desc.TextName()] = field, field
	}
	for _, field := range set.all {
		set.byKey[field.Desc.JSONName()] = field
	}
	return set
}

// counterparts maps each field that is in both versions to the same field in the other version.
type counterparts map[*protogen.Field]*protogen.Field

// sameForm reports whether two messages or enums can be compared by structure.
func sameForm(old, now protoreflect.Descriptor) bool {
	return old.FullName() == now.FullName() || !constraint.IsWellKnown(old) && !constraint.IsWellKnown(now)
}

// message compares two messages once, and reports false if they are of different kinds altogether.
func (c *comparison) message(pair messagePair) bool {
	if !sameForm(pair.old.Desc, pair.now.Desc) {
		return false
	}
	outer := c.current
	inner, visited := c.visited[pair]
	if !visited {
		inner = &part{}
		c.visited[pair], c.current = inner, inner
		c.fields(pair)
		c.current = outer
	}
	outer.contains = append(outer.contains, inner)
	return true
}

func (c *comparison) fields(pair messagePair) {
	before, after := c.before.fields(pair.old), c.after.fields(pair.now)
	others := match(before, after)
	regrouped := c.groups(pair, others)
	c.mistakenKeys(pair, before, after, others)
	for _, old := range before.all {
		now := others[old]
		if now == nil {
			c.removed(pair, old)
			continue
		}
		if old.Desc.Number() != now.Desc.Number() {
			c.reportAt(now.Desc, fieldRenumbered, both, "changed number from %d to %d", old.Desc.Number(), now.Desc.Number())
		}
		c.reportAt(now.Desc, fieldRenamed, sides(after.byKey[old.Desc.JSONName()] != now, before.byKey[now.Desc.JSONName()] != old),
			"changed JSON name from %q to %q", old.Desc.JSONName(), now.Desc.JSONName())
		if !slices.Contains(regrouped, now) {
			c.oneofPresence(old, now)
		}
		if pair.rulesApply {
			c.testedPresence(old, now)
		}
		c.field(old, now, pair.rulesApply)
	}
	for _, now := range after.all {
		old := others[now]
		if old == nil || old.Desc.Name() != now.Desc.Name() || old.Desc.Number() != now.Desc.Number() {
			c.reuse(now.Desc, pair.old.Desc.ReservedRanges().Has(now.Desc.Number()), reservesKey(pair.old.Desc, now.Desc))
		}
		if old == nil {
			c.added(pair, now, before)
		}
	}
	if pair.rulesApply {
		c.expressions(pair, others)
	}
}

// match pairs fields by JSON name, and those that are left by number.
func match(before, after fieldSet) counterparts {
	others := counterparts{}
	for _, find := range []func(*protogen.Field) *protogen.Field{
		func(old *protogen.Field) *protogen.Field { return after.byKey[old.Desc.JSONName()] },
		func(old *protogen.Field) *protogen.Field { return after.byNumber[old.Desc.Number()] },
	} {
		for _, old := range before.all {
			if now := find(old); now != nil && others[old] == nil && others[now] == nil {
				others[old], others[now] = now, old
			}
		}
	}
	return others
}

func (c *comparison) removed(pair messagePair, old *protogen.Field) {
	now, name := pair.now.Desc, old.Desc.Name()
	switch missing := unreserved(now.ReservedRanges().Has(old.Desc.Number()), reservesKey(now, old.Desc) || old.Desc.IsExtension()); {
	case !c.before.mayBeAbsent(old, pair.rulesApply):
		c.reportAt(now, fieldStillRequired, OldReceivers, "lost field %s = %d, whose absence the old schema refuses", name, old.Desc.Number())
	case missing != "":
		c.reportAt(now, fieldRemoved, both, "lost field %s = %d without reserving its %s, so a later field could be taken for it", name, old.Desc.Number(), missing)
	}
}

func (c *comparison) added(pair messagePair, now *protogen.Field, before fieldSet) {
	if taken := before.byKey[now.Desc.JSONName()]; taken != nil {
		c.reportAt(now.Desc, reservedReused, OldReceivers, "is new, but its JSON name %q was a name of field %d", now.Desc.JSONName(), taken.Desc.Number())
	}
	if !c.after.mayBeAbsent(now, pair.rulesApply) {
		c.reportAt(now.Desc, fieldAddedRequired, NewReceivers, "is new, and an event without it is refused (%s)", c.after.written(now))
	}
}

func (v *version) mayBeAbsent(field *protogen.Field, rulesApply bool) bool {
	return field.Desc.Cardinality() != protoreflect.Required && (!rulesApply || v.rules.MayBeAbsent(field))
}

// reuse reports a field or enum value that takes what the old schema had reserved.
func (c *comparison) reuse(d protoreflect.Descriptor, number, name bool) {
	if number || name {
		c.reportAt(d, reservedReused, NewReceivers, "reuses a reserved %s, which stored events may still carry", unreserved(!number, !name))
	}
}

// unreserved names whichever of the two is not reserved.
func unreserved(number, name bool) string {
	switch {
	case !number && !name:
		return "number and name"
	case !number:
		return "number"
	case !name:
		return "name"
	}
	return ""
}

// reservesKey reports whether the message reserves the field's name, or another with the same JSON name.
func reservesKey(message protoreflect.MessageDescriptor, field protoreflect.FieldDescriptor) bool {
	for i := range message.ReservedNames().Len() {
		reserved := message.ReservedNames().Get(i)
		words := strings.Split(string(reserved), "_")
		for j, word := range words[1:] {
			words[j+1] = strings.ToUpper(word[:min(1, len(word))]) + word[min(1, len(word)):]
		}
		if reserved == field.Name() || string(reserved) == field.JSONName() || strings.Join(words, "") == field.JSONName() {
			return true
		}
	}
	return false
}
